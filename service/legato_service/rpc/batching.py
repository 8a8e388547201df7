"""Micro-batching: the first call to wake also answers those whose requests have arrived meanwhile.

Requests that are answered back to back find their code in the CPU's caches, and share one trip to the store. No call
waits for a batch to fill, and any request that a batch leaves unanswered is answered by its own call.
"""

import threading
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Generic, TypeVar

R = TypeVar("R")

# Together they keep a batch to a few milliseconds.
_MAX_REQUESTS = 64
_MAX_REQUEST_BYTES = 4096


class Queued(Generic[R]):
    __slots__ = ("arrived_s", "batch_running", "data", "reply")

    def __init__(self, data: bytes) -> None:
        self.data, self.arrived_s = data, perf_counter()
        # Set once a batch has taken the request, and held until that batch ends.
        self.batch_running: threading.Lock | None = None
        self.reply: R | None = None


class Batcher(Generic[R]):
    def __init__(self, answer_all: Callable[[list[bytes]], Sequence[R | None]]) -> None:
        self._answer_all = answer_all
        self._waiting: list[Queued[R]] = []
        self._lock = threading.Lock()

    def enqueue(self, data: bytes) -> Queued[R]:
        """The method's deserializer, which gRPC calls as a request arrives and before its call wakes."""
        queued: Queued[R] = Queued(data)
        if len(data) <= _MAX_REQUEST_BYTES:
            with self._lock:
                # A call that was cancelled never comes for its request, so the oldest is dropped.
                del self._waiting[: 1 - _MAX_REQUESTS]
                self._waiting.append(queued)
        return queued

    def withdraw(self, queued: Queued[R]) -> None:
        """Keeps the request out of any batch."""
        with self._lock:
            if queued in self._waiting:
                self._waiting.remove(queued)

    def reply_to(self, queued: Queued[R]) -> R | None:
        """None if the call must answer its own request."""
        if queued.batch_running is None:
            self._run_batch_of(queued)
        if queued.reply is None and queued.batch_running:
            with queued.batch_running:
                pass
        return queued.reply

    def _run_batch_of(self, queued: Queued[R]) -> None:
        with self._lock:
            if queued not in self._waiting:
                return
            batch, self._waiting = self._waiting, []
            if len(batch) == 1:
                return
            running = threading.Lock()
            running.acquire()
            for each in batch:
                each.batch_running = running
        try:
            for each, reply in zip(batch, self._answer_all([each.data for each in batch]), strict=True):
                each.reply = reply
        finally:
            running.release()
