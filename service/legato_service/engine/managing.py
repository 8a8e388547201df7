"""Profiles and the mode. These calls go to the store itself, and fail if it does."""

from legato.errors import NotFoundError
from legato.values import ModeSetting, StoredProfile, UpdateProfileRequest, UserRequest
from legato_service.engine.store_cache import StoreCache


class Managing:
    def __init__(self, cache: StoreCache) -> None:
        self._cache, self._store = cache, cache.store

    def get_profile(self, request: UserRequest) -> StoredProfile:
        with self._cache.breaker.required():
            stored = self._store.users.get(request.user_id)
        if stored is None:
            raise NotFoundError("user_id: no profile is stored for this user")
        return stored

    def update_profile(self, request: UpdateProfileRequest) -> None:
        with self._cache.changing(request.user_id):
            self._store.users.update(request.user_id, request.profile, request.clear, request.given_unix_s)

    def delete_user(self, request: UserRequest) -> None:
        with self._cache.changing(request.user_id):
            self._store.users.erase(request.user_id)

    def get_mode(self) -> ModeSetting:
        with self._cache.breaker.required():
            return ModeSetting(self._store.control.switches().mode)

    def set_mode(self, request: ModeSetting) -> None:
        with self._cache.breaker.required():
            self._cache.set_mode(request.mode)
