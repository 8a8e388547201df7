"""Collects one worker's changes to the totals, and adds them to the store in the background.

A call only queues the answer as it was before and after its change. The totals move by the difference, so a repeated
record adds nothing, and late feedback or a late score corrects what was counted first.
"""

import threading
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import numpy as np

from legato.errors import UnavailableError
from legato.values.figures import MINUTE_S
from legato_service.answer import Answer
from legato_service.background import every
from legato_service.engine.models import ServedModel
from legato_service.live.counting import sums_of
from legato_service.store.totals import MAX_BACKENDS, OTHER_BACKENDS, SCALE, WIDTH, Minute, Sum, Sums, Totals

T = TypeVar("T")
# Takes a backend, and a row for each of its changes.
Observer = Callable[[str, Sums], None]

_FLUSH_EVERY_S = 1.0
# Bound the memory that an outage of the store can take, and the size of one write.
_MAX_PENDING_MINUTES = 20_000
_MAX_MINUTES_PER_WRITE = 2 * MAX_BACKENDS


class Collector:
    def __init__(self, totals: Totals, served: ServedModel) -> None:
        self._totals, self._served = totals, served
        self.observer: Observer = lambda backend, changes: None
        self._answers: deque[tuple[Minute, Answer, Answer]] = deque()
        self._shadow_gains: deque[tuple[Minute, float]] = deque()
        self._pending: dict[Minute, Sums] = defaultdict(lambda: np.zeros(WIDTH, np.int64))
        # A write that failed may still have happened, so it is repeated unchanged and under the same number.
        self._unconfirmed: dict[Minute, Sums] = {}
        self._writer, self._batch = uuid.uuid4().hex, 0
        self._lock = threading.Lock()

    def add_change(self, before: Answer, after: Answer) -> None:
        if after.record and after.measured and after != before:
            self._answers.append((_minute(after.record.backend, after.measured.ended_unix_s), before, after))

    def add_shadow_gain(self, backend: str, points: float) -> None:
        self._shadow_gains.append((_minute(backend, time.time()), points))

    def flush(self, *, write: bool = True) -> None:
        with self._lock:
            self._count_queued()
            if write:
                self._write_pending()

    @contextmanager
    def flushing(self, store_answers: Callable[[], bool]) -> Iterator[None]:
        """Flushes in the background, and once more at the end. Through an outage, the sums wait in memory."""

        def flush_totals() -> None:
            self.flush(write=store_answers())

        with every(_FLUSH_EVERY_S, flush_totals):
            yield
        with suppress(UnavailableError):
            flush_totals()

    def _count_queued(self) -> None:
        if answers := _drain(self._answers):
            minutes, before, after = zip(*answers, strict=True)
            model = self._served.current
            self._gather(minutes, sums_of(model, after) - sums_of(model, before))
        if gains := _drain(self._shadow_gains):
            minutes, points = zip(*gains, strict=True)
            changes = np.zeros((len(gains), WIDTH), np.int64)
            changes[:, Sum.SHADOW_PLANS], changes[:, Sum.SHADOW_GAIN] = 1, np.round(np.multiply(points, SCALE))
            self._gather(minutes, changes)

    def _write_pending(self) -> None:
        while self._unconfirmed or self._pending:
            if not self._unconfirmed:
                oldest = list(self._pending)[:_MAX_MINUTES_PER_WRITE]
                self._unconfirmed = {minute: self._pending.pop(minute) for minute in oldest}
                self._batch += 1
            self._totals.add(self._unconfirmed, self._writer, self._batch)
            self._unconfirmed = {}

    def _gather(self, minutes: tuple[Minute, ...], changes: Sums) -> None:
        rows_of: dict[Minute, list[int]] = defaultdict(list)
        for row, minute in enumerate(minutes):
            rows_of[minute].append(row)
        for minute, rows in rows_of.items():
            own = changes[rows]
            self.observer(minute.backend, own)
            has_room = minute in self._pending or len(self._pending) < _MAX_PENDING_MINUTES
            self._pending[minute if has_room else minute._replace(backend=OTHER_BACKENDS)] += own.sum(axis=0)


def _minute(backend: str, unix_s: float) -> Minute:
    return Minute(backend, int(unix_s // MINUTE_S) * MINUTE_S)


def _drain(queue: deque[T]) -> list[T]:
    return [queue.popleft() for _ in range(len(queue))]
