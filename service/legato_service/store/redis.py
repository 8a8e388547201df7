"""The Database on Redis. Each command touches the keys of one hash tag, as Redis Cluster demands.

Under a `volatile-*` policy Redis may evict any key that has a TTL. So a space's indexes and urgent values have none,
and `sweep` expires them instead.
"""

import functools
import math
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress, islice
from typing import Any, ParamSpec, TypeVar

import redis
from cachetools import FIFOCache
from redis.exceptions import AskError, TryAgainError

from legato_service.settings import Settings
from legato_service.store.base import Durability, Entry, Put
from legato_service.store.redis_cluster import Cluster
from legato_service.store.redis_durability import durability_of, start_snapshot
from legato_service.store.redis_node import unavailable
from legato_service.store.redis_sentinel import Sentinel
from legato_service.store.redis_topology import Standalone, Topology, send_together
from legato_service.store.redis_url import read_url

P = ParamSpec("P")
R = TypeVar("R")

# Keys per command in long jobs, so that none holds Redis up for more than about a millisecond.
_BATCH = 500
# At a sweep every ten seconds, a worker covers 40 million keys a day.
_BATCHES_PER_SWEEP = 10
# Sorted sets of a space's keys by expiry: those that `erase` removes, and the urgent ones that `sweep` must expire.
_PERSONAL, _EXPIRING = "personal", "expiring"
# The personal keys that expire. An anonymous answer or conversation is named after its own space.
_USER_KEY = re.compile(
    r"legato:\{(\w+)\}:(?:history|sensitivity|experiment:.+|(?:rated|unrated|conversation):(?!\1)\w+)"
)
_TOPOLOGIES: dict[str, Callable[..., Topology]] = {"standalone": Standalone, "sentinel": Sentinel, "cluster": Cluster}

# KEYS: the space's two indexes, the expected keys, the keys to put.
# ARGV: the number of expected keys, their values, then value, ttl_ms, personal and urgent for each put. '' is no value.
_WRITE = """
local expected = tonumber(ARGV[1])
for i = 1, expected do
  if (redis.call('GET', KEYS[i + 2]) or '') ~= ARGV[i + 1] then return 0 end
end
local time = redis.call('TIME')
local now, at = time[1] * 1000 + math.floor(time[2] / 1000), expected + 2
for i = expected + 3, #KEYS do
  local key, value, ttl = KEYS[i], ARGV[at], tonumber(ARGV[at + 1])
  local personal, urgent = ARGV[at + 2] == '1', ARGV[at + 3] == '1'
  if value == '' then redis.call('DEL', key)
  elseif ttl > 0 and not urgent then redis.call('SET', key, value, 'PXAT', now + ttl)
  else redis.call('SET', key, value) end
  if urgent and ttl > 0 then redis.call('ZADD', KEYS[2], now + ttl, key) end
  if personal and value == '' then redis.call('ZREM', KEYS[1], key)
  elseif personal then
    redis.call('ZADD', KEYS[1], ttl > 0 and now + ttl or 'inf', key)
    redis.call('PERSIST', KEYS[1])
  end
  at = at + 4
end
return 1
"""
# A full Redis lets a script finish if its first write needs no memory. This one changes nothing.
_URGENT_WRITE = "redis.call('ZREM', KEYS[1], '')" + _WRITE
# Deletes up to ARGV[1] of the keys in an index: any, or with ARGV[2] only the expired. Returns how many.
_DELETE_INDEXED = """
local latest = ARGV[2] and redis.call('TIME')[1] * 1000 or 'inf'
local keys = redis.call('ZRANGEBYSCORE', KEYS[1], 0, latest, 'LIMIT', 0, ARGV[1])
if #keys > 0 then
  redis.call('DEL', unpack(keys))
  redis.call('ZREM', KEYS[1], unpack(keys))
end
return #keys
"""
_REINDEX = """
local ttl = redis.call('PTTL', KEYS[2])
if ttl > 0 then redis.call('ZADD', KEYS[1], 'NX', (redis.call('TIME')[1] + 1) * 1000 + ttl, KEYS[2]) end
"""
# PERSIST gets this past a full Redis, where caches must still hear of an erasure. A log's length is capped.
_APPEND = """
redis.call('PERSIST', KEYS[1])
redis.call('XADD', KEYS[1], 'MAXLEN', ARGV[2], '*', 'item', ARGV[1])
redis.call('PEXPIRE', KEYS[1], ARGV[3])
"""


def _or_unavailable(method: Callable[P, R]) -> Callable[P, R]:
    @functools.wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(*args, **kwargs)
        except redis.RedisError as error:
            raise unavailable(error) from None

    return call


