"""One asyncio timer for all the streams that must wake in the same millisecond.

A timer of its own costs a stream half as much again as the frame that it wakes for: asyncio orders timers in Python.
"""

import asyncio
import contextvars
from collections.abc import Callable
from time import monotonic
from weakref import WeakValueDictionary

Callback = Callable[[], None]


class SharedTimers:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._due: dict[int, dict[Callback, None]] = {}
        # An empty context, so that no stream's context variables leak into another's callback.
        self._context = contextvars.Context()

    def set(self, monotonic_ms: int, callback: Callback) -> None:
        callbacks = self._due.get(monotonic_ms)
        if callbacks is None:
            callbacks = self._due[monotonic_ms] = {}
            self._loop.call_later(monotonic_ms / 1000 - monotonic(), self._fire, monotonic_ms, context=self._context)
        callbacks[callback] = None

    def cancel(self, monotonic_ms: int, callback: Callback) -> None:
        self._due.get(monotonic_ms, {}).pop(callback, None)

    def _fire(self, monotonic_ms: int) -> None:
        for callback in self._due.pop(monotonic_ms):
            callback()


# By the loop's id, so that nothing here keeps a loop alive.
_timers: WeakValueDictionary[int, SharedTimers] = WeakValueDictionary()


def timers_of(loop: asyncio.AbstractEventLoop) -> SharedTimers:
    return _timers.get(id(loop)) or _timers.setdefault(id(loop), SharedTimers(loop))
