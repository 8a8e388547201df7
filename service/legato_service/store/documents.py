"""How typed records are named, encoded and changed."""

import hashlib
import random
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec

from legato.errors import UnavailableError
from legato_service.store.base import Database, Put

T = TypeVar("T")
FORMAT_VERSION = 1
_HEADER = bytes([FORMAT_VERSION])
# How long a transaction is retried on conflicts. One writer succeeds in each round, so this is rarely reached.
_CONTENTION_LIMIT_S = 5.0


class UnreadableRecordError(UnavailableError):
    """One record cannot be decoded. The store itself is working."""


def digest(kind: str, text: str) -> str:
    """Replaces a caller's text in a key, so that the text cannot collide with other keys or appear in listings."""
    return hashlib.blake2b(text.encode(), digest_size=16, person=kind.encode()).hexdigest()


def pack(record: object) -> bytes:
    return _HEADER + msgspec.msgpack.encode(record)


def unpack(data: bytes, kind: type[T]) -> T:
    if data[:1] != _HEADER:
        raise UnreadableRecordError(f"store: a record is not in format {FORMAT_VERSION}, which this Legato reads")
    try:
        return msgspec.msgpack.decode(data[1:], type=kind)
    except msgspec.DecodeError:
        raise UnreadableRecordError("store: a record is damaged") from None


class Transaction:
    """Changes to one space, which are made only if nothing that was read has changed meanwhile."""

    def __init__(self, database: Database, space: str, names: Sequence[str]) -> None:
        self._database, self._space = database, space
        self._seen = dict(zip(names, database.read(space, names), strict=True))
        self._puts: dict[str, Put] = {}

    def get(self, name: str, kind: type[T]) -> T | None:
        if name not in self._seen:
            [self._seen[name]] = self._database.read(self._space, [name])
        data = self._seen[name]
        return None if data is None else unpack(data, kind)

    def put(
        self,
        name: str,
        record: object | None,
        *,
        ttl_s: float | None = None,
        personal: bool = False,
        urgent: bool = False,
    ) -> None:
        """None removes it. A record that is already there keeps its expiry."""
        data = None if record is None else pack(record)
        if name not in self._seen or data != self._seen[name]:
            self._puts[name] = Put(data, ttl_s, personal, urgent)

    def commit(self) -> bool:
        return not self._puts or self._database.write(self._space, self._puts, self._seen)


def transact(database: Database, space: str, names: Sequence[str], change: Callable[[Transaction], T]) -> T:
    """Runs `change` until its writes go through. `names` are read ahead, in one round trip."""
    started = time.monotonic()
    while True:
        transaction = Transaction(database, space, names)
        result = change(transaction)
        if transaction.commit():
            return result
        spent_s = time.monotonic() - started
        if spent_s > _CONTENTION_LIMIT_S:
            raise UnavailableError("store: too many calls are changing the same record; try again")
        time.sleep(random.uniform(0, min(spent_s, 0.05)))
