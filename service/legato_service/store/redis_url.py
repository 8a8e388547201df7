"""Reads a Redis URL. Its scheme chooses the topology and TLS; no error quotes it, since it may hold a password."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import redis
from redis.connection import parse_url

from legato.errors import InvalidArgumentError

_SCHEME = re.compile(r"(rediss?|unix(?=:))(?:\+(sentinel|cluster))?:(//.*)", re.IGNORECASE)
_DEFAULT_PORTS = {"standalone": 6379, "cluster": 6379, "sentinel": 26379}
_PATHS = {
    "standalone": r"/?(?P<db>\d*)",
    "cluster": r"/?0?",
    "sentinel": r"/(?P<name>[^/@]+)(?:/(?P<db>\d*))?",
}


class Address(NamedTuple):
    """A host and port, or with no port the path of a Unix socket."""

    host: str
    port: int | None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return self.host if self.port is None else f"{host}:{self.port}"


@dataclass(frozen=True)
class RedisUrl:
    topology: str
    addresses: tuple[Address, ...]
    # What the Sentinels call the primary.
    name: str
    # For redis-py's connections.
    options: dict[str, Any] = field(repr=False)
    sentinel_credentials: dict[str, str] = field(repr=False)


def read_url(url: str, password: str | None = None) -> RedisUrl:
    """`password` is used where the URL holds none."""
    try:
        # A Secret made with `echo` ends in a newline.
        return _read(url.strip(), password and password.rstrip("\r\n"))
    except (ValueError, TypeError, redis.RedisError):
        raise InvalidArgumentError(
            "redis_url: must look like redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], "
            "redis+sentinel://HOST[:PORT],.../NAME[/DB], redis+cluster://HOST[:PORT],... or unix:///PATH, "
            "with rediss for TLS, any / ? # or @ in the password percent-encoded, and only options that redis-py knows"
        ) from None


def _read(url: str, password: str | None) -> RedisUrl:
    scheme, topology, rest = _match(_SCHEME, url).groups("standalone")
    scheme, topology = scheme.lower(), topology.lower()
    if scheme == "unix":
        options = parse_url(f"unix:{rest}")  # type: ignore[no-untyped-call]
        addresses, parts = [Address(_match(".+", options.pop("path", ""))[0], None)], {}
    else:
        # An @ or # further on means that an unescaped password was cut in two, and would be shown as a host.
        credentials, hosts, path, query = _match(r"//([^/?#]*@)?([^/?#@]+)([^?#@]*)(\?[^#@]*)?", rest).groups("")
        options = parse_url(f"{scheme}://{credentials}{query}")  # type: ignore[no-untyped-call]
        addresses = [_address(host, _DEFAULT_PORTS[topology]) for host in hosts.split(",")]
        parts = _match(_PATHS[topology], path).groupdict("")
    if parts.get("db"):
        options.setdefault("db", int(parts["db"]))
    if password:
        options.setdefault("password", password)
    if (topology == "standalone" and len(addresses) > 1) or (topology == "cluster" and options.get("db")):
        raise ValueError
    for_sentinels = {
        name: options.pop(f"sentinel_{name}")
        for name in ("username", "password")
        if topology == "sentinel" and f"sentinel_{name}" in options
    }
    # Making a connection checks the options, and opens nothing.
    pool = redis.ConnectionPool(**options)
    pool.connection_class(**pool.connection_kwargs)
    return RedisUrl(topology, tuple(addresses), unquote(parts.get("name", "")), options, for_sentinels)


def _address(text: str, default_port: int) -> Address:
    parts = urlsplit(f"//{text.strip()}")
    if not parts.hostname:
        raise ValueError
    # Sockets do this at each connection, and raise no OSError for a name such as "a..b".
    parts.hostname.encode("idna")
    return Address(parts.hostname, parts.port or default_port)


def _match(pattern: str | re.Pattern[str], text: str) -> re.Match[str]:
    if (match := re.fullmatch(pattern, text)) is None:
        raise ValueError
    return match
