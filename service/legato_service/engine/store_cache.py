"""This replica's cache of the store, at most a second out of date."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from legato.errors import UnavailableError
from legato.values import Mode, Reason, StoredProfile
from legato_controller.forecast import Forecaster
from legato_service.engine.breaker import Breaker
from legato_service.engine.cache import Cache
from legato_service.settings import Settings
from legato_service.store import Store
from legato_service.store.control import Switches
from legato_service.store.users import user_space

T = TypeVar("T")

SYNC_EVERY_S = 0.2
# Cached profiles are used only while the log of changes was read this recently. The promise is 1 s.
_TRUSTED_FOR_S = 0.9
# Limits how long a profile stays stale if its writer died before invalidating the caches.
_PROFILE_TTL_S = 60.0
_BACKEND_TTL_S = 0.5
_UNKNOWN_BACKEND = Forecaster()
_CACHED_BACKENDS = 1000


class StoreCache:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.breaker = Breaker(settings)
        # Through an outage these stay as last seen: an operator's "off" must not turn itself on.
        self.switches = Switches()
        self.users: Cache[StoredProfile | None] = Cache(settings.cached_users, _PROFILE_TTL_S)
        self.backends: Cache[Forecaster] = Cache(_CACHED_BACKENDS, _BACKEND_TTL_S)
        self.trusted_until = 0.0
        # A call starts no lookup after this, so it waits at most 1.6 timeouts: 80 ms of its 100 by default.
        self.lookup_budget_s = 0.6 * settings.lookup_timeout_s
        self._since: str | None = None
        self._switching = threading.Lock()

    def sync(self) -> None:
        self.breaker.probe(self._sync)

    def set_mode(self, mode: Mode) -> None:
        self.store.control.set_mode(mode)
        # Waits out a sync that may have read the old mode.
        with self._switching:
            self.switches = self.switches._replace(mode=mode)

    @contextmanager
    def changing(self, user_id: str) -> Iterator[None]:
        """Wraps a write, and then drops the user from the cache: even a write that fails may have been applied."""
        try:
            with self.breaker.required():
                yield
        finally:
            self.forget_user(user_id)

    def forget_user(self, user_id: str) -> None:
        self.users.forget([user_space(user_id)])

    def get_users(self, user_ids: Iterable[str]) -> dict[str, StoredProfile | None]:
        """Those that are cached, and those that one trip to the store gives. Empty if the store is unavailable."""
        if self.breaker.opened_at is not None or time.monotonic() > self.trusted_until:
            return {}
        ids = {user_space(user_id): user_id for user_id in user_ids if user_id}
        try:
            users = self.users.get_many(ids, self._read_users)
        except UnavailableError:
            return {}
        return {"": None} | {ids[space]: user for space, user in users.items()}

    def _read_users(self, spaces: list[str]) -> dict[str, StoredProfile | None]:
        return self.breaker.lookup(lambda: self.store.users.get_many(spaces))

    def _sync(self) -> None:
        started = time.monotonic()
        self._since, changed = self.store.users.changes(self._since)
        # A store that was away may have come back with other contents.
        self.users.forget(changed if self.breaker.opened_at is None else None)
        self.trusted_until = started + _TRUSTED_FOR_S
        with self._switching:
            self.switches = self.store.control.switches(quick=True)


class Lookups:
    """One call's reads. They share one time budget, and defaults stand in for any that fail."""

    __slots__ = ("_cache", "_spent_s", "unavailable")

    def __init__(self, cache: StoreCache) -> None:
        self._cache, self._spent_s = cache, 0.0
        self.unavailable = cache.breaker.opened_at is not None

    def user(self, user_id: str) -> StoredProfile | None:
        if not user_id or self.unavailable:
            return None
        cache = self._cache
        if time.monotonic() > cache.trusted_until:
            cache.forget_user(user_id)
        try:
            return cache.users.get(user_space(user_id), self._read_user, user_id)
        except UnavailableError:
            self.unavailable = True
            return None

    def backend(self, backend: str) -> Forecaster:
        cache = self._cache
        try:
            if backend and not self.unavailable:
                return cache.backends.get(backend, lambda: Forecaster(self._read(cache.store.backends.recent, backend)))
        except UnavailableError:
            self.unavailable = True
        return _UNKNOWN_BACKEND

    def disliked_for(self, user_id: str, conversation_id: str) -> tuple[Reason, ...] | None:
        """Never cached: the next request can follow a dislike by milliseconds, on any replica."""
        try:
            if conversation_id and not self.unavailable:
                return self._read(self._cache.store.conversations.disliked_for, user_id, conversation_id)
        except UnavailableError:
            self.unavailable = True
        return None

    def _read_user(self, user_id: str) -> StoredProfile | None:
        return self._read(self._cache.store.users.get, user_id)

    def _read(self, read: Callable[..., T], *names: str) -> T:
        if self._spent_s > self._cache.lookup_budget_s:
            raise UnavailableError("store: too slow")
        started = time.monotonic()
        value = self._cache.breaker.lookup(lambda: read(*names, quick=True))
        self._spent_s += time.monotonic() - started
        return value
