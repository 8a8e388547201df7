"""Times the store's operations."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from opentelemetry import trace

from legato_service.store.base import Database
from legato_service.telemetry.catalog import STORE_DURATION
from legato_service.telemetry.setup import OFF, Telemetry

_OPERATIONS = ("read", "read_many", "write", "erase", "append", "tail")


def observe_database(database: Database, telemetry: Telemetry) -> None:
    """Wraps this one object's methods, so that every kind of database is measured alike."""
    if telemetry != OFF:
        for name in _OPERATIONS:
            setattr(database, name, _timed(name, getattr(database, name), telemetry))


def _timed(name: str, operation: Callable[..., Any], telemetry: Telemetry) -> Callable[..., Any]:
    tally, traces = telemetry
    succeeded, failed = (tally and tally.series(STORE_DURATION, name, outcome) for outcome in ("ok", "error"))

    def timed(*args: Any, **kwargs: Any) -> Any:
        sampled = traces and trace.get_current_span().is_recording()
        scope = traces and sampled and traces.span(f"store {name}", trace.SpanKind.CLIENT, {"db.operation.name": name})
        record, started = succeeded, time.perf_counter()
        with scope or nullcontext(trace.INVALID_SPAN) as span:
            try:
                return operation(*args, **kwargs)
            except Exception as error:
                record = failed
                span.set_attribute("error.type", type(error).__name__)
                span.set_status(trace.StatusCode.ERROR)
                raise
            finally:
                if record:
                    record(time.perf_counter() - started)

    return timed
