"""Connections to one Redis process, and what its errors mean to a caller."""

import re
import ssl
from collections.abc import Mapping
from typing import Any

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.exceptions import AskError, BusyLoadingError, ClusterDownError, ReadOnlyError, TryAgainError
from redis.retry import Retry

from legato.errors import UnavailableError
from legato_service.store.redis_url import Address

# The first match is used. The library's own messages are never shown: they can quote a command, AUTH included.
_CAUSES: tuple[tuple[type[Exception] | tuple[type[Exception], ...], str], ...] = (
    (redis.AuthenticationError, "refused the user name or password"),
    (BusyLoadingError, "is loading its data"),
    ((redis.ConnectionError, redis.TimeoutError), "did not answer"),
    (ReadOnlyError, "is a replica, and takes no writes"),
    (redis.OutOfMemoryError, "is out of memory: raise its maxmemory, or shorten the retention"),
    (ClusterDownError, "Cluster is down"),
    (TryAgainError, "Cluster is moving these keys"),
    (AskError, "is part of a cluster, so the URL must start with redis+cluster:// or rediss+cluster://"),
)

_DENIED = re.compile(r"(?:unknown command|no permissions to run the) [`']([\w|]+)['`]")


class Node:
    """Connects at first use. `quick` gives up after the lookup timeout, and `slow` after the write timeout."""

    def __init__(self, address: Address, options: Mapping[str, Any], timeouts_s: tuple[float, float]) -> None:
        self.address = address
        where = {"path": address.host} if address.port is None else address._asdict()
        self.quick, self.slow = (_client({**options, **where}, timeout_s) for timeout_s in timeouts_s)
        self._idle: dict[bool, list[Any]] = {True: [], False: []}

    def look_up(self, command: tuple[Any, ...], quick: bool) -> Any:
        """Runs a command that only reads, and so is safe to repeat. redis-py's pool would double its cost."""
        client: Any = self.quick if quick else self.slow
        try:
            connection = self._idle[quick].pop()
        except IndexError:
            connection = client.connection_pool.make_connection()
        try:
            try:
                connection.send_command(*command)
                return client.parse_response(connection, command[0])
            except redis.ConnectionError:
                # Redis may have closed it while it was idle. It has been reset, and now connects afresh.
                connection.send_command(*command)
                return client.parse_response(connection, command[0])
        finally:
            self._idle[quick].append(connection)

    def close(self) -> None:
        """Commands under way finish, and their connections go with the node."""
        for client in (self.quick, self.slow):
            client.connection_pool.disconnect(inuse_connections=False)
        closing, self._idle = self._idle, {True: [], False: []}
        for idle in closing.values():
            while idle:
                idle.pop().disconnect()


class _Packer:
    """redis-py's own first converts each argument in Python, which takes a seventh of a `RecordAnswer`."""

    def pack(self, name: str, *arguments: Any) -> list[bytes]:
        command: Any = (*name.split(), *arguments)
        return [hiredis.pack_command(command)]


def _client(options: Mapping[str, Any], timeout_s: float) -> redis.Redis:
    # By default redis-py retries ten times, which turns a 50 ms timeout into seconds. RESP2 with no driver
    # information needs no greeting, each reply of which could take a whole timeout.
    ours = {
        "socket_timeout": timeout_s,
        "socket_connect_timeout": timeout_s,
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
        "driver_info": None,
        "decode_responses": False,
        "command_packer": _Packer(),
        # The server's threads are the limit.
        "max_connections": 2**31,
    }
    if options.get("connection_class") is redis.SSLConnection and not options.get("password"):
        ours["redis_connect_func"] = _ping_first
    return redis.Redis.from_pool(redis.ConnectionPool(**{**options, **ours}))


def _ping_first(connection: Any) -> None:
    """Until a first reply is read, redis-py takes TLS 1.3's session tickets for stray data, and hangs up."""
    connection.on_connect()
    connection.send_command("PING")
    connection.read_response()


def denied_command(error: Exception) -> str | None:
    """The name of the command, if the error says that an ACL forbids it or that it has been removed."""
    match = _DENIED.search(str(error))
    return match[1].upper().replace("|", " ") if match else None


def unavailable(error: redis.RedisError, who: str = "Redis") -> UnavailableError:
    tls = error.__context__
    if isinstance(tls, ssl.SSLError) and not isinstance(tls, ssl.SSLEOFError):
        return UnavailableError(f"store: TLS with {who} failed ({getattr(tls, 'verify_message', tls.reason)})")
    if isinstance(tls, FileNotFoundError):
        return UnavailableError(f"store: {who} did not answer: a socket or TLS file that its URL names is missing")
    if command := denied_command(error):
        return UnavailableError(f"store: {who} does not allow the command {command}, which Legato needs")
    causes = (cause for kind, cause in _CAUSES if isinstance(error, kind))
    return UnavailableError(f"store: {who} {next(causes, f'refused the command ({type(error).__name__})')}")
