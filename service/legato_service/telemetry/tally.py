"""Counts in the workers, and sums in the supervisor.

The SDK's instruments take microseconds and a lock for each value, and cannot be summed across processes. Here a call
only appends to a deque, and a background thread sorts the values into buckets.
"""

import threading
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import NamedTuple

from legato_service.telemetry.catalog import Metric

Series = tuple[Metric, tuple[str, ...]]
Record = Callable[[float], None]


def attributes(metric: Metric, values: tuple[str, ...]) -> dict[str, str]:
    """A series' labels by name. An empty value means that the label does not apply."""
    return {name: value for name, value in zip(metric.labels, values, strict=True) if value}


class Point(NamedTuple):
    """A counter's or gauge's value; or a histogram's sum, with the count in each bucket and above the last."""

    value: float
    counts: tuple[int, ...] = ()

    def plus(self, other: "Point") -> "Point":
        return Point(self.value + other.value, tuple(map(sum, zip(self.counts, other.counts, strict=True))))


class Tally:
    """One worker's values since they were last taken."""

    def __init__(self) -> None:
        self._values: dict[Series, deque[float]] = {}

    def series(self, metric: Metric, *labels: str) -> Record:
        """Any thread may call the result. The series is exported from now on, at first as zero."""
        return self._values.setdefault((metric, labels), deque()).append

    def take(self) -> dict[Series, Point]:
        points = {}
        for series, waiting in self._values.copy().items():
            values, bounds = sorted([waiting.popleft() for _ in range(len(waiting))]), series[0].bounds
            edges = [0, *(bisect_right(values, bound) for bound in bounds), len(values)] if bounds else []
            points[series] = Point(sum(values), tuple(high - low for low, high in pairwise(edges)))
        return points


class MetricTotals:
    """All that any worker has reported, living or dead, and the gauges as they stand."""

    def __init__(self) -> None:
        self._sums: dict[Series, Point] = {}
        self._lock = threading.Lock()
        self.gauges: Mapping[Series, Point] = {}

    def add(self, points: Mapping[Series, Point]) -> None:
        with self._lock:
            for series, point in points.items():
                self._sums[series] = point.plus(self._sums[series]) if series in self._sums else point

    def by_metric(self) -> dict[Metric, dict[tuple[str, ...], Point]]:
        grouped: dict[Metric, dict[tuple[str, ...], Point]] = {}
        with self._lock:
            for (metric, labels), point in {**self._sums, **self.gauges}.items():
                grouped.setdefault(metric, {})[labels] = point
        return grouped
