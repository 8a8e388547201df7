"""Spans that join the caller's trace."""

import random
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

if TYPE_CHECKING:
    from opentelemetry.sdk.trace.sampling import Sampler

_PROPAGATOR = TraceContextTextMapPropagator()
_NO_PARENT = Context()


class Traces:
    def __init__(self, tracer: trace.Tracer, sampler: "Sampler") -> None:
        """The tracer must record every span. `sampler` is asked first, since even an unsampled span is costly."""
        self.tracer, self._sampler = tracer, sampler

    def call_span(self, method: str, headers: Mapping[str, str]) -> AbstractContextManager[trace.Span] | None:
        """None if the call is not sampled."""
        parent = callers_context(headers)
        trace_id = trace.get_current_span(parent).get_span_context().trace_id or random.getrandbits(128)
        if not self._sampler.should_sample(parent, trace_id, method).decision.is_sampled():  # type: ignore[no-untyped-call]
            return None
        return self.span(method, trace.SpanKind.SERVER, {"rpc.system.name": "grpc", "rpc.method": method}, parent)

    def span(
        self, name: str, kind: trace.SpanKind, attributes: Mapping[str, str], parent: Context | None = None
    ) -> AbstractContextManager[trace.Span]:
        # An exception's text can quote a request.
        return self.tracer.start_as_current_span(
            name, parent, kind, attributes, record_exception=False, set_status_on_exception=False
        )


def callers_context(headers: Mapping[str, str]) -> Context:
    """Without the caller's baggage and trace state, which could hold anything."""
    traceparent = headers.get("traceparent")
    return _PROPAGATOR.extract({"traceparent": traceparent}) if traceparent else _NO_PARENT
