"""A bounded cache with expiry. A value is not kept if its key was invalidated while it loaded."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, TypeVar

T = TypeVar("T")
_ABSENT: tuple[float, Any] = (0.0, None)


class Cache(Generic[T]):
    """A hit takes no lock and reorders nothing; the oldest entry is evicted first."""

    def __init__(self, size: int, ttl_s: float) -> None:
        self._size, self._ttl_s = size, ttl_s
        self._entries: OrderedDict[str, tuple[float, Any]] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: str, load: Callable[..., T], *arguments: object) -> T:
        expires, value = self._entries.get(key, _ABSENT)
        return value if time.monotonic() < expires else self._load([key], lambda _: {key: load(*arguments)})[key]

    def get_many(self, keys: Iterable[str], load: Callable[[list[str]], Mapping[str, T]]) -> dict[str, T]:
        """`load` gets the keys that are not cached. Any that it leaves out are left out of the result."""
        found, missing, now = {}, [], time.monotonic()
        for key in keys:
            expires, value = self._entries.get(key, _ABSENT)
            if now < expires:
                found[key] = value
            else:
                missing.append(key)
        if missing:
            found.update(self._load(missing, load))
        return found

    def _load(self, keys: list[str], load: Callable[[list[str]], Mapping[str, T]]) -> Mapping[str, T]:
        # Forgetting a key during the load removes its claim, and the loaded value is then not kept. Loads that overlap
        # share a claim, or a key in constant demand would never be kept.
        claims: dict[str, tuple[float, Any]] = {}
        expires = time.monotonic() + self._ttl_s
        with self._lock:
            for key in keys:
                entry = self._entries.get(key)
                self._entries[key] = claims[key] = entry if entry and not entry[0] else (0.0, object())
                self._entries.move_to_end(key)
            while len(self._entries) > self._size:
                self._entries.popitem(last=False)
        values = load(keys)
        with self._lock:
            for key, value in values.items():
                if self._entries.get(key) is claims[key]:
                    self._entries[key] = (expires, value)
        return values

    def update(self, key: str, change: Callable[[T], T]) -> None:
        """Changes a cached value and keeps its expiry. One that is expired or still loading is forgotten."""
        with self._lock:
            expires, value = self._entries.get(key, _ABSENT)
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
