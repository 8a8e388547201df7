"""Runs the real controller and pacer over recorded streams, on a virtual clock.

It knows only what a live client would: the streams before this one, and this one so far.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, repeat
from typing import Any

import msgspec

from legato.pacing.events import Text
from legato.pacing.pacer import Pacer
from legato.pacing.replanning import ForecastCheck
from legato.values import Scores, Timeline
from legato_controller.forecast import Forecaster
from legato_controller.recommend import Decision, recommend
from legato_lab.parsers import Stream
from legato_model.model import Model
from legato_model.rows import answer_row

_TEXT = "text"


@dataclass
class Replayed:
    stream: Stream
    pacer: Pacer = field(default_factory=Pacer)
    # The first is the one made before any text came.
    decisions: list[Decision] = field(default_factory=list)
    shown_kinds: list[str] = field(default_factory=list)

    def poll(self, now_s: float) -> None:
        self.shown_kinds.extend(event.origin for event in self.pacer.poll(now_s) if isinstance(event, Text))

    def run_until(self, time_s: float) -> None:
        while (wake_s := self.pacer.wake_s) < time_s:
            self.poll(wake_s)

    def run(self, plan: Callable[[float], ForecastCheck], *, text_only: bool = False) -> None:
        """Paces the whole stream. `plan`, given the time, sets the pacer's plan and says when another is needed."""
        stream, pacer, now_s = self.stream, self.pacer, 0.0
        check = plan(now_s)
        kinds = (kind for kind, count in stream.kinds for _ in range(count)) if stream.kinds else repeat(_TEXT)
        for now_s, chunk, kind in zip(stream.arrivals_s, stream.chunks, kinds, strict=False):
            self.run_until(now_s)
            if text_only and kind != _TEXT:
                pacer.busy(now_s)
                continue
            pacer.receive(now_s, chunk, origin=kind)
            self.poll(now_s)
            if check.needs_plan(now_s, pacer.history.observed):
                check = plan(now_s)
                self.poll(now_s)
        pacer.end(now_s)
        self.poll(now_s)
        self.run_until(math.inf)

    def trace(self) -> dict[str, Any]:
        """What the reader saw, as a line of a trace file."""
        stream, shown = self.stream, self.pacer.history.shown
        line = {"id": stream.id, "arrivals_s": [round(time_s, 6) for time_s in shown.times_s], "chunks": shown.chunks}
        if stream.kinds:
            line["kinds"] = [(kind, len(list(run))) for kind, run in groupby(self.shown_kinds)]
        if self.pacer.history.thinking_s:
            line["thinking_s"] = [(round(start, 6), round(stop, 6)) for start, stop in self.pacer.history.thinking_s]
        return line | msgspec.to_builtins(stream.content) | msgspec.to_builtins(stream.profile)  # type: ignore[no-any-return]


class Replayer:
    """Replays one backend's streams. Each updates the forecast for the next, unless `cold` is set."""

    def __init__(self, model: Model, *, cold: bool = False, text_only: bool = False) -> None:
        """With `text_only`, chunks of other kinds, such as reasoning, are hidden from the reader."""
        self._model, self._cold, self._text_only = model, cold, text_only
        self._forecaster = Forecaster()

    def pace(self, stream: Stream) -> Replayed:
        stream.timeline()  # Refuses times that are out of range or out of order.
        replayed = Replayed(stream)
        replayed.run(partial(self._plan, replayed), text_only=self._text_only)
        if not self._cold:
            self._forecaster = self._forecaster.after(replayed.pacer.history.observed)
        return replayed

    def scores(self, replayed: Replayed) -> tuple[Scores, Scores]:
        """What the model predicts for the stream as it arrived, and as it was shown."""
        return (
            self._score(replayed.stream, replayed.pacer.history.arrived_timeline()),
            self._score(replayed.stream, replayed.pacer.history.shown_timeline()),
        )

    def _score(self, stream: Stream, timeline: Timeline) -> Scores:
        return self._model.score_row(answer_row(timeline, stream.content, stream.profile))[0]

    def _plan(self, replayed: Replayed, now_s: float) -> ForecastCheck:
        observed = replayed.pacer.history.observed
        forecast = self._forecaster.forecast(so_far=observed)
        stream = replayed.stream
        decision = recommend(self._model, forecast=forecast, content=stream.content, profile=stream.profile)
        replayed.decisions.append(decision)
        replayed.pacer.set_plan(decision.plan)
        return ForecastCheck(forecast, observed, now_s)
