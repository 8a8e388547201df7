"""One asyncio timer for all the streams that must wake in the same millisecond.

A timer of its own costs a stream half as much again as the frame that it wakes for: asyncio orders timers in Python.
"""

import asyncio
import contextvars
from collections.abc import Callable
from time import monotonic
from weakref import WeakValueDictionary

Ring = Callable[[], None]


class Alarms:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._due: dict[int, dict[Ring, None]] = {}
        # Not that of whichever stream came first.
        self._context = contextvars.Context()

    def set(self, monotonic_ms: int, ring: Ring) -> None:
        rings = self._due.get(monotonic_ms)
        if rings is None:
            rings = self._due[monotonic_ms] = {}
            self._loop.call_later(monotonic_ms / 1000 - monotonic(), self._ring, monotonic_ms, context=self._context)
        rings[ring] = None

    def cancel(self, monotonic_ms: int, ring: Ring) -> None:
        self._due.get(monotonic_ms, {}).pop(ring, None)

    def _ring(self, monotonic_ms: int) -> None:
        for ring in self._due.pop(monotonic_ms):
            ring()


# By the loop's id, so that nothing here keeps a loop alive.
_alarms: WeakValueDictionary[int, Alarms] = WeakValueDictionary()


def alarms_of(loop: asyncio.AbstractEventLoop) -> Alarms:
    return _alarms.get(id(loop)) or _alarms.setdefault(id(loop), Alarms(loop))
