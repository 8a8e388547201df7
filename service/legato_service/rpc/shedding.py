"""The call threads, which refuse calls that have waited too long.

grpcio's `maximum_concurrent_rpcs` does not do this job. The thread that accepts calls shares the GIL with those that
answer them, so it accepts about as fast as they answer, and a backlog of seconds grows inside gRPC where nothing can
count it. So a server that is never idle now and then holds its work for a moment, which lets that thread bring the
backlog into view. A burst may then wait for `max_wait_s`; once a call has been late, others get a tenth of that.
"""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from queue import SimpleQueue
from typing import Any

log = logging.getLogger(__name__)

# With no backlog a hold is one step long, and so costs a saturated server 1% of its time.
_GATHER_EVERY_S = 0.05
_GATHER_STEP_S = 0.0005
# In an overload the cores are busy too, and the accepting thread may wait this long for one.
_STRICT_GATHER_STEP_S = 0.002
# Some calls are served even if they come faster than they can be accepted.
_GATHER_AT_MOST_S = 0.025
# Longer than the time between late calls in a lasting overload, so that its queue stays short throughout.
_STRICT_FOR_S = 1.0
_STRICT_SHARE = 0.1
_WARN_EVERY_S = 60.0


# When it was accepted, and the function with its arguments.
_Call = tuple[float, Callable[..., Any], Any, Any]


class _Turn(threading.local):
    refused = False


class _Done(Future[Any]):
    def add_done_callback(self, fn: Callable[[Future[Any]], object]) -> None:
        fn(self)


class CallThreads(Executor):
    """A handler reads `turn.refused`. One that does not, such as health's, is never shed.

    Not a ThreadPoolExecutor, whose future for each call takes a fifth of a `Predict`'s time. grpcio uses that future
    only to count calls against `maximum_concurrent_rpcs`, so all get one that is already done.
    """

    def __init__(self, threads: int, max_wait_s: float) -> None:
        self.turn = _Turn()
        self._max_wait_s = max_wait_s
        # An item for each call that is waiting or running: a count that needs no lock.
        self._held: deque[None] = deque()
        self._gathering = threading.Lock()
        self._accepted_at = self._gather_at = self._strict_until = self._warned_at = -math.inf
        self._done = _Done()
        self._done.set_result(None)
        self._calls: SimpleQueue[_Call | None] = SimpleQueue()
        self._threads = [threading.Thread(target=self._work, name="legato-call", daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        now = self._accepted_at = time.monotonic()
        if not self._held:
            self._gather_at = now + _GATHER_EVERY_S
        self._held.append(None)
        self._calls.put((now, fn, args, kwargs))
        return self._done

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for _ in self._threads:
            self._calls.put(None)
        for thread in self._threads if wait else ():
            thread.join()

    def _work(self) -> None:
        while call := self._calls.get():
            self._run(*call)
            # Or an idle thread would keep its last request, of up to 16 MiB.
            del call

    def _run(self, accepted_at: float, fn: Callable[..., Any], args: Any, kwargs: Any) -> None:
        now = time.monotonic()
        allowed_s = self._max_wait_s * _STRICT_SHARE if now < self._strict_until else self._max_wait_s
        # With no queue, a late call means only that the whole process was held up.
        late = self.turn.refused = now - accepted_at > allowed_s and len(self._held) > len(self._threads)
        if late:
            self._note_overload(now)
        elif now > self._gather_at:
            self._gather()
        try:
            fn(*args, **kwargs)
        except Exception as error:
            log.error("gRPC failed to run a call: %s", type(error).__name__)
        finally:
            self._held.pop()

    def _gather(self) -> None:
        """Holds every thread that comes here, until no call starts or ends."""
        with self._gathering:
            started, seen = time.monotonic(), (0.0, 0)
            if started <= self._gather_at:
                return
            step_s = _STRICT_GATHER_STEP_S if started < self._strict_until else _GATHER_STEP_S
            while seen != (self._accepted_at, len(self._held)) and time.monotonic() - started < _GATHER_AT_MOST_S:
                seen = self._accepted_at, len(self._held)
                time.sleep(step_s)
            self._gather_at = time.monotonic() + _GATHER_EVERY_S

    def _note_overload(self, now: float) -> None:
        self._strict_until = now + _STRICT_FOR_S
        if now - self._warned_at > _WARN_EVERY_S:
            self._warned_at = now
            log.warning("Overloaded, and shedding calls (said once a minute). Add workers or replicas.")
