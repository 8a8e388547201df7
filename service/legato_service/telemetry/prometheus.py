"""The totals, for Prometheus to scrape."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from legato.errors import UnavailableError
from legato_service.telemetry.environment import port, variable
from legato_service.telemetry.tally import MetricTotals, attributes

_SUFFIXES = {"counter": "_total", "gauge": "", "histogram": "_sum"}


@contextmanager
def serving_scrapes(totals: MetricTotals) -> Iterator[None]:
    host = variable("OTEL_EXPORTER_PROMETHEUS_HOST", "127.0.0.1")
    number = port("OTEL_EXPORTER_PROMETHEUS_PORT", 9464)
    registry = CollectorRegistry()
    registry.register(_Collector(totals))
    try:
        server, _ = start_http_server(number, host, registry)
    except OSError as error:
        raise UnavailableError(
            f"cannot serve metrics on {host}:{number}: {error.strerror}; set OTEL_EXPORTER_PROMETHEUS_PORT or _HOST"
        ) from None
    with server:
        try:
            yield
        finally:
            server.shutdown()


class _Collector(Collector):
    def __init__(self, totals: MetricTotals) -> None:
        self._totals = totals

    def collect(self) -> Iterator[Metric]:
        for metric, points in self._totals.by_metric().items():
            # As an OpenTelemetry collector would spell them, so that one dashboard fits either route.
            name = metric.name.replace(".", "_") + ("_seconds" if metric.unit == "s" else "")
            family = Metric(name, metric.summary, metric.kind)
            for values, point in points.items():
                labels = {label.replace(".", "_"): value for label, value in attributes(metric, values).items()}
                if metric.kind == "histogram":
                    for bound, count in zip([*map(str, metric.bounds), "+Inf"], accumulate(point.counts), strict=True):
                        family.add_sample(f"{name}_bucket", {**labels, "le": bound}, count)
                    family.add_sample(f"{name}_count", labels, sum(point.counts))
                family.add_sample(name + _SUFFIXES[metric.kind], labels, point.value)
            yield family
