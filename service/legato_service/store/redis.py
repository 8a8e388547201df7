"""The Database on Redis. Each command touches the keys of one hash tag, as Redis Cluster demands."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, ParamSpec, TypeVar

import redis
from cachetools import FIFOCache
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from legato.errors import InvalidArgumentError, UnavailableError
from legato_service.store.base import Entry, Put

P = ParamSpec("P")
R = TypeVar("R")

# Keys per command in long jobs, so that none holds Redis up for more than about a millisecond.
_BATCH = 500
_PERSONAL = "personal"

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
_ERASE = """
local keys = redis.call('ZRANGE', KEYS[1], 0, ARGV[1] - 1)
if #keys > 0 then
  redis.call('DEL', unpack(keys))
  redis.call('ZREM', KEYS[1], unpack(keys))
end
return #keys
"""
_APPEND = """
redis.call('XADD', KEYS[1], 'MAXLEN', ARGV[2], '*', 'item', ARGV[1])
redis.call('PEXPIRE', KEYS[1], ARGV[3])
"""


def _or_unavailable(method: Callable[P, R]) -> Callable[P, R]:
    @functools.wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(*args, **kwargs)
        except redis.AuthenticationError as error:
            raise UnavailableError("store: Redis refused the user name or password") from error
        except (redis.ConnectionError, redis.TimeoutError) as error:
            raise UnavailableError("store: Redis did not answer") from error
        except redis.RedisError as error:
            raise UnavailableError(f"store: Redis refused the command ({type(error).__name__})") from error

    return call


class RedisDatabase:
    """Connects at first use, so that the service starts while Redis is down."""

    def __init__(self, url: str, *, lookup_timeout_s: float, write_timeout_s: float) -> None:
        self._quick, self._patient = _connect(url, lookup_timeout_s), _connect(url, write_timeout_s)
        where = self._patient.get_connection_kwargs()
        address = where.get("path") or f"{where.get('host', 'localhost')}:{where.get('port', 6379)}"
        self.description = f"Redis at {address}"
        self._write, self._erase, self._append = map(self._patient.register_script, (_WRITE, _ERASE, _APPEND))

    @_or_unavailable
    def read(self, space: str, names: Sequence[str], *, quick: bool = False) -> list[bytes | None]:
        values: Any = (self._quick if quick else self._patient).mget([_key(space, name) for name in names])
        return list(values)

    @_or_unavailable
    def write(self, space: str, puts: Mapping[str, Put], expected: Mapping[str, bytes | None]) -> bool:
        arguments: list[bytes | int] = [len(expected), *(value or b"" for value in expected.values())]
        for put in puts.values():
            arguments += put.value or b"", _milliseconds(put.ttl_s or 0), int(put.personal)
        return bool(self._write([_key(space, name) for name in (_PERSONAL, *expected, *puts)], arguments))

    @_or_unavailable
    def erase(self, space: str) -> None:
        while self._erase([_key(space, _PERSONAL)], [_BATCH]) == _BATCH:
            pass

    def scan(self, prefix: str) -> Iterator[bytes]:
        keys = self._patient.scan_iter(match=_key("*", prefix + "*"), count=_BATCH)
        # When Redis shrinks its table during a scan, it repeats keys from just behind the cursor.
        recent: FIFOCache[bytes, None] = FIFOCache(20 * _BATCH)
        while (values := self._next_values(keys, recent)) is not None:
            yield from filter(None, values)

    @_or_unavailable
    def _next_values(self, keys: Iterator[bytes], recent: FIFOCache[bytes, None]) -> list[bytes | None] | None:
        batch = list(islice(keys, _BATCH))
        pipeline = self._patient.pipeline(transaction=False)
        for key in batch:
            if key not in recent:
                recent[key] = None
                pipeline.get(key)
        return pipeline.execute() if batch else None

    @_or_unavailable
    def append(self, log: str, item: bytes, *, keep: int, ttl_s: float) -> None:
        self._append([_key(log, "log")], [item, keep, _milliseconds(ttl_s)])

    @_or_unavailable
    def tail(self, log: str, count: int, *, since: str | None = None, quick: bool = False) -> list[Entry]:
        entries: Any = (self._quick if quick else self._patient).xrevrange(_key(log, "log"), "+", since or "-", count)
        return [Entry(entry_id.decode(), fields[b"item"]) for entry_id, fields in entries]

    def sweep(self) -> None:
        """Redis expires keys itself."""

    def close(self) -> None:
        self._quick.close()
        self._patient.close()


def _connect(url: str, timeout_s: float) -> redis.Redis:
    # By default redis-py retries ten times, which turns a 50 ms timeout into seconds. RESP2 with no driver
    # information needs no greeting, each reply of which could take a whole timeout.
    ours = {
        "socket_timeout": timeout_s,
        "socket_connect_timeout": timeout_s,
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
        "driver_info": None,
        "decode_responses": False,
        # The server's threads are the limit.
        "max_connections": 2**31,
    }
    try:
        pool = redis.ConnectionPool(**{**parse_url(url), **ours})  # type: ignore[no-untyped-call]
        pool.connection_class(**pool.connection_kwargs)
    except (ValueError, TypeError, redis.RedisError):
        # The library's message can quote the password.
        raise InvalidArgumentError(
            "redis_url: must look like redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], rediss://... or unix:///PATH, "
            "with any / ? # or @ in the password percent-encoded, and only options that redis-py knows"
        ) from None
    return redis.Redis.from_pool(pool)


def _key(space: str, name: str) -> str:
    return f"legato:{{{space}}}:{name}"


def _milliseconds(seconds: float) -> int:
    return math.ceil(seconds * 1000)
