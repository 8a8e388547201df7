"""The totals, for Prometheus to scrape."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from legato.errors import UnavailableError
from legato_service.telemetry.environment import number, variable
from legato_service.telemetry.tally import Totals


@contextmanager
def serving_scrapes(totals: Totals) -> Iterator[None]:
    host = variable("OTEL_EXPORTER_PROMETHEUS_HOST", "127.0.0.1")
    port = int(number("OTEL_EXPORTER_PROMETHEUS_PORT", 9464, 65_535))
    registry = CollectorRegistry()
    registry.register(_Collector(totals))
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise UnavailableError(
            f"cannot serve metrics on {host}:{port}: {error.strerror}; set OTEL_EXPORTER_PROMETHEUS_PORT or _HOST"
        ) from None
    with server:
        try:
            yield
        finally:
            server.shutdown()


class _Collector(Collector):
    def __init__(self, totals: Totals) -> None:
        self._totals = totals

    def collect(self) -> Iterator[Metric]:
        for metric, points in self._totals.by_metric().items():
            # As an OpenTelemetry collector would spell them, so that one dashboard fits either route.
            name = metric.name.replace(".", "_") + ("_seconds" if metric.unit == "s" else "")
            names = [label.replace(".", "_") for label in metric.labels]
            if metric.kind == "histogram":
                histogram = HistogramMetricFamily(name, metric.summary, labels=names)
                bounds = [*map(str, metric.bounds), "+Inf"]
                for labels, point in points.items():
                    histogram.add_metric(labels, list(zip(bounds, accumulate(point.counts), strict=True)), point.value)
                yield histogram
            else:
                kind = CounterMetricFamily if metric.kind == "counter" else GaugeMetricFamily
                family = kind(name, metric.summary, labels=names)
                for labels, point in points.items():
                    family.add_metric(labels, point.value)
                yield family
