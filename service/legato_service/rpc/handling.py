"""What happens around every call: shedding, the token, the status, metrics and the span.

It is all in the handler, since an interceptor costs more than any of it.
"""

import random
from collections.abc import Callable, Mapping
from functools import cache
from time import perf_counter
from typing import Any

import grpc
from opentelemetry import trace

from legato.errors import LegatoError, ResourceExhaustedError
from legato_service.rpc.shedding import CallThreads
from legato_service.rpc.statuses import SERVER_FAULTS, status_of
from legato_service.security.tokens import Tokens
from legato_service.telemetry.catalog import CALL_DURATION
from legato_service.telemetry.results import result_counter, span_attributes
from legato_service.telemetry.setup import Telemetry
from legato_service.telemetry.tally import Record
from legato_service.telemetry.traces import callers_context

# From a request's bytes to its result and the response's bytes.
Answer = Callable[[bytes], tuple[object, bytes]]

# A shed call that is worth repeating comes back this much later, at random so that a burst is spread out.
_PUSHBACK_MS = (300, 1200)
_NO_HEADERS: Mapping[str, str] = {}


class Handler:
    def __init__(
        self, method: str, answer: Answer, threads: CallThreads, tokens: Tokens | None, telemetry: Telemetry
    ) -> None:
        """`method` is the full name, as in legato.v1.QoeService/Predict."""
        self._method, self._name, self._answer = method, method.rpartition("/")[2], answer
        self._turn, self._tokens = threads.turn, tokens
        self._tally, self._traces = telemetry
        self._reads_headers = bool(tokens or self._traces)
        self._count = self._tally and result_counter(self._tally, method)
        self._durations = cache(self._series)
        self._succeeded = self._durations("OK")

    def handle(self, data: bytes, context: grpc.ServicerContext) -> bytes:
        headers = _headers(context) if self._reads_headers else _NO_HEADERS
        if self._traces and self._traces.samples(headers.get("traceparent")):
            with self._traces.call_span(self._method, headers) as span:
                return self._serve(data, context, headers, span)
        return self._serve(data, context, headers, None)

    def _serve(
        self, data: bytes, context: grpc.ServicerContext, headers: Mapping[str, str], span: trace.Span | None
    ) -> bytes:
        started = perf_counter()
        try:
            if self._turn.refused:
                # Not UNAVAILABLE, which clients retry at once: that would multiply the load.
                context.set_trailing_metadata((("grpc-retry-pushback-ms", str(random.randrange(*_PUSHBACK_MS))),))
                raise ResourceExhaustedError("the server is overloaded, and did not run this call; try again later")
            if self._tokens:
                self._tokens.check(self._name, headers.get("authorization", ""))
            result, response = self._answer(data)
        except Exception as error:
            code, details = self._failed(error, context, span)
            if record := self._durations(code.name):
                record(perf_counter() - started)
            context.abort(code, details)
        if self._succeeded:
            self._succeeded(perf_counter() - started)
        if self._count:
            self._count(result)
        if span:
            span.set_attributes({"rpc.response.status_code": "OK", **span_attributes(result)})
        return response

    def _failed(
        self, error: Exception, context: grpc.ServicerContext, span: trace.Span | None
    ) -> tuple[grpc.StatusCode, str]:
        if span or isinstance(error, LegatoError):
            code, details = status_of(self._name, error)
        else:
            # A bug's log line names the caller's trace, even one that is not sampled.
            with trace.use_span(trace.get_current_span(callers_context(_headers(context)))):
                code, details = status_of(self._name, error)
        if span:
            span.set_attribute("rpc.response.status_code", code.name)
            if code in SERVER_FAULTS:
                span.set_attribute("error.type", code.name)
                span.set_status(trace.StatusCode.ERROR)
        return code, details

    def _series(self, status: str) -> Record | None:
        return self._tally.series(CALL_DURATION, "grpc", self._method, status) if self._tally else None


def _headers(context: grpc.ServicerContext) -> dict[str, str]:
    pairs: Any = context.invocation_metadata()
    return dict(pairs)
