"""The live figures and the holdout experiment. These calls go to the store itself, and fail if it does."""

from contextlib import suppress

from legato.errors import UnavailableError
from legato.values import BackendList, ExperimentSnapshot, ListBackendsRequest
from legato_service.engine.store_cache import StoreCache
from legato_service.live.collector import Collector
from legato_service.live.experiment import ExperimentCache
from legato_service.live.figures import list_backends
from legato_service.settings import Settings


class Reporting:
    def __init__(self, cache: StoreCache, collector: Collector, settings: Settings) -> None:
        self._cache, self.collector, self._settings = cache, collector, settings
        self._experiment = ExperimentCache(cache.store)

    def list_backends(self, request: ListBackendsRequest) -> BackendList:
        cache = self._cache
        with cache.breaker.required():
            # So that this worker's latest answers are included. A store that refuses writes can still be read.
            with suppress(UnavailableError):
                self.collector.flush()
            return list_backends(cache.store.totals, request, cache.switches.mode, self._settings.holdout_share)

    def get_experiment(self) -> ExperimentSnapshot:
        with self._cache.breaker.required():
            return self._experiment.get()