class RedisDatabase:
    """Opens without waiting for Redis, so that the service starts while it is down."""

    def __init__(self, url: str, settings: Settings) -> None:
        where = read_url(url, settings.redis_password)
        self._topology = _TOPOLOGIES[where.topology](where, (settings.lookup_timeout_s, settings.write_timeout_s))
        self.description = self._topology.description
        self._sweeping: Iterator[None] = iter(())
        self._snapshot_due = False

    @_or_unavailable
    def read(self, space: str, names: Sequence[str], *, quick: bool = False) -> list[bytes | None]:
        keys = [_key(space, name) for name in names]
        return list(self._topology.execute(keys[0], "MGET", *keys, quick=quick)) if keys else []

    @_or_unavailable
    def read_many(self, spaces: Sequence[str], names: Sequence[str]) -> dict[str, list[bytes | None]]:
        if isinstance(self._topology, Cluster):
            return {}
        keys, each = [_key(space, name) for space in spaces for name in names], len(names)
        values = self._topology.execute(keys[0], "MGET", *keys, quick=True)
        return {space: values[index * each : (index + 1) * each] for index, space in enumerate(spaces)}

    def write(self, space: str, puts: Mapping[str, Put], expected: Mapping[str, bytes | None]) -> bool:
        arguments: list[bytes | int] = [len(expected), *(value or b"" for value in expected.values())]
        for put in puts.values():
            arguments += put.value or b"", _milliseconds(put.ttl_s or 0), int(put.personal), int(put.urgent)
        script = _URGENT_WRITE if any(put.urgent for put in puts.values()) else _WRITE
        keys = [_key(space, name) for name in (_PERSONAL, _EXPIRING, *expected, *puts)]
        return bool(self._run(script, keys, arguments))

    def erase(self, space: str) -> None:
        self._delete_indexed(_key(space, _PERSONAL))

    def scan(self, prefix: str) -> Iterator[bytes]:
        # When Redis shrinks its table during a scan, it repeats keys from just behind the cursor.
        recent: FIFOCache[str, None] = FIFOCache(20 * _BATCH)
        for primary, keys in self._key_batches(prefix):
            new = dict.fromkeys(key for key in keys if key not in recent)
            recent.update(new)
            yield from filter(None, _each(primary, (("GET", key) for key in new)))

    def append(self, log: str, item: bytes, *, keep: int, ttl_s: float) -> None:
        self._run(_APPEND, [_key(log, "log")], [item, keep, _milliseconds(ttl_s)])

    @_or_unavailable
    def tail(self, log: str, count: int, *, since: str | None = None, quick: bool = False) -> list[Entry]:
        key = _key(log, "log")
        entries = self._topology.execute(key, "XREVRANGE", key, "+", since or "-", "COUNT", count, quick=quick)
        return [Entry(entry_id.decode(), fields[b"item"]) for entry_id, fields in entries]

    def sweep(self) -> None:
        """Carries on where the last sweep stopped."""
        if self._snapshot_due:
            self.snapshot()
        if not list(islice(self._sweeping, _BATCHES_PER_SWEEP)):
            self._sweeping = self._sweep_keys()
            list(islice(self._sweeping, _BATCHES_PER_SWEEP))

    @_or_unavailable
    def snapshot(self) -> None:
        self._snapshot_due = True
        started = [start_snapshot(primary) for primary in self._topology.primaries()]
        self._snapshot_due = not all(started)

    @_or_unavailable
    def durability(self) -> Durability:
        return durability_of(self._topology.primaries())

    def close(self) -> None:
        self._topology.close()

    def _key_batches(self, prefix: str = "") -> Iterator[tuple[redis.Redis, list[str]]]:
        """The keys of all spaces whose names start with `prefix`, and the primary that holds each batch."""
        for primary in self._topology.primaries():
            cursor = None
            while cursor != 0:
                command = "SCAN", cursor or 0, "MATCH", _key("*", prefix + "*"), "COUNT", _BATCH
                [(cursor, keys)] = _each(primary, [command])
                yield primary, [key.decode(errors="replace") for key in keys]

    def _sweep_keys(self) -> Iterator[None]:
        """One pass over all keys, which yields after each batch."""
        for primary, keys in self._key_batches():
            indexes = [key for key in keys if key.endswith((_PERSONAL, _EXPIRING))]
            expired = _each(primary, (("ZCOUNT", index, 0, time.time() * 1000) for index in indexes))
            for index in compress(indexes, expired):
                self._delete_indexed(index, b"expired")
            self._repair_indexes(primary, keys)
            yield

    def _repair_indexes(self, primary: redis.Redis, keys: Sequence[str]) -> None:
        """Legato 0.1 gives each index a TTL, so Redis may have evicted it and kept the keys that it listed."""
        _each(primary, (("PERSIST", key) for key in keys if key.endswith(_PERSONAL)))
        pairs = [(_key(match[1], _PERSONAL), match[0]) for match in map(_USER_KEY.fullmatch, keys) if match]
        for pair, score in zip(pairs, _each(primary, (("ZSCORE", *pair) for pair in pairs)), strict=True):
            if score is None:
                self._run(_REINDEX, pair, [])

    def _delete_indexed(self, index: str, *only: bytes) -> None:
        while self._run(_DELETE_INDEXED, [index], [_BATCH, *only]) == _BATCH:
            pass

    @_or_unavailable
    def _run(self, script: str, keys: Sequence[str], arguments: Sequence[bytes | int]) -> Any:
        # Sent whole, at under a kilobyte, because a restarted or promoted Redis knows no script by its digest.
        return self._topology.execute(keys[0], "EVAL", script, len(keys), *keys, *arguments)


@_or_unavailable
def _each(node: redis.Redis, commands: Iterable[tuple[Any, ...]]) -> list[Any]:
    try:
        return send_together(node, list(commands))
    except AskError:
        # The key was on this node when it was listed.
        raise TryAgainError("moved") from None


def _key(space: str, name: str) -> str:
    return f"legato:{{{space}}}:{name}"


def _milliseconds(seconds: float) -> int:
    return math.ceil(seconds * 1000)
