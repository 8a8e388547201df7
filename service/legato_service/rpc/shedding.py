"""The call threads, which turn calls away when they fall behind.

grpcio's `maximum_concurrent_rpcs` does not do this job. The thread that accepts calls needs the GIL too, so while the
others compute, the backlog grows out of its sight, and calls wait for seconds even to be refused. Only doing no work
for a moment lets that thread catch up. So one late call starts a purge, in which every call is refused until none is
left. A burst may wait for `max_wait_s`; for a while after a purge, calls may wait only a tenth of that.
"""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

log = logging.getLogger(__name__)

# Longer than the time between purges in a lasting overload, so that its queue stays short throughout.
_STRICT_FOR_S = 1.0
_STRICT_SHARE = 0.1
_WARN_EVERY_S = 60.0


class _Turn(threading.local):
    refused = False


class CallThreads(ThreadPoolExecutor):
    """A handler reads `turn.refused`. One that does not, such as health's, is never shed."""

    def __init__(self, threads: int, max_wait_s: float) -> None:
        super().__init__(threads, thread_name_prefix="legato-call")
        self.turn = _Turn()
        self._thread_count, self._max_wait_s, self._strict_wait_s = threads, max_wait_s, max_wait_s * _STRICT_SHARE
        # An item for each call that is waiting or running: a count that needs no lock.
        self._held: deque[None] = deque()
        self._purge_until = self._strict_until = self._warned_at = -math.inf

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if not self._held:
            self._purge_until = -math.inf
        self._held.append(None)
        return super().submit(self._run, time.monotonic(), fn, args, kwargs)

    def _run(self, accepted_at: float, fn: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        now = time.monotonic()
        allowed_s = self._strict_wait_s if now < self._strict_until else self._max_wait_s
        # With no queue, a late call means only that the whole process was held up.
        if now - accepted_at > allowed_s and len(self._held) > self._thread_count:
            self._purge(now)
        self.turn.refused = now < self._purge_until
        try:
            return fn(*args, **kwargs)
        finally:
            self._held.pop()

    def _purge(self, now: float) -> None:
        # It has an end, so that some calls are served even if they come faster than they can be refused.
        self._purge_until, self._strict_until = now + self._strict_wait_s, now + _STRICT_FOR_S
        if now - self._warned_at > _WARN_EVERY_S:
            self._warned_at = now
            log.warning("Overloaded, and shedding calls (said once a minute). Add workers or replicas.")
