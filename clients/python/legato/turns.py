"""Sends records a few at a time.

When a deploy or an outage ends every stream at once, a service that got all their records together would shed most.
"""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

# A worker stores this many in a tenth of a second, well within the time for which it lets a call wait.
_AT_ONCE = 64
# A call that takes longer gives up its place, or one hung replica would soon hold them all.
_TURN_S = 0.5


class Turns:
    def __init__(self) -> None:
        self._waiting: deque[tuple[Future[Any], Callable[[], None]]] = deque()
        self._started_s: OrderedDict[Future[Any], float] = OrderedDict()
        # The collector may close an abandoned stream, and so send its record, in a thread that holds this.
        self._lock = threading.RLock()

    def add(self, outcome: Future[Any], start: Callable[[], None]) -> None:
        """`start` runs in its turn, in any thread. It must not raise, and must lead to `outcome` being settled."""
        self._waiting.append((outcome, start))
        self._advance()

    def _advance(self, finished: Future[Any] | None = None) -> None:
        while turn := self._next(finished):
            outcome, start = turn
            start()
            # Not left to the callback, which would recurse once for each of a queue of calls that fail at once.
            finished = outcome if outcome.done() else None
            if finished is None:
                outcome.add_done_callback(self._advance)

    def _next(self, finished: Future[Any] | None) -> tuple[Future[Any], Callable[[], None]] | None:
        with self._lock:
            if finished is not None:
                self._started_s.pop(finished, None)
            now_s = time.monotonic()
            while self._started_s and now_s - next(iter(self._started_s.values())) > _TURN_S:
                self._started_s.popitem(last=False)
            if not self._waiting or len(self._started_s) >= _AT_ONCE:
                return None
            turn = self._waiting.popleft()
            self._started_s[turn[0]] = now_s
            return turn
