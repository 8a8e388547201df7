"""The threads that run calls. Each call gets one at once, so a call that waits holds up no other.

That needs no queue in Python. The thread that accepts calls pauses when it runs ahead of those that answer them. So
a busy worker accepts only as fast as it answers, and the excess waits inside gRPC, which can refuse it cheaply.
"""

import logging
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import grpc

log = logging.getLogger(__name__)

_MAX_WAITING_FOR_CALLERS = 256
# Room for all calls that may wait for their callers or for the store, and as many again.
_MAX_THREADS = 1024
# So many calls are accepted at once, and one more for each that ends. Beyond that, each is accepted after a pause.
_BURST = 32
_PAUSE_S = 0.001


class _Untracked(Future[Any]):
    def add_done_callback(self, fn: Callable[[Future[Any]], object]) -> None:
        """gRPC adds one only to count the calls in progress."""


class CallThreads(Executor):
    """Like ThreadPoolExecutor, but without a future for each call, which would cost a fifth of a `Predict`.

    Every call gets the same unfinished future, so a server that uses this must not set `maximum_concurrent_rpcs`.
    """

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Callable[..., Any], Any, Any] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        # An item for each idle thread: a count that needs no lock.
        self._idle: deque[None] = deque()
        self.accepted, self._allowance = 0, _BURST
        self._future = _Untracked()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        self.accepted += 1
        if self._allowance > 0:
            self._allowance -= 1
        else:
            time.sleep(_PAUSE_S)
        self._calls.put((fn, args, kwargs))
        if self._idle:
            self._idle.pop()
        elif len(self._threads) < _MAX_THREADS:
            thread = threading.Thread(target=self._work, name="legato-call", daemon=True)
            # Where the system allows no more threads, the call waits for one of the others.
            with suppress(RuntimeError):
                thread.start()
                self._threads.append(thread)
        return self._future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for _ in self._threads:
            self._calls.put(None)
        for thread in self._threads if wait else ():
            thread.join()

    def _work(self) -> None:
        while call := self._calls.get():
            try:
                call[0](*call[1], **call[2])
            except Exception as error:
                log.error("gRPC failed to run a call: %s", type(error).__name__)
            # Otherwise an idle thread would keep its last request, of up to 16 MiB.
            del call
            self._allowance = min(self._allowance + 1, _BURST)
            self._idle.append(None)


class SlowCallers:
    """The calls that are waiting for their callers. Past a limit, the one that has waited longest is cancelled."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[grpc.ServicerContext, None] = OrderedDict()

    def add(self, context: grpc.ServicerContext) -> None:
        self._waiting[context] = None
        if len(self._waiting) > _MAX_WAITING_FOR_CALLERS:
            self._waiting.popitem(last=False)[0].cancel()

    def discard(self, context: grpc.ServicerContext) -> None:
        self._waiting.pop(context, None)


def only_request(requests: Any, context: grpc.ServicerContext) -> Any:
    """The request of a unary method. Such methods are registered as streams, so that Legato controls this wait."""
    request = next(requests, None)
    if request is None:
        context.abort(grpc.StatusCode.INVALID_ARGUMENT, "request: none was sent")
    return request
