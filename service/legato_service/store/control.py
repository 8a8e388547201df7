"""What the operator sets for all replicas: the mode, and which model to serve."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import msgspec

from legato.errors import InvalidArgumentError, UnavailableError
from legato.values import Mode, ModelInfo
from legato_service.store.base import Database
from legato_service.store.documents import Transaction, transact, unpack

log = logging.getLogger(__name__)

_SPACE = "control"
_MODE, _MODE_CHANGE, _VERSION, _RELEASES, _FILES = "mode", "mode-change", "version", "releases", "files:"


class Switches(NamedTuple):
    mode: Mode = Mode.ON
    # None: nothing is published, so the shipped model serves.
    model_version: str | None = None


class ModeChange(NamedTuple):
    """Kept beside the mode, so that a replica can tell a newer mode from one that an old snapshot brought back."""

    mode: Mode = Mode.ON
    unix_s: float = 0.0


class Release(msgspec.Struct, frozen=True):
    model: ModelInfo
    published_unix_s: float


class Releases(msgspec.Struct, frozen=True):
    """The models that are kept. `trail` is the stack of versions that a rollback pops, and its last one is served."""

    kept: tuple[Release, ...] = ()
    trail: tuple[str, ...] = ()

    @property
    def current(self) -> str | None:
        return self.trail[-1] if self.trail else None


class Control:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._latest, self._lock = ModeChange(), threading.Lock()

    def switches(self, *, quick: bool = False) -> Switches:
        """If the store has lost the latest mode that this process saw, that mode holds, and is stored again."""
        known = self._latest
        mode, change, version = self._database.read(_SPACE, (_MODE, _MODE_CHANGE, _VERSION), quick=quick)
        stored = unpack(change, ModeChange) if change else ModeChange()
        if stored.unix_s >= known.unix_s and stored.mode == (unpack(mode, Mode) if mode else Mode.ON):
            self._remember(stored)
        else:
            # The next read tries again.
            with suppress(UnavailableError):
                self._write_mode(None)
                if stored.unix_s < known.unix_s:
                    log.warning("The store has gone back to older data. The mode is set to %s again.", known.mode)
        return Switches(self._latest.mode, unpack(version, str) if version else None)

    def set_mode(self, mode: Mode) -> None:
        self._write_mode(mode)
        # If Redis and every replica stop together, only a snapshot keeps the mode. The sweep retries this.
        with suppress(UnavailableError):
            self._database.snapshot()

    def _write_mode(self, wanted: Mode | None) -> None:
        """With None, stores whichever is newer: the stored mode, or the last one that this process saw."""

        def change(transaction: Transaction) -> ModeChange:
            latest = self._latest
            mode = transaction.get(_MODE, Mode) or Mode.ON
            stored = transaction.get(_MODE_CHANGE, ModeChange) or ModeChange()
            # Later than every known change, even if this machine's clock is behind.
            now = max(time.time(), latest.unix_s + 0.001, stored.unix_s + 0.001)
            if wanted is not None:
                latest = ModeChange(wanted, now)
            elif stored.unix_s >= latest.unix_s:
                # Legato 0.1 sets the mode and notes no change. It holds here even if this write fails.
                latest = stored if stored.mode == mode else ModeChange(mode, now)
                self._remember(latest._replace(unix_s=stored.unix_s))
            transaction.put(_MODE, latest.mode, urgent=True)
            transaction.put(_MODE_CHANGE, latest, urgent=True)
            return latest

        self._remember(transact(self._database, _SPACE, (_MODE, _MODE_CHANGE), change))

    def _remember(self, change: ModeChange) -> None:
        with self._lock:
            if change.unix_s >= self._latest.unix_s:
                self._latest = change

    def releases(self) -> Releases:
        [data] = self._database.read(_SPACE, [_RELEASES])
        return unpack(data, Releases) if data else Releases()

    def model_files(self, version: str) -> dict[str, str]:
        [data] = self._database.read(_SPACE, [_FILES + version])
        if data is None:
            raise InvalidArgumentError(f"model {version}: its files are missing from the store")
        return unpack(data, dict[str, str])

    def change_releases(self, edit: Callable[[Releases], Releases], files: Mapping[str, str] | None = None) -> Releases:
        """Stores `files` as those of the model that is then current, and drops those of models no longer kept."""

        def change(transaction: Transaction) -> Releases:
            before = transaction.get(_RELEASES, Releases) or Releases()
            after = edit(before)
            for version in {r.model.version for r in before.kept} - {r.model.version for r in after.kept}:
                transaction.put(_FILES + version, None)
            if files is not None:
                transaction.put(f"{_FILES}{after.current}", files)
            transaction.put(_RELEASES, after, urgent=files is None)
            transaction.put(_VERSION, after.current)
            return after

        return transact(self._database, _SPACE, [_RELEASES], change)
