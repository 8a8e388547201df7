"""Tells the operator what the store may lose, and refuses one that may lose profiles."""

import logging
from contextlib import suppress

from legato.errors import InvalidArgumentError, UnavailableError
from legato_service.settings import Settings
from legato_service.store.base import Database, Durability

log = logging.getLogger(__name__)


class DurabilityCheck:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._allow_eviction = database, settings.allow_eviction
        self._reported = Durability()

    def require_safe(self) -> None:
        """For the start. A store that does not answer passes, and `report` speaks up when it is back."""
        with suppress(UnavailableError):
            if (policy := self._database.durability().unsafe_eviction) and not self._allow_eviction:
                raise InvalidArgumentError(
                    f"{_eviction_warning(policy)}, or accept that with LEGATO_ALLOW_EVICTION=true"
                )
            self.report()

    def report(self) -> None:
        """Logs only what has changed since the last report."""
        durability = self._database.durability()
        if durability != self._reported:
            self._reported = durability
            for note in durability.notes:
                log.info("%s", note)
            if durability.unsafe_eviction:
                log.warning("%s.", _eviction_warning(durability.unsafe_eviction))


def _eviction_warning(policy: str) -> str:
    return (
        f"Redis has maxmemory-policy {policy}, so it may evict profiles, the mode, and the indexes that erasure needs. "
        "Set the policy to noeviction or volatile-lru"
    )
