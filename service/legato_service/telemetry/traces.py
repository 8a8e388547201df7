"""Spans that join the caller's trace.

The SDK samples only after it has parsed the headers and begun a span, which costs a third of a prediction. So the
standard samplers' decision is made here, from the header's text, and a call that is not sampled never meets the SDK.
"""

import random
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from legato_service.telemetry.environment import number, one_of, variable

_ROOT_SAMPLERS = ("always_on", "always_off", "traceidratio")
_SAMPLERS = (*_ROOT_SAMPLERS, *(f"parentbased_{name}" for name in _ROOT_SAMPLERS))
# The groups are the half of the trace id that the SDK's ratio sampler reads, and the flags.
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{16}([0-9a-f]{16})-[0-9a-f]{16}-([0-9a-f]{2})")


class Traces:
    def __init__(self, tracer: trace.Tracer) -> None:
        self.tracer = tracer
        sampler = one_of("OTEL_TRACES_SAMPLER", variable("OTEL_TRACES_SAMPLER", "parentbased_always_on"), _SAMPLERS)
        self._follows_parent = sampler.startswith("parentbased_")
        self._share = number("OTEL_TRACES_SAMPLER_ARG", 1, 1) if "ratio" in sampler else float(sampler.endswith("_on"))

    def samples(self, traceparent: str | None) -> bool:
        parent = traceparent and _TRACEPARENT.match(traceparent)
        if not parent:
            return random.random() < self._share
        return bool(int(parent[2], 16) & 1) if self._follows_parent else int(parent[1], 16) < round(self._share * 2**64)

    def call_span(self, method: str, headers: Mapping[str, str]) -> AbstractContextManager[trace.Span]:
        attributes = {"rpc.system.name": "grpc", "rpc.method": method}
        return self.span(method, trace.SpanKind.SERVER, attributes, callers_context(headers))

    def span(
        self, name: str, kind: trace.SpanKind, attributes: Mapping[str, str], parent: Context | None = None
    ) -> AbstractContextManager[trace.Span]:
        # An exception's text can quote a request.
        return self.tracer.start_as_current_span(
            name, parent, kind, attributes, record_exception=False, set_status_on_exception=False
        )


def callers_context(headers: Mapping[str, str]) -> Context:
    """Without the caller's baggage and trace state, which could hold anything."""
    return TraceContextTextMapPropagator().extract({"traceparent": headers.get("traceparent", "")})
