"""What happens around every call: the token, receiving and parsing, the status, metrics and the span.

It is all in the handler, since an interceptor costs more than any of it.
"""

import random
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from time import perf_counter
from typing import Any, NoReturn

import grpc
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from opentelemetry import trace

from legato.errors import InvalidArgumentError, LegatoError, ResourceExhaustedError
from legato_service.rpc.methods import SERVICE, QoeService, Reply
from legato_service.rpc.statuses import SERVER_FAULTS, status_of
from legato_service.rpc.threads import SlowCallers, only_request
from legato_service.security.tokens import Tokens
from legato_service.telemetry.catalog import CALL_DURATION
from legato_service.telemetry.results import result_counter, span_attributes
from legato_service.telemetry.setup import Telemetry
from legato_service.telemetry.tally import Record
from legato_service.telemetry.traces import callers_context

# A refused call that is worth repeating comes back this much later, at random so that a burst is spread out.
_PUSHBACK_MS = (300, 1200)
_NO_HEADERS: Mapping[str, str] = {}
# The engine's result, and the response as it is sent.
Response = tuple[object, bytes]


class Handler:
    def __init__(
        self, service: QoeService, name: str, slow_callers: SlowCallers, tokens: Tokens | None, telemetry: Telemetry
    ) -> None:
        self._name, self._full_name = name, f"{SERVICE.full_name}/{name}"
        self._method: Callable[[Any, grpc.ServicerContext], Reply] = getattr(service, name)
        self._request_type = GetMessageClass(SERVICE.methods_by_name[name].input_type)
        self._slow_callers, self._tokens = slow_callers, tokens
        self._tally, self._traces = telemetry
        self._reads_headers = bool(tokens or self._traces)
        self._count = self._tally and result_counter(self._tally, self._full_name)
        self._durations = cache(self._series)
        self._succeeded = self._durations("OK")

    def for_grpc(self) -> "grpc.RpcMethodHandler[Any, bytes]":
        return grpc.stream_unary_rpc_method_handler(self.handle)

    def handle(self, requests: Iterator[Any], context: grpc.ServicerContext) -> bytes:
        headers = _headers(context) if self._reads_headers else _NO_HEADERS
        if self._traces and (scope := self._traces.call_span(self._full_name, headers)):
            with scope as span:
                return self._serve(requests, context, headers, span)
        return self._serve(requests, context, headers, None)

    def _serve(
        self,
        requests: Iterator[Any],
        context: grpc.ServicerContext,
        headers: Mapping[str, str],
        span: trace.Span | None,
    ) -> bytes:
        if self._tokens:
            try:
                self._tokens.check(self._name, headers.get("authorization", ""))
            except LegatoError as error:
                self._fail(error, context, span, perf_counter())
        self._slow_callers.add(context)
        try:
            request = only_request(requests, context)
        finally:
            self._slow_callers.discard(context)
        started = self._arrived_s(request)
        try:
            result, response = self._answer(request, context, span)
        except Exception as error:
            self._fail(error, context, span, started)
        if self._succeeded:
            self._succeeded(perf_counter() - started)
        if self._count:
            self._count(result)
        if span:
            span.set_attributes({"rpc.response.status_code": "OK", **span_attributes(result)})
        return response

    def _arrived_s(self, request: Any) -> float:
        return perf_counter()

    def _answer(self, request: Any, context: grpc.ServicerContext, span: trace.Span | None) -> Response:
        result, response = self._method(self._parse(request), context)
        return result, response.SerializeToString()

    def _parse(self, data: bytes) -> Any:
        """Here and not in grpcio, which reports a message that it cannot parse as INTERNAL."""
        try:
            return self._request_type.FromString(data)
        except (DecodeError, UnicodeDecodeError):
            raise InvalidArgumentError(f"request: is not a valid {self._request_type.DESCRIPTOR.full_name}") from None

    def _fail(
        self, error: Exception, context: grpc.ServicerContext, span: trace.Span | None, started: float
    ) -> NoReturn:
        if span or isinstance(error, LegatoError):
            code, details = status_of(self._name, error)
        else:
            # A bug's log line names the caller's trace, even one that is not sampled.
            with trace.use_span(trace.get_current_span(callers_context(_headers(context)))):
                code, details = status_of(self._name, error)
        if span:
            span.set_attributes({"rpc.response.status_code": code.name, "error.type": code.name})
            if code in SERVER_FAULTS:
                span.set_status(trace.StatusCode.ERROR)
        if record := self._durations(code.name):
            record(perf_counter() - started)
        if isinstance(error, ResourceExhaustedError):
            context.set_trailing_metadata((("grpc-retry-pushback-ms", str(random.randrange(*_PUSHBACK_MS))),))
        context.abort(code, details)

    def _series(self, status: str) -> Record | None:
        error_type = "" if status == "OK" else status
        return self._tally.series(CALL_DURATION, "grpc", self._full_name, status, error_type) if self._tally else None


def _headers(context: grpc.ServicerContext) -> dict[str, str]:
    pairs: Any = context.invocation_metadata()
    return dict(pairs)
