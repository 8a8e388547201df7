"""Sends records a few at a time.

When a deploy or an outage ends every stream at once, a service that got all their records together would shed most.
"""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

# About what one worker stores in a turn. A call that takes longer gives up its place, so that a slow or hung replica
# cannot hold the others back: at least 640 start each second.
_AT_ONCE = 64
_TURN_S = 0.1

Start = Callable[[], None]


class Turns:
    def __init__(self) -> None:
        self._waiting: deque[tuple[Future[Any], Start]] = deque()
        self._started_s: OrderedDict[Future[Any], float] = OrderedDict()
        # Re-entrant: the collector may close an abandoned stream, and so send its record, in a thread that holds it.
        self._changed = threading.Condition(threading.RLock())

    def add(self, outcome: Future[Any], start: Start) -> None:
        """`start` runs now if there is a place, and else later in another thread. It must not raise."""
        with self._changed:
            if self._waiting or (self._wait_s() and self._start_draining()):
                self._waiting.append((outcome, start))
                return
            self._seat(outcome)
        start()

    def _start_draining(self) -> bool:
        """False if no thread can start, as when the interpreter is ending."""
        try:
            threading.Thread(target=self._drain, name="legato-records", daemon=True).start()
        except RuntimeError:
            return False
        return True

    def _drain(self) -> None:
        while True:
            with self._changed:
                while self._waiting and (wait_s := self._wait_s()):
                    self._changed.wait(wait_s)
                if not self._waiting:
                    return
                outcome, start = self._waiting.popleft()
                self._seat(outcome)
            start()

    def _wait_s(self) -> float:
        """How long until there is a place, if no call ends sooner."""
        if len(self._started_s) < _AT_ONCE:
            return 0.0
        return max(next(iter(self._started_s.values())) + _TURN_S - time.monotonic(), 0.0)

    def _seat(self, outcome: Future[Any]) -> None:
        if len(self._started_s) >= _AT_ONCE:
            self._started_s.popitem(last=False)
        self._started_s[outcome] = time.monotonic()
        outcome.add_done_callback(self._leave)

    def _leave(self, outcome: Future[Any]) -> None:
        with self._changed:
            self._started_s.pop(outcome, None)
            self._changed.notify()
