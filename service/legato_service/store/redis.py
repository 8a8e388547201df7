"""The Database on Redis. Each command touches the keys of one hash tag, as Redis Cluster demands."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, ParamSpec, TypeVar

import redis
from cachetools import FIFOCache
from redis.exceptions import AskError, TryAgainError

from legato_service.store.base import Entry, Put
from legato_service.store.redis_cluster import Cluster
from legato_service.store.redis_node import unavailable
from legato_service.store.redis_sentinel import Sentinel
from legato_service.store.redis_topology import Standalone, Topology
from legato_service.store.redis_url import read_url

P = ParamSpec("P")
R = TypeVar("R")

# Keys per command in long jobs, so that none holds Redis up for more than about a millisecond.
_BATCH = 500
_PERSONAL = "personal"
_TOPOLOGIES: dict[str, Callable[..., Topology]] = {"standalone": Standalone, "sentinel": Sentinel, "cluster": Cluster}

# KEYS: the space's index of personal keys (scored by expiry), the expected keys, the keys to put.
# ARGV: the number of expected keys, their values, then value, ttl_ms and personal for each put. '' is no value.
_WRITE = """
local index, expected = KEYS[1], tonumber(ARGV[1])
for i = 2, expected + 1 do
  if (redis.call('GET', KEYS[i]) or '') ~= ARGV[i] then return 0 end
end
local time = redis.call('TIME')
local now, at, indexed = time[1] * 1000 + math.floor(time[2] / 1000), expected + 2, false
for i = expected + 2, #KEYS do
  local key, value, ttl, personal = KEYS[i], ARGV[at], tonumber(ARGV[at + 1]), ARGV[at + 2] == '1'
  if value == '' then redis.call('DEL', key)
  elseif ttl > 0 then redis.call('SET', key, value, 'PXAT', now + ttl)
  else redis.call('SET', key, value) end
  if personal and value == '' then redis.call('ZREM', index, key)
  elseif personal then redis.call('ZADD', index, ttl > 0 and now + ttl or 'inf', key) end
  at, indexed = at + 3, indexed or personal
end
if indexed then
  redis.call('ZREMRANGEBYSCORE', index, '-inf', now - 1)
  local last = redis.call('ZRANGE', index, -1, -1, 'WITHSCORES')[2]
  if last == 'inf' then redis.call('PERSIST', index) elseif last then redis.call('PEXPIREAT', index, last) end
end
return 1
"""
# A full Redis lets a script finish if its first write needs no memory. This one changes nothing.
_URGENT_WRITE = "redis.call('ZREM', KEYS[1], '')" + _WRITE
_ERASE = """
local keys = redis.call('ZRANGE', KEYS[1], 0, ARGV[1] - 1)
if #keys > 0 then
  redis.call('DEL', unpack(keys))
  redis.call('ZREM', KEYS[1], unpack(keys))
end
return #keys
"""
# It too gets past a full Redis, or caches would not hear of an erasure. A log's length is capped.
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

    def __init__(
        self, url: str, *, password: str | None = None, lookup_timeout_s: float, write_timeout_s: float
    ) -> None:
        where = read_url(url, password)
        self._topology = _TOPOLOGIES[where.topology](where, (lookup_timeout_s, write_timeout_s))
        self.description = self._topology.description

    @_or_unavailable
    def read(self, space: str, names: Sequence[str], *, quick: bool = False) -> list[bytes | None]:
        keys = [_key(space, name) for name in names]
        return list(self._topology.execute(keys[0], "MGET", *keys, quick=quick)) if keys else []

    def write(self, space: str, puts: Mapping[str, Put], expected: Mapping[str, bytes | None]) -> bool:
        arguments: list[bytes | int] = [len(expected), *(value or b"" for value in expected.values())]
        for put in puts.values():
            arguments += put.value or b"", _milliseconds(put.ttl_s or 0), int(put.personal)
        script = _URGENT_WRITE if any(put.urgent for put in puts.values()) else _WRITE
        return bool(self._run(script, [_key(space, name) for name in (_PERSONAL, *expected, *puts)], arguments))

    def erase(self, space: str) -> None:
        while self._run(_ERASE, [_key(space, _PERSONAL)], [_BATCH]) == _BATCH:
            pass

    def scan(self, prefix: str) -> Iterator[bytes]:
        for primary in self._topology.primaries():
            keys = primary.scan_iter(match=_key("*", prefix + "*"), count=_BATCH)
            # When Redis shrinks its table during a scan, it repeats keys from just behind the cursor.
            recent: FIFOCache[bytes, None] = FIFOCache(20 * _BATCH)
            while (values := _next_values(primary, keys, recent)) is not None:
                yield from filter(None, values)

    def append(self, log: str, item: bytes, *, keep: int, ttl_s: float) -> None:
        self._run(_APPEND, [_key(log, "log")], [item, keep, _milliseconds(ttl_s)])

    @_or_unavailable
    def tail(self, log: str, count: int, *, since: str | None = None, quick: bool = False) -> list[Entry]:
        key = _key(log, "log")
        entries = self._topology.execute(key, "XREVRANGE", key, "+", since or "-", "COUNT", count, quick=quick)
        return [Entry(entry_id.decode(), fields[b"item"]) for entry_id, fields in entries]

    def sweep(self) -> None:
        """Redis expires keys itself."""

    def close(self) -> None:
        self._topology.close()

    @_or_unavailable
    def _run(self, script: str, keys: Sequence[str], arguments: Sequence[bytes | int]) -> Any:
        # Sent whole, at under a kilobyte, because a restarted or promoted Redis knows no script by its digest.
        return self._topology.execute(keys[0], "EVAL", script, len(keys), *keys, *arguments)


@_or_unavailable
def _next_values(node: redis.Redis, keys: Iterator[bytes], recent: FIFOCache[bytes, None]) -> list[bytes | None] | None:
    batch = list(islice(keys, _BATCH))
    pipeline = node.pipeline(transaction=False)
    for key in batch:
        if key not in recent:
            recent[key] = None
            pipeline.get(key)
    values = pipeline.execute(raise_on_error=False)
    for error in (value for value in values if isinstance(value, Exception)):
        raise TryAgainError("moved") if isinstance(error, AskError) else error
    return values if batch else None


def _key(space: str, name: str) -> str:
    return f"legato:{{{space}}}:{name}"


def _milliseconds(seconds: float) -> int:
    return math.ceil(seconds * 1000)
