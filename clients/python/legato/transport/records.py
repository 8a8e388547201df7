"""Holds the records of finished answers until the service has stored them.

A record goes at once, alone, if few calls are under way. Records that pile up go in batches, which double after each
success and fall to one record after a failure. So a record that the service refuses cannot take others with it, and
a replica from before `RecordAnswers` still gets every record.
"""

import contextvars
import logging
import math
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from opentelemetry import metrics
from opentelemetry.context import Context

from legato.errors import LegatoError, ResourceExhaustedError, UnavailableError
from legato.values import AnswerScores

_MAX_RECORDS, _MAX_BYTES = 20_000, 256 * 2**20
_MAX_AGE_S = 3600.0
# A future keeps its caller's whole answer in memory, which is many times the size of the record. So once the queue is
# both this long and this far behind, which a mere burst is not, further records wait without their futures.
_BACKLOG_RECORDS, _BACKLOG_S = 512, 0.5
_MAX_BATCH_RECORDS, _MAX_BATCH_BYTES = 64, 2**20
# More than one, so that a replica that hangs does not stop the rest.
_CALLS_AT_ONCE = 4
_FIRST_BACKOFF_S, _MAX_BACKOFF_S = 0.05, 1.0
# A service that stored a record this recently may only be restarting, so callers keep waiting for it.
_RESTART_S = 3.0
_WARN_EVERY_S = 60.0

_log = logging.getLogger("legato")
_dropped = metrics.get_meter("legato.client").create_counter(
    "legato.client.dropped_records", "{record}", "Records of answers that were never stored."
)


@dataclass(slots=True)
class Record:
    # A serialized RecordAnswerRequest, which is a fraction of the size of its value.
    data: bytes
    timeout_s: float
    trace: Context
    # None once its caller has been told the outcome.
    scores: Future[AnswerScores] | None
    # The function that gives the token may read the caller's context variables.
    variables: contextvars.Context = field(default_factory=contextvars.copy_context)
    queued_s: float = field(default_factory=time.monotonic)

    def resolve(self, outcome: AnswerScores | BaseException) -> None:
        scores, self.scores = self.scores, None
        if scores and isinstance(outcome, BaseException):
            scores.set_exception(outcome)
        elif scores and isinstance(outcome, AnswerScores):
            scores.set_result(outcome)


# Starts one call for the records, and never raises.
Send = Callable[[Sequence[Record]], Future[Sequence[AnswerScores]]]


