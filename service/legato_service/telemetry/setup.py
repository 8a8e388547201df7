"""Turns on what the environment asks for, and flushes it at the end."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from legato_service.telemetry.environment import exporter_names, make_exporter, resource
from legato_service.telemetry.tally import MetricTotals, Tally
from legato_service.telemetry.traces import Traces

# A collector that is down gets retried for ten seconds and more, which must not hold up a rollout.
FLUSH_S = 2.0


class Telemetry(NamedTuple):
    """What a worker records to. None is off."""

    tally: Tally | None = None
    traces: Traces | None = None


OFF = Telemetry()


@contextmanager
def worker_telemetry() -> Iterator[Telemetry]:
    tally = Tally() if exporter_names("metrics") else None
    if not (exporters := exporter_names("traces")):
        yield Telemetry(tally)
        return
    from opentelemetry.sdk.trace import TracerProvider, export, sampling

    provider = TracerProvider(sampling.ALWAYS_ON, resource(), shutdown_on_exit=False)
    for name in exporters:
        provider.add_span_processor(export.BatchSpanProcessor(make_exporter("traces", name)))
    # A provider that is given no sampler makes the one that OTEL_TRACES_SAMPLER names.
    sampler = TracerProvider(shutdown_on_exit=False).sampler
    try:
        yield Telemetry(tally, Traces(provider.get_tracer("legato.service"), sampler))
    finally:
        _flush(provider.shutdown)


@contextmanager
def exporting(totals: MetricTotals) -> Iterator[None]:
    """Serves or pushes the workers' metrics. It runs in the supervisor."""
    with ExitStack() as stack:
        for name in exporter_names("metrics"):
            if name == "prometheus":
                from legato_service.telemetry.prometheus import serving_scrapes

                stack.enter_context(serving_scrapes(totals))
            else:
                from legato_service.telemetry.pushing import push

                stack.callback(_flush, push(totals, name).shutdown)
        yield


def _flush(shutdown: Callable[[], object]) -> None:
    thread = threading.Thread(target=shutdown, name="legato-flush", daemon=True)
    thread.start()
    thread.join(FLUSH_S)
