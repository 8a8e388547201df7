"""One process's link to the service, under both clients.

The async client uses the same threaded channel as the sync one. So it belongs to no event loop, and a record that is
on its way outlives the loop that sent it.
"""

import atexit
import os
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent import futures
from functools import partial
from typing import Any, TypeVar

import grpc
from opentelemetry import propagate
from opentelemetry.context import Context

from legato.errors import InvalidArgumentError, LegatoError
from legato.transport import wire
from legato.transport.calls import Call
from legato.transport.channel import CLOCK_HEADER, TIMEOUT_HEADER, RefusedError, Tls, error_of, open_channel
from legato.transport.exemptions import Exemptions
from legato.transport.records import Record, RecordQueue
from legato.transport.throttle import Throttle
from legato.v1 import qoe_service_pb2 as pb
from legato.v1.qoe_service_pb2_grpc import QoeServiceStub
from legato.values import AnswerScores, ranges

R = TypeVar("R")
Token = str | Callable[[], str] | None

# The calls that are left unsent in an overload. Every other would lose something, or is rare.
_THROTTLED = frozenset({"Predict", "BatchPredict", "RecommendPacing"})


class Connection:
    def __init__(self, target: str, timeout_s: float, token: Token, tls: Tls | None) -> None:
        ranges.TIMEOUT_S.check("timeout_s", timeout_s)
        if not target or target.startswith(("http://", "https://")):
            raise InvalidArgumentError("target: must be HOST:PORT or dns:///HOST:PORT, with no http:// or https://")
        self.exemptions = Exemptions()
        self._target, self._timeout_s, self._token, self._tls = target, timeout_s, token, tls
        self._closed, self._throttle = False, Throttle()
        self._start_afresh()
        _connections.add(self)

    def call(self, call: Call[R]) -> R:
        message, timeout_s = self._encode(call), call.request.timeout_s or self._timeout_s
        rpc, metadata = self._rpc(call.method), self._metadata(timeout_s)
        try:
            return self._read(call, rpc(message, timeout=timeout_s, metadata=metadata))
        except grpc.RpcError as failure:
            raise self._error_of(failure) from None

    def submit(self, call: Call[R], trace: Context | None = None) -> futures.Future[R]:
        """Starts a call and returns at once. Any failure is the future's, whose callbacks run in gRPC's thread."""
        timeout_s = call.request.timeout_s or self._timeout_s
        return self._start(call.method, partial(self._encode, call), partial(self._read, call), timeout_s, trace)

    def record(self, call: Call[AnswerScores], trace: Context) -> futures.Future[AnswerScores]:
        """Queues a RecordAnswer. If the service is away the future fails, but the record is still sent later."""
        scores: futures.Future[AnswerScores] = running_future()
        try:
            data = self._encode(call).SerializeToString()
        except Exception as error:
            scores.set_exception(error)
        else:
            self._records.add(Record(data, call.request.timeout_s or self._timeout_s, trace, scores))
        return scores

    def flush_later(self, future: futures.Future[Any]) -> None:
        """Makes `close`, and the interpreter's exit, wait up to the timeout for this future."""
        self._unflushed.add(future)
        future.add_done_callback(self._unflushed.discard)

    def flush(self) -> None:
        futures.wait(self._unflushed.copy(), self._timeout_s)
        self._records.close()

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
        self._records = RecordQueue(self._send_records, self._timeout_s)

    def _send_records(self, records: Sequence[Record]) -> futures.Future[Sequence[AnswerScores]]:
        first, timeout_s = records[0], max(record.timeout_s for record in records)
        requests = [pb.RecordAnswerRequest.FromString(record.data) for record in records]

        def start() -> futures.Future[Sequence[AnswerScores]]:
            if len(records) == 1:
                return self._start("RecordAnswer", lambda: requests[0], _one_result, timeout_s, first.trace)
            batch = partial(pb.RecordAnswersRequest, records=requests)
            return self._start("RecordAnswers", batch, _all_results, timeout_s, Context())

        return first.variables.run(start)

    def _start(
        self, method: str, message: Callable[[], Any], read: Callable[[Any], R], timeout_s: float, trace: Context | None
    ) -> futures.Future[R]:
        future: futures.Future[R] = running_future()

        def settle(sent: grpc.Future) -> None:  # type: ignore[type-arg]
            try:
                future.set_result(read(sent.result()))
            except Exception as error:
                future.set_exception(self._error_of(error) if isinstance(error, grpc.RpcError) else error)

        try:
            request, rpc = message(), self._rpc(method)
            rpc.future(request, timeout=timeout_s, metadata=self._metadata(timeout_s, trace)).add_done_callback(settle)
        except Exception as error:
            future.set_exception(error)
        return future

    def _encode(self, call: Call[Any]) -> Any:
        if call.method in _THROTTLED and not self._throttle.allows():
            raise RefusedError(f"{self._target}: the service is overloaded, so this call was not sent; try again later")
        return wire.encode(call.request, getattr(pb, f"{call.method}Request"))

    def _rpc(self, method: str) -> Any:
        # Opened at first use, so that a client made before a server forks its workers is safe in each of them.
        with self._lock:
            if self._closed:
                raise LegatoError("the client is closed")
            if self._channel is None:
                self._channel = open_channel(self._target, self._tls)
                self._stub = QoeServiceStub(self._channel)
        return getattr(self._stub, method)

    def _metadata(self, timeout_s: float, trace: Context | None = None) -> list[tuple[str, str]]:
        headers: dict[str, str] = {}
        propagate.inject(headers, trace)
        token = self._token() if callable(self._token) else self._token
        if token:
            # A token read from a file ends in a newline. gRPC's own complaint about a bad one would quote it.
            token = token.strip()
            if not (token.isascii() and token.isprintable()):
                raise InvalidArgumentError("token: must be printable ASCII on one line")
            headers["authorization"] = f"Bearer {token}"
        headers[CLOCK_HEADER], headers[TIMEOUT_HEADER] = f"{time.time():.6f}", f"{timeout_s:.3f}"
        return [(name.lower(), value) for name, value in headers.items()]

    def _read(self, call: Call[R], response: object) -> R:
        result = call.read(response)
        self.exemptions.learn(call, result)
        return result

    def _error_of(self, failure: grpc.RpcError) -> LegatoError:
        error = error_of(failure, self._target)
        if isinstance(error, RefusedError):
            self._throttle.note_refusal()
        return error


def _one_result(response: pb.RecordAnswerResponse) -> Sequence[AnswerScores]:
    return [wire.decode_response(response, AnswerScores)]


def _all_results(response: pb.RecordAnswersResponse) -> Sequence[AnswerScores]:
    return [wire.decode_response(scores, AnswerScores) for scores in response.scores]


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
