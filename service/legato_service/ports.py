"""Addresses to listen on."""

import errno
import socket
from typing import Any

import grpc

from legato.errors import UnavailableError


def address_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host and "[" not in host else f"{host}:{port}"


def resolve(host: str, port: int) -> list[tuple[socket.AddressFamily, Any]]:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise _cannot_listen(host, port) from None
    return [(family, address) for family, *_, address in found]


def vacant_port(host: str, port: int) -> int:
    """The port, or a free one for 0. Workers share theirs, so their own bind would not notice another server."""
    for family, address in resolve(host, port):
        try:
            with socket.socket(family) as trial:
                trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                trial.bind(address)
                port = port or trial.getsockname()[1]
        except OSError as error:
            # A name may also have addresses that this machine lacks, which gRPC skips too.
            if error.errno == errno.EADDRINUSE:
                raise _cannot_listen(host, port) from None
    return port


def bind(server: grpc.Server, host: str, port: int, credentials: grpc.ServerCredentials | None = None) -> int:
    address = address_of(host, port)
    try:
        return server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
    except RuntimeError:
        raise _cannot_listen(host, port) from None


def listen(host: str, port: int) -> socket.socket:
    """For the commands that serve HTTP."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except (OSError, OverflowError, TypeError):
        raise _cannot_listen(host, port) from None
    # Asyncio does not set this on a socket made elsewhere, and replies would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _cannot_listen(host: str, port: int) -> UnavailableError:
    return UnavailableError(
        f"cannot listen on {address_of(host, port)}: the port is in use, or the host is not this machine; "
        "try another port or host"
    )
