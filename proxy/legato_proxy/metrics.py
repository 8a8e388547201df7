"""Counts for Prometheus. Each worker adds to its own row of shared memory, so any of them can report the totals."""

import mmap
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from legato_proxy.apis import APIS

OPEN_REQUESTS = "open_requests"
# Each counter's summary, its label, and the label's values.
_COUNTERS = {
    "responses": ("Responses begun, by the class of their status.", "status", ("2xx", "3xx", "4xx", "5xx")),
    "streams": ("Streams paced.", "api", tuple(APIS)),
    "upstream_failures": ("Times that the upstream failed, before its headers or after.", "stage", ("headers", "body")),
    "fallbacks": ("Streams that ended with no plan from the service.", "api", tuple(APIS)),
}
_SERIES = [(OPEN_REQUESTS, ""), *((name, value) for name, (*_, values) in _COUNTERS.items() for value in values)]
_COLUMNS = {series: column for column, series in enumerate(_SERIES)}


class Metrics(Collector):
    """Shared with the workers that are forked after it is made."""

    def __init__(self, workers: int = 1) -> None:
        self._cells = memoryview(mmap.mmap(-1, 8 * workers * len(_SERIES))).cast("q")
        self._row = 0

    def use_row(self, worker: int) -> None:
        """Resets the row's open requests, since the worker that last used it may have died with some."""
        self._row = worker * len(_SERIES)
        self._cells[self._row + _COLUMNS[OPEN_REQUESTS, ""]] = 0

    def add(self, name: str, label: str = "", amount: int = 1) -> None:
        self._cells[self._row + _COLUMNS[name, label]] += amount

    @property
    def open_requests(self) -> int:
        """In this worker."""
        return self._cells[self._row + _COLUMNS[OPEN_REQUESTS, ""]]

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(f"legato_proxy_{OPEN_REQUESTS}", "Requests in progress.", self._total(OPEN_REQUESTS))
        for name, (summary, label, values) in _COUNTERS.items():
            family = CounterMetricFamily(f"legato_proxy_{name}", summary, labels=[label])
            for value in values:
                family.add_metric([value], self._total(name, value))
            yield family

    def _total(self, name: str, label: str = "") -> int:
        return sum(self._cells[_COLUMNS[name, label] :: len(_SERIES)])
