"""Collects one worker's changes to the totals, and adds them to the store in the background.

A call only queues the answer as it was before and after its change. The totals move by the difference, so a repeated
record adds nothing, and late feedback or a late score corrects what was counted first.
"""

import threading
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from legato.errors import UnavailableError
from legato.values.figures import MINUTE_S
from legato_service.background import every
from legato_service.engine.models import ServedModel
from legato_service.live.counting import sums_of
from legato_service.store.totals import MAX_BACKENDS, OTHER_BACKENDS, WIDTH, Minute, Sums, Totals
from legato_service.stored_answer import StoredAnswer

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
        self._queue: deque[tuple[Minute, StoredAnswer, StoredAnswer]] = deque()
        self._pending: dict[Minute, Sums] = defaultdict(lambda: np.zeros(WIDTH, np.int64))
        # A write that failed may still have happened, so it is repeated unchanged and under the same number.
        self._unconfirmed: dict[Minute, Sums] = {}
        self._writer, self._batch = uuid.uuid4().hex, 0
        self._lock = threading.Lock()

    def add_change(self, before: StoredAnswer, after: StoredAnswer) -> None:
        if after.record and after.measured and after != before:
            minute = Minute(after.record.backend, int(after.measured.ended_unix_s // MINUTE_S) * MINUTE_S)
            self._queue.append((minute, before, after))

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
        if not self._queue:
            return
        minutes, before, after = zip(*[self._queue.popleft() for _ in range(len(self._queue))], strict=True)
        model = self._served.current
        changes = sums_of(model, after) - sums_of(model, before)
        rows_of: dict[Minute, list[int]] = defaultdict(list)
        for row, minute in enumerate(minutes):
            rows_of[minute].append(row)
        for minute, rows in rows_of.items():
            own = changes[rows]
            self.observer(minute.backend, own)
            has_room = minute in self._pending or len(self._pending) < _MAX_PENDING_MINUTES
            self._pending[minute if has_room else minute._replace(backend=OTHER_BACKENDS)] += own.sum(axis=0)

    def _write_pending(self) -> None:
        while self._unconfirmed or self._pending:
            if not self._unconfirmed:
                oldest = list(self._pending)[:_MAX_MINUTES_PER_WRITE]
                self._unconfirmed = {minute: self._pending.pop(minute) for minute in oldest}
                self._batch += 1
            self._totals.add(self._unconfirmed, self._writer, self._batch)
            self._unconfirmed = {}
