"""Profiles, the mode, the live figures and the experiment. These calls go to the store, and fail if it does."""

from contextlib import suppress

from legato import values
from legato.errors import NotFoundError, UnavailableError
from legato_service.engine.store_cache import StoreCache
from legato_service.live.collector import Collector
from legato_service.live.experiment import ExperimentCache
from legato_service.live.figures import list_backends
from legato_service.settings import Settings


class Managing:
    def __init__(self, cache: StoreCache, collector: Collector, settings: Settings) -> None:
        self._cache, self._store, self.collector, self._settings = cache, cache.store, collector, settings
        self._experiment = ExperimentCache(cache.store)

    def get_profile(self, request: values.UserRequest) -> values.StoredProfile:
        with self._cache.breaker.required():
            stored = self._store.users.get(request.user_id)
        if stored is None:
            raise NotFoundError("user_id: no profile is stored for this user")
        return stored

    def update_profile(self, request: values.UpdateProfileRequest) -> None:
        with self._cache.changing(request.user_id):
            self._store.users.update(request.user_id, request.profile, request.clear, request.given_unix_s)

    def delete_user(self, request: values.UserRequest) -> None:
        with self._cache.changing(request.user_id):
            self._store.users.erase(request.user_id)

    def get_mode(self) -> values.ModeSetting:
        with self._cache.breaker.required():
            return values.ModeSetting(self._store.control.switches().mode)

    def set_mode(self, request: values.ModeSetting) -> None:
        with self._cache.breaker.required():
            self._cache.set_mode(request.mode)

    def list_backends(self, request: values.ListBackendsRequest) -> values.BackendList:
        with self._cache.breaker.required():
            # So that this worker's latest answers are included. A store that refuses writes can still be read.
            with suppress(UnavailableError):
                self.collector.flush()
            return list_backends(self._store.totals, request, self._cache.switches.mode, self._settings.holdout_share)

    def get_experiment(self) -> values.ExperimentSnapshot:
        with self._cache.breaker.required():
            return self._experiment.get()
