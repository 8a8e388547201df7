"""One answer on its way: a pacer that also keeps both timelines and knows when its plan is out of date.

The sync client, the async client and replay all drive this. It does no I/O and reads no clock.
"""

import io
import math
from array import array
from itertools import pairwise
from typing import Any

from legato import latency
from legato.pacing.events import Event, Text, ThinkingStarted, ThinkingStopped
from legato.pacing.pacer import Pacer
from legato.timeline import Span, timeline_of
from legato.tokens import tokens_in
from legato.values import PASSTHROUGH, Latency, Plan, Timeline, ranges

# The wait between requests for a plan grows with the stream, so that sending the stream so far stays linear.
_REPLAN_AFTER_S = 1.0
_REPLAN_AFTER_SHARE = 0.2
_LATEST_S = ranges.SECONDS.high


class TextLog:
    """When each piece of a text came. An endless stream is folded so that it always fits a Timeline.

    It holds no object per chunk: with a thousand answers open, the garbage collector's walk over them stalls the loop.
    """

    __slots__ = ("_ends", "_length", "_text", "times_s")

    def __init__(self, text: io.StringIO) -> None:
        self.times_s, self._ends, self._length, self._text = array("d"), array("q"), 0, text

    def add(self, now_s: float, characters: int) -> None:
        if len(self._ends) == ranges.MAX_CHUNKS:
            self.times_s, self._ends = self.times_s[1::2], self._ends[1::2]
        self._length += characters
        self._ends.append(self._length)
        self.times_s.append(now_s if now_s < _LATEST_S else _LATEST_S)

    @property
    def chunks(self) -> list[str]:
        text = self._text.getvalue()
        return [text[start:end] for start, end in pairwise([0, *self._ends])]


class PacedAnswer(Pacer):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.arrived, self.shown = TextLog(self._text), TextLog(self._text)
        self.thinking_s: list[Span] = []
        self.skipped = False
        self._busy_s: list[Span] = []
        self._busy_since_s: float | None = None
        self._forecast: Latency | None = None
        self._since_plan = latency.Observation()
        self._asked_s = 0.0

    def follow(self, plan: Plan, forecast: Latency) -> None:
        """Switches to a plan from the service, and watches whether the stream keeps to its forecast."""
        if not self.skipped:
            self.set_plan(plan)
            self._forecast = forecast
            self._since_plan = latency.Observation(tokens=self._since_plan.tokens)

    def wants_plan(self, now_s: float) -> bool:
        """True once each time that the stream has left its forecast. Answer it with `follow`."""
        if self._forecast is None or now_s < self._asked_s * (1 + _REPLAN_AFTER_SHARE) + _REPLAN_AFTER_S:
            return False
        if not latency.departs(self._forecast, self._since_plan):
            return False
        self._asked_s = now_s
        return True

    def skip(self) -> None:
        """Shows all that has arrived, and the rest as it comes."""
        self.skipped, self._forecast = True, None
        self.set_plan(Plan(passthrough=True, indicator=self.plan.indicator) if self.plan.indicator else PASSTHROUGH)

    def busy(self, since_s: float) -> None:
        """From then until the next text, the source is reasoning unseen or waiting for a tool, and not stalling."""
        if self._busy_since_s is None:
            self._busy_since_s = max(since_s, self._last_arrival_s)

    def receive(self, now_s: float, text: str, *, reasoning: bool = False, origin: Any = None) -> None:
        if not text:
            return
        busy_s = 0.0
        if self._busy_since_s is not None:
            busy_s = now_s - self._busy_since_s
            self._busy_s.append((self._busy_since_s, now_s))
            self._busy_since_s = None
        self._since_plan.add(now_s - self._last_arrival_s, tokens_in(text), busy_s)
        self.arrived.add(now_s, len(text))
        super().receive(now_s, text, reasoning=reasoning, origin=origin)

    def poll(self, now_s: float) -> list[Event]:
        events = super().poll(now_s)
        for event in events:
            if isinstance(event, Text):
                self.shown.add(now_s, len(event.text))
            elif isinstance(event, ThinkingStarted):
                self.thinking_s.append((now_s, math.inf))
            elif isinstance(event, ThinkingStopped):
                self.thinking_s[-1] = (self.thinking_s[-1][0], now_s)
        return events

    def arrived_timeline(self) -> Timeline:
        return timeline_of(self.arrived.times_s.tolist(), self.arrived.chunks, busy_s=self._busy_s)

    def shown_timeline(self) -> Timeline:
        return timeline_of(self.shown.times_s.tolist(), self.shown.chunks, thinking_s=self.thinking_s)
