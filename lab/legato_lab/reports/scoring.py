"""Scores a run's streams as they arrived, and as pacing would have shown them, a batch at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from legato.pacing.latency import Observation
from legato.values import Content, Plan, Profile, Task
from legato_controller.forecast import POOLED_STREAMS, Forecaster
from legato_controller.recommend import recommend
from legato_lab.parsers import Stream
from legato_lab.reports.measuring import measure
from legato_model.columns import FIRST_DELIVERY, WIDTH, Floats
from legato_model.explain import points_lost
from legato_model.model import Model

# Large enough to spread the cost of a call to the model, and small enough to show output promptly.
BATCH_STREAMS = 512
# Planning is slow, so a plan is reused for a tenth as many streams as have been seen, up to this many.
_LONGEST_PLAN_STREAMS = 1000


class Batch(NamedTuple):
    """Streams in the order of the file. The arrays have a row for each that did not fail."""

    # Each stream's id, and why it failed, if it did.
    outcomes: list[tuple[str, str]]
    chunks: int
    rows: Floats
    scores: Floats
    points_lost: Floats
    # The score of the same answer, shown at once.
    instant_overall: Floats
    paced_overall: Floats
    extrapolated: list[bool]


class Planner:
    """The plan that each stream would have been given, knowing only the streams before it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._forecaster, self._since_plan = Forecaster(), list[Observation]()
        self._plans: dict[tuple[Task | None, Profile], Plan] = {}
        self._seen, self._renew_at = 0, 1

    def plan_for(self, stream: Stream) -> Plan:
        # Accuracy and density are left out: a caller seldom knows them before the answer.
        key = (stream.content.task, stream.profile)
        if key not in self._plans:
            state, content = self._forecaster.forecast(), Content(task=key[0])
            self._plans[key] = recommend(self._model, forecast=state, content=content, profile=key[1]).plan
        return self._plans[key]

    def observe(self, stream: Stream) -> None:
        self._seen += 1
        if self._renew_at - self._seen < POOLED_STREAMS:
            self._since_plan.append(Observation.of(stream.timeline()))
        if self._seen == self._renew_at:
            self._forecaster, self._since_plan = self._forecaster.after(*self._since_plan), []
            self._plans.clear()
            self._renew_at += min(1 + self._seen // 10, _LONGEST_PLAN_STREAMS)


def score_streams(model: Model, streams: Iterable[Stream]) -> Iterator[Batch]:
    planner, remaining = Planner(model), iter(streams)
    while True:
        outcomes, chunks, scored = [], 0, 0
        rows, paced = np.empty((2, BATCH_STREAMS, WIDTH))
        for stream in islice(remaining, BATCH_STREAMS):
            outcomes.append((stream.id, stream.error))
            if not stream.failed:
                measure(stream, planner.plan_for(stream), rows[scored], paced[scored])
                planner.observe(stream)
                chunks, scored = chunks + len(stream.chunks), scored + 1
        if not outcomes:
            return
        yield _batch(model, outcomes, chunks, rows[:scored], paced[:scored])


def _batch(model: Model, outcomes: list[tuple[str, str]], chunks: int, rows: Floats, paced: Floats) -> Batch:
    if not len(rows):
        return Batch(outcomes, 0, rows, np.empty((0, 3)), np.empty((0, 5)), np.empty(0), np.empty(0), [])
    lost, outside = points_lost(model, rows), model.out_of_range(rows).tolist()
    instant = rows.copy()
    instant[:, FIRST_DELIVERY:] = 0
    instant_overall, paced_overall = model.score(instant)[:, 0], model.score(paced)[:, 0]
    return Batch(outcomes, chunks, rows, model.score(rows), lost, instant_overall, paced_overall, outside)
