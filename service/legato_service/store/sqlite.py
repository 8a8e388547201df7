"""The Database in one SQLite file, which any number of threads and processes may share."""

import math
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from legato.errors import InvalidArgumentError, UnavailableError
from legato_service.store.base import Durability, Entry, Put

_BATCH = 500
_OPEN_TIMEOUT_S = 10.0
_RETRY_AFTER_S = 0.01
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS items (
    space TEXT, name TEXT, value BLOB, expires_unix_s REAL, personal INTEGER, PRIMARY KEY (space, name));
CREATE INDEX IF NOT EXISTS items_by_name ON items (name, space);
CREATE INDEX IF NOT EXISTS items_by_expiry ON items (expires_unix_s);
CREATE TABLE IF NOT EXISTS logs (log TEXT PRIMARY KEY, length INTEGER, expires_unix_s REAL);
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, log TEXT REFERENCES logs ON DELETE CASCADE, item BLOB);
CREATE INDEX IF NOT EXISTS entries_by_log ON entries (log, id);
"""


class SqliteDatabase:
    """Reads never wait for writes, so `quick` has nothing to shorten."""

    def __init__(self, path: Path, *, write_timeout_s: float) -> None:
        self.description = f"SQLite at {path}"
        self._path, self._timeout_s = path, write_timeout_s
        self._idle: list[sqlite3.Connection] = []
        # SQLite's own waiting is a sleep and a retry, under which a thread can starve.
        self._writer = threading.Lock()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            # SQLite gives its side files the mode of this one.
            path.touch(mode=0o600)
        self._create()

    def _create(self) -> None:
        deadline = time.monotonic() + _OPEN_TIMEOUT_S
        while True:
            try:
                with closing(self._connect()) as connection:
                    connection.executescript(_SCHEMA)
                return
            except sqlite3.Error as error:
                # SQLite does not wait for a process that is turning the same new file to WAL.
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise InvalidArgumentError(f"{self._path}: is not a usable store: {error}") from None
                time.sleep(_RETRY_AFTER_S)

    def read(self, space: str, names: Sequence[str], *, quick: bool = False) -> list[bytes | None]:
        with self._connection() as connection:
            return _read(connection, space, names)

    def read_many(self, spaces: Sequence[str], names: Sequence[str]) -> dict[str, list[bytes | None]]:
        with self._connection() as connection:
            return {space: _read(connection, space, names) for space in spaces}

    def write(self, space: str, puts: Mapping[str, Put], expected: Mapping[str, bytes | None]) -> bool:
        with self._connection(writing=True) as connection:
            if _read(connection, space, list(expected)) != list(expected.values()):
                return False
            for name, put in puts.items():
                if put.value is None:
                    connection.execute("DELETE FROM items WHERE space = ? AND name = ?", (space, name))
                else:
                    row = (space, name, put.value, time.time() + (put.ttl_s or math.inf), put.personal)
                    connection.execute("REPLACE INTO items VALUES (?, ?, ?, ?, ?)", row)
            return True

    def erase(self, space: str) -> None:
        self._delete_items("space = ? AND personal", space)
        # Half the timeout, so that a client's retries end in this error and not at their deadline.
        deadline = time.monotonic() + self._timeout_s / 2
        while not self._empty_wal():
            if time.monotonic() > deadline:
                raise UnavailableError(
                    "store: the user is erased, but their data stays in SQLite's -wal file until another program "
                    "stops reading the store; try again"
                )
            time.sleep(_RETRY_AFTER_S)

    def scan(self, prefix: str) -> Iterator[bytes]:
        query = """SELECT name, space, value FROM items INDEXED BY items_by_name
            WHERE (name, space) > (?, ?) AND name < ? AND expires_unix_s > ? ORDER BY name, space LIMIT ?"""
        after = (prefix, "")
        while True:
            with self._connection() as connection:
                rows = connection.execute(query, (*after, prefix + "\x7f", time.time(), _BATCH)).fetchall()
            if not rows:
                return
            yield from (value for _, _, value in rows)
            after = rows[-1][:2]

    def append(self, log: str, item: bytes, *, keep: int, ttl_s: float) -> None:
        with self._connection(writing=True) as connection:
            connection.execute("DELETE FROM logs WHERE log = ? AND expires_unix_s <= ?", (log, time.time()))
            [(length,)] = connection.execute(
                """INSERT INTO logs VALUES (?, 1, ?) ON CONFLICT DO UPDATE
                SET length = length + 1, expires_unix_s = excluded.expires_unix_s RETURNING length""",
                (log, time.time() + ttl_s),
            )
            connection.execute("INSERT INTO entries (log, item) VALUES (?, ?)", (log, item))
            if length > keep:
                oldest = "SELECT id FROM entries WHERE log = ? ORDER BY id LIMIT ?"
                connection.execute(f"DELETE FROM entries WHERE id IN ({oldest})", (log, length - keep))
                connection.execute("UPDATE logs SET length = ? WHERE log = ?", (keep, log))

    def tail(self, log: str, count: int, *, since: str | None = None, quick: bool = False) -> list[Entry]:
        query = """SELECT id, item FROM entries JOIN logs USING (log)
            WHERE log = ? AND id >= ? AND expires_unix_s > ? ORDER BY id DESC LIMIT ?"""
        with self._connection() as connection:
            rows = connection.execute(query, (log, int(since or 0), time.time(), count))
            return [Entry(str(entry_id), item) for entry_id, item in rows]

    def sweep(self) -> None:
        self._delete_items("expires_unix_s <= ?", time.time())
        with self._connection(writing=True) as connection:
            connection.execute("DELETE FROM logs WHERE expires_unix_s <= ?", (time.time(),))
        # Completes any erasure that an open read transaction held up.
        self._empty_wal()

    def snapshot(self) -> None:
        """Every write is on disk already."""

    def durability(self) -> Durability:
        return Durability()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _empty_wal(self) -> bool:
        """Removes old copies of pages from the write-ahead log. False if an open read still needs them."""
        with self._writer, self._connection() as connection:
            # A checkpoint blocks all writes while it waits for open reads, so it must not wait.
            connection.execute("PRAGMA busy_timeout = 0")
            try:
                [(busy, _, _)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                connection.execute(f"PRAGMA busy_timeout = {round(1000 * self._timeout_s)}")
        return not busy

    def _delete_items(self, condition: str, argument: str | float) -> None:
        """In batches, so that other writers get their turns."""
        query = f"DELETE FROM items WHERE rowid IN (SELECT rowid FROM items WHERE {condition} LIMIT {_BATCH})"
        deleted = _BATCH
        while deleted == _BATCH:
            with self._connection(writing=True) as connection:
                deleted = connection.execute(query, (argument,)).rowcount

    @contextmanager
    def _connection(self, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                with self._writer if writing else nullcontext(), connection:
                    if writing:
                        connection.execute("BEGIN IMMEDIATE")
                    yield connection
            finally:
                self._idle.append(connection)
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorname", "closed")
            cause = "is full: free some disk space, or shorten the retention" if code == "SQLITE_FULL" else "failed"
            raise UnavailableError(f"store: SQLite {cause} ({code})") from error

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, self._timeout_s, isolation_level=None, check_same_thread=False)
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL;")
        return connection


def _read(connection: sqlite3.Connection, space: str, names: Sequence[str]) -> list[bytes | None]:
    marks = ", ".join("?" * len(names))
    query = f"SELECT name, value FROM items WHERE space = ? AND name IN ({marks}) AND expires_unix_s > ?"
    found = dict(connection.execute(query, (space, *names, time.time())))
    return [found.get(name) for name in names]
