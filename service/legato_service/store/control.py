"""What the operator sets for all replicas: the mode, and which model to serve."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import msgspec

from legato.errors import InvalidArgumentError
from legato.values import Mode, ModelInfo
from legato_service.store.base import Database, Put
from legato_service.store.documents import Transaction, pack, transact, unpack

_SPACE = "control"
_MODE, _VERSION, _RELEASES, _FILES = "mode", "version", "releases", "files:"


class Switches(NamedTuple):
    mode: Mode = Mode.ON
    # None: nothing is published, so the shipped model serves.
    model_version: str | None = None


class Release(msgspec.Struct, frozen=True):
    model: ModelInfo
    published_unix_s: float


class Releases(msgspec.Struct, frozen=True):
    """The models that are kept, and the versions that rollbacks step back through; the last of those serves."""

    kept: tuple[Release, ...] = ()
    trail: tuple[str, ...] = ()

    @property
    def current(self) -> str | None:
        return self.trail[-1] if self.trail else None


class Control:
    def __init__(self, database: Database) -> None:
        self._database = database

    def switches(self, *, quick: bool = False) -> Switches:
        mode, version = self._database.read(_SPACE, (_MODE, _VERSION), quick=quick)
        return Switches(unpack(mode, Mode) if mode else Mode.ON, unpack(version, str) if version else None)

    def set_mode(self, mode: Mode) -> None:
        self._database.write(_SPACE, {_MODE: Put(pack(mode), urgent=True)}, {})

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
