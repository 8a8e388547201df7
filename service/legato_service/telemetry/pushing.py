"""The totals, for the SDK's exporters to push."""

import time
from collections.abc import Mapping
from typing import Any

from opentelemetry.sdk.metrics import MeterProvider, export
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from legato_service.telemetry.catalog import Metric
from legato_service.telemetry.environment import make_exporter, resource
from legato_service.telemetry.tally import MetricTotals, Point, attributes

_CUMULATIVE = export.AggregationTemporality.CUMULATIVE
# OTLP lets a histogram leave its extremes out, though the SDK's types do not say so.
_UNKNOWN: Any = None


def push(totals: MetricTotals, exporter: str) -> MeterProvider:
    """Pushes at intervals, and once more when the result is shut down."""
    reader = export.PeriodicExportingMetricReader(make_exporter("metrics", exporter), metric_producers=[_Sums(totals)])
    return MeterProvider([reader], resource(), shutdown_on_exit=False)


class _Sums(export.MetricProducer):
    def __init__(self, totals: MetricTotals) -> None:
        self._totals, self._started_ns = totals, time.time_ns()

    def produce(self, timeout_millis: float = 10_000) -> list[export.ScopeMetrics]:
        metrics = [
            export.Metric(metric.name, metric.summary, metric.unit, self._data(metric, points))
            for metric, points in self._totals.by_metric().items()
        ]
        return [export.ScopeMetrics(InstrumentationScope("legato.service"), metrics, "")]

    def _data(self, metric: Metric, points: Mapping[tuple[str, ...], Point]) -> export.DataT:
        period = self._started_ns, time.time_ns()
        labelled = [(attributes(metric, labels), point) for labels, point in points.items()]
        if metric.kind == "histogram":
            histograms = [
                export.HistogramDataPoint(
                    labels, *period, sum(counts), total, counts, metric.bounds, _UNKNOWN, _UNKNOWN
                )
                for labels, (total, counts) in labelled
            ]
            return export.Histogram(histograms, _CUMULATIVE)
        numbers = [export.NumberDataPoint(labels, *period, point.value) for labels, point in labelled]
        return export.Sum(numbers, _CUMULATIVE, True) if metric.kind == "counter" else export.Gauge(numbers)
