"""A bounded cache with expiry. A value is not kept if its key was invalidated while it loaded."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    """A hit takes no lock and reorders nothing; the oldest entry is evicted first."""

    def __init__(self, size: int, ttl_s: float) -> None:
        self._size, self._ttl_s = size, ttl_s
        self._entries: OrderedDict[str, tuple[float, Any]] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: str, load: Callable[..., T], *arguments: object) -> T:
        entry, now = self._entries.get(key), time.monotonic()
        if entry is not None and now < entry[0]:
            value: T = entry[1]
            return value
        # Forgetting the key during the load removes this claim, and the loaded value is then not kept.
        claim = (0.0, object())
        with self._lock:
            self._entries[key] = claim
            self._entries.move_to_end(key)
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
        value = load(*arguments)
        with self._lock:
            if self._entries.get(key) is claim:
                self._entries[key] = (now + self._ttl_s, value)
        return value

    def update(self, key: str, change: Callable[[T], T]) -> None:
        """Changes a cached value and keeps its expiry. One that is expired or still loading is forgotten."""
        with self._lock:
            expires, value = self._entries.get(key, (0.0, None))
            if time.monotonic() < expires:
                self._entries[key] = (expires, change(value))
            else:
                self._entries.pop(key, None)

    def forget(self, keys: Iterable[str] | None) -> None:
        """None forgets everything."""
        with self._lock:
            if keys is None:
                self._entries.clear()
            for key in keys or ():
                self._entries.pop(key, None)