class RecordQueue:
    """While the service is away or far behind, the records' futures fail, but the records stay."""

    def __init__(self, send: Send, timeout_s: float) -> None:
        self._send, self._timeout_s = send, timeout_s
        # Re-entrant: the collector may close an abandoned stream, and so add its record, in a thread that holds it.
        self._changed = threading.Condition(threading.RLock())
        self._waiting: deque[Record] = deque()
        self._waiting_bytes = self._calls = self._outages = self._dropped = 0
        self._batch_size, self._backoff_s = 1, _FIRST_BACKOFF_S
        self._stored_s = self._progress_s = self._retry_s = self._warned_s = -math.inf
        self._dispatching = False

    def add(self, record: Record) -> None:
        with self._changed:
            if not (self._waiting or self._calls):
                self._progress_s = time.monotonic()
            behind = len(self._waiting) >= _BACKLOG_RECORDS and record.queued_s - self._waiting[0].queued_s > _BACKLOG_S
            has_room = len(self._waiting) < _MAX_RECORDS and self._waiting_bytes < _MAX_BYTES
            if has_room:
                if behind:
                    record.resolve(ResourceExhaustedError("the service is behind; the record will be sent later"))
                self._waiting.append(record)
                self._waiting_bytes += len(record.data)
        if has_room:
            self._dispatch()
        else:
            self._drop([record], ResourceExhaustedError("the client's queue of records is full"))

    def close(self) -> None:
        """Waits for as long as records are being stored, and drops any that are left."""
        with self._changed:
            outages, self._retry_s, self._progress_s = self._outages, -math.inf, time.monotonic()
        self._dispatch()
        with self._changed:
            while (self._waiting or self._calls) and self._outages == outages:
                if not self._changed.wait(self._progress_s + self._timeout_s - time.monotonic()):
                    break
            left, self._waiting, self._waiting_bytes = self._waiting, deque(), 0
            self._warned_s = -math.inf
        self._drop(left, UnavailableError("the client closed while the service was away"))

    def _dispatch(self) -> None:
        """Starts as many calls as it may. Only one thread does so at a time, which also keeps it from recursing."""
        with self._changed:
            if self._dispatching:
                return
            self._dispatching = True
        while batch := self._next_batch():
            self._send(batch).add_done_callback(partial(self._finish, batch))

    def _next_batch(self) -> list[Record]:
        batch: list[Record] = []
        with self._changed:
            if self._calls < _CALLS_AT_ONCE and time.monotonic() >= self._retry_s:
                size = 0
                while self._waiting and len(batch) < self._batch_size and size < _MAX_BATCH_BYTES:
                    batch.append(self._waiting.popleft())
                    size += len(batch[-1].data)
                self._waiting_bytes -= size
            self._calls += bool(batch)
            self._dispatching = bool(batch)
        return batch

    def _finish(self, batch: list[Record], sent: Future[Sequence[AnswerScores]]) -> None:
        if error := sent.exception():
            self._fail(batch, error)
        else:
            for record, scores in zip(batch, sent.result(), strict=True):
                record.resolve(scores)
        with self._changed:
            if not error:
                self._stored_s = self._progress_s = time.monotonic()
                self._backoff_s = _FIRST_BACKOFF_S
                self._batch_size = min(max(self._batch_size, 2 * len(batch)), _MAX_BATCH_RECORDS)
            self._calls -= 1
            self._changed.notify_all()
        self._dispatch()

    def _fail(self, batch: list[Record], error: BaseException) -> None:
        now, alone = time.monotonic(), len(batch) == 1
        temporary = isinstance(error, UnavailableError | ResourceExhaustedError)
        if alone and not (temporary and now - batch[0].queued_s < _MAX_AGE_S):
            self._drop(batch, error)
            return
        with self._changed:
            unreachable = type(error) is UnavailableError and now - self._stored_s > _RESTART_S
            outage = temporary and (unreachable or now - self._progress_s > self._timeout_s)
            # A record that fails alone goes last, in case it is the cause.
            if alone:
                self._waiting.extend(batch)
            else:
                self._waiting.extendleft(reversed(batch))
            self._waiting_bytes += sum(len(record.data) for record in batch)
            self._batch_size = 1
            self._outages += outage
            if temporary:
                self._back_off(now)
            for record in list(self._waiting) if outage else batch * alone:
                record.resolve(error)

    def _back_off(self, now: float) -> None:
        if now >= self._retry_s:
            wait_s = random.SystemRandom().uniform(0.5, 1) * self._backoff_s
            self._retry_s, self._backoff_s = now + wait_s, min(2 * self._backoff_s, _MAX_BACKOFF_S)
            timer = threading.Timer(wait_s, self._dispatch)
            timer.daemon = True
            # No thread can start while the interpreter is ending.
            with suppress(RuntimeError):
                timer.start()

    def _drop(self, records: Sequence[Record], error: BaseException) -> None:
        if not records:
            return
        _dropped.add(len(records), {"error.type": type(error).__name__})
        with self._changed:
            self._dropped += len(records)
            if time.monotonic() - self._warned_s > _WARN_EVERY_S:
                self._warned_s = time.monotonic()
                cause = error if isinstance(error, LegatoError) else type(error).__name__
                _log.warning("Legato has dropped %d records of answers (said once a minute): %s", self._dropped, cause)
        for record in records:
            record.resolve(error)
