"""The model that this replica serves, following what is published."""

import logging

from legato.errors import InvalidArgumentError, UnavailableError
from legato.values import ModelInfo
from legato_model.model import Model
from legato_service.engine.store_cache import StoreCache
from legato_service.settings import Settings
from legato_service.store.documents import UnreadableRecordError

log = logging.getLogger(__name__)


class ServedModel:
    """A call reads `current` once, so a swap never gives it parts of two models."""

    def __init__(self, cache: StoreCache, settings: Settings) -> None:
        self._cache, self._pinned = cache, settings.model is not None
        self.current = self._fallback = Model.load(settings.model)
        self._refused: str | None = None

    def follow(self) -> None:
        wanted = self._cache.switches.model_version or self._fallback.version
        if self._pinned or wanted == self.current.version or self._cache.breaker.opened_at is not None:
            return
        try:
            self.current = self._fallback if wanted == self._fallback.version else self._fetch(wanted)
        except (InvalidArgumentError, UnreadableRecordError) as error:
            # It is tried again, since publishing it anew mends it, but reported once.
            if wanted != self._refused:
                log.error("Model %s is refused, and %s keeps serving: %s", wanted, self.current.version, error)
            self._refused = wanted
        except UnavailableError as error:
            log.warning("Model %s could not be fetched: %s", wanted, error)
        else:
            self._refused = None
            log.info("Serving model %s.", wanted)

    def _fetch(self, version: str) -> Model:
        return checked_model(self._cache.store.control.model_files(version), version)


def checked_model(files: dict[str, str], version: str) -> Model:
    model = Model(files)
    if model.version != version:
        raise InvalidArgumentError(f"model {version}: is damaged: its files do not match its version")
    return model


def describe(model: Model, *, store_unavailable: bool = False) -> ModelInfo:
    return ModelInfo(
        version=model.version,
        origin=model.manifest.origin,
        basis=model.manifest.basis,
        metrics=model.manifest.metrics,
        trees=model.tree_count,
        store_unavailable=store_unavailable,
    )
