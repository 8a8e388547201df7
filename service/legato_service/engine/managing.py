"""Profiles and the mode. These calls go to the store itself, and fail if it does."""

from legato.errors import NotFoundError
from legato.values import ModeSetting, StoredProfile, UpdateProfileRequest, UserRequest
from legato_service.engine.view import View


class Managing:
    def __init__(self, view: View) -> None:
        self._view, self._store = view, view.store

    def get_profile(self, request: UserRequest) -> StoredProfile:
        with self._view.breaker.required():
            stored = self._store.users.get(request.user_id)
        if stored is None:
            raise NotFoundError("user_id: no profile is stored for this user")
        return stored

    def update_profile(self, request: UpdateProfileRequest) -> None:
        with self._view.changing(request.user_id):
            self._store.users.update(request.user_id, request.profile, request.clear, request.given_unix_s)

    def delete_user(self, request: UserRequest) -> None:
        with self._view.changing(request.user_id):
            self._store.users.erase(request.user_id)

    def get_mode(self) -> ModeSetting:
        with self._view.breaker.required():
            return ModeSetting(self._store.control.switches().mode)

    def set_mode(self, request: ModeSetting) -> None:
        with self._view.breaker.required():
            self._view.set_mode(request.mode)
