"""What Legato needs of a database. Everything above this is written once, for Redis and SQLite alike."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol


class Put(NamedTuple):
    """A value to store, or None to remove it."""

    value: bytes | None
    ttl_s: float | None = None
    # Whether `erase` removes it.
    personal: bool = False
    # Stored even if the database is full, and never evicted. Only for small values, such as the mode.
    urgent: bool = False


class Entry(NamedTuple):
    """One item of a log. Its id is opaque."""

    id: str
    item: bytes


class Durability(NamedTuple):
    """What a database may lose, in sentences for the operator."""

    notes: tuple[str, ...] = ()
    # Set if it may evict values that have no expiry, such as profiles.
    unsafe_eviction: str | None = None


class Database(Protocol):
    """Named values in spaces, and short logs. One space changes atomically; on Redis Cluster it is one slot.

    Spaces and names are digests or constants, never a caller's text. Every method raises UnavailableError if the
    database does not answer, and `quick` ones give up after the lookup timeout.
    """

    description: str

    def read(self, space: str, names: Sequence[str], *, quick: bool = False) -> list[bytes | None]: ...

    def read_many(self, spaces: Sequence[str], names: Sequence[str]) -> dict[str, list[bytes | None]]:
        """A quick `read` of each space in one round trip. Empty where that cannot be done, as on Redis Cluster."""

    def write(self, space: str, puts: Mapping[str, Put], expected: Mapping[str, bytes | None]) -> bool:
        """Applies all of `puts` if every expected value is unchanged. Otherwise applies none, and returns False."""

    def erase(self, space: str) -> None:
        """Removes the personal values of a space."""

    def scan(self, prefix: str) -> Iterator[bytes]:
        """The values of all spaces whose names start with `prefix`, in constant memory."""

    def append(self, log: str, item: bytes, *, keep: int, ttl_s: float) -> None:
        """The log keeps its last `keep` items, until nothing has been added for `ttl_s`."""

    def tail(self, log: str, count: int, *, since: str | None = None, quick: bool = False) -> list[Entry]:
        """Up to `count` entries, the newest first, back to and including the one with the id `since`."""

    def sweep(self) -> None:
        """Frees some of what has expired. It is called every few seconds."""

    def snapshot(self) -> None:
        """Starts saving to disk now, if the database would otherwise leave its latest writes to a later snapshot."""

    def durability(self) -> Durability: ...

    def close(self) -> None: ...
