"""One process's link to the service, under both clients.

The async client uses the same threaded channel as the sync one. So it belongs to no event loop, and a record that is
on its way outlives the loop that sent it.
"""

import atexit
import contextvars
import os
import threading
import time
import weakref
from collections.abc import Callable
from concurrent import futures
from functools import partial
from typing import Any, TypeVar

import grpc
from opentelemetry import propagate
from opentelemetry.context import Context

from legato.errors import InvalidArgumentError, LegatoError
from legato.transport import wire
from legato.transport.calls import Call
from legato.transport.channel import Tls, error_of, open_channel
from legato.transport.exemptions import Exemptions
from legato.transport.turns import Turns
from legato.v1 import qoe_service_pb2
from legato.v1.qoe_service_pb2_grpc import QoeServiceStub
from legato.values import ranges

R = TypeVar("R")
Token = str | Callable[[], str] | None


class Connection:
    def __init__(self, target: str, timeout_s: float, token: Token, tls: Tls | None) -> None:
        ranges.TIMEOUT_S.check("timeout_s", timeout_s)
        if not target or target.startswith(("http://", "https://")):
            raise InvalidArgumentError("target: must be HOST:PORT or dns:///HOST:PORT, with no http:// or https://")
        self.exemptions = Exemptions()
        self._target, self._timeout_s, self._token, self._tls = target, timeout_s, token, tls
        self._closed = False
        self._start_afresh()
        _connections.add(self)

    def call(self, call: Call[R]) -> R:
        rpc, message = self._prepare(call)
        metadata = self._metadata()
        return self._finish(call, lambda: rpc(message, timeout=call.timeout_s or self._timeout_s, metadata=metadata))

    def submit(self, call: Call[R], trace: Context | None = None) -> futures.Future[R]:
        """Starts a call and returns at once. Any failure is the future's, whose callbacks run in gRPC's thread."""
        future: futures.Future[R] = running_future()
        self._start(call, trace, future, time.monotonic())
        return future

    def submit_in_turn(self, call: Call[R], trace: Context) -> futures.Future[R]:
        """`submit`, for calls that may come in thousands. The timeout runs from now."""
        future: futures.Future[R] = running_future()
        # The function that gives the token may read the caller's context variables.
        start = partial(contextvars.copy_context().run, self._start, call, trace, future, time.monotonic())
        self._turns.add(future, start)
        return future

    def flush_later(self, future: futures.Future[Any]) -> None:
        """Makes `close`, and the interpreter's exit, wait for this future."""
        self._unflushed.add(future)
        future.add_done_callback(self._unflushed.discard)

    def flush(self) -> None:
        futures.wait(self._unflushed.copy(), self._timeout_s)

    def close(self) -> None:
        self.flush()
        with self._lock:
            self._closed = True
        if self._channel is not None:
            self._channel.close()

    def _start_afresh(self) -> None:
        self._lock = threading.RLock()
        self._channel: grpc.Channel | None = None
        self._unflushed: set[futures.Future[Any]] = set()
        self._turns = Turns()

    def _start(self, call: Call[R], trace: Context | None, future: futures.Future[R], asked_s: float) -> None:
        def settle(sent: grpc.Future) -> None:  # type: ignore[type-arg]
            try:
                future.set_result(self._finish(call, sent.result))
            except Exception as error:
                future.set_exception(error)

        try:
            rpc, message = self._prepare(call)
            left_s = asked_s + (call.timeout_s or self._timeout_s) - time.monotonic()
            rpc.future(message, timeout=left_s, metadata=self._metadata(trace)).add_done_callback(settle)
        except Exception as error:
            future.set_exception(error)

    def _prepare(self, call: Call[Any]) -> tuple[Any, Any]:
        # Opened at first use, so that a client made before a server forks its workers is safe in each of them.
        with self._lock:
            if self._closed:
                raise LegatoError("the client is closed")
            if self._channel is None:
                self._channel = open_channel(self._target, self._tls)
                self._stub = QoeServiceStub(self._channel)
        message = wire.encode(call.request, getattr(qoe_service_pb2, f"{call.method}Request"))
        return getattr(self._stub, call.method), message

    def _metadata(self, trace: Context | None = None) -> list[tuple[str, str]]:
        headers: dict[str, str] = {}
        propagate.inject(headers, trace)
        token = self._token() if callable(self._token) else self._token
        if token:
            # A token read from a file ends in a newline. gRPC's own complaint about a bad one would quote it.
            token = token.strip()
            if not (token.isascii() and token.isprintable()):
                raise InvalidArgumentError("token: must be printable ASCII on one line")
            headers["authorization"] = f"Bearer {token}"
        return [(name.lower(), value) for name, value in headers.items()]

    def _finish(self, call: Call[R], response: Callable[[], object]) -> R:
        try:
            result = call.read(response())
        except grpc.RpcError as failure:
            raise error_of(failure, self._target) from None
        self.exemptions.learn(call, result)
        return result


def running_future() -> futures.Future[Any]:
    """One that cannot be cancelled."""
    future: futures.Future[Any] = futures.Future()
    future.set_running_or_notify_cancel()
    return future


_connections: weakref.WeakSet[Connection] = weakref.WeakSet()


@atexit.register
def _flush_all() -> None:
    for connection in list(_connections):
        connection.flush()


def _leave_channels_to_parent() -> None:
    for connection in _connections:
        connection._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_channels_to_parent)
