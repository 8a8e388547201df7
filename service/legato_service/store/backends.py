"""The recent streams of each backend, from all replicas."""

from legato.pacing.latency import Observation
from legato_controller.forecast import POOLED_STREAMS
from legato_service.settings import Settings
from legato_service.store.base import Database
from legato_service.store.documents import digest, pack, unpack


class Backends:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._idle_s = database, settings.backend_idle_s

    def add(self, backend: str, stream: Observation) -> None:
        self._database.append(digest("backend", backend), pack(stream), keep=POOLED_STREAMS, ttl_s=self._idle_s)

    def recent(self, backend: str, *, quick: bool = False) -> list[Observation]:
        """The oldest first."""
        entries = self._database.tail(digest("backend", backend), POOLED_STREAMS, quick=quick)
        return [unpack(entry.item, Observation) for entry in reversed(entries)]
