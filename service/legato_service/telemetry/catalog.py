"""Every metric of the server. docs/telemetry.md describes them."""

from typing import Literal, NamedTuple


class Metric(NamedTuple):
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    summary: str
    labels: tuple[str, ...] = ()
    unit: str = ""
    bounds: tuple[float, ...] = ()


# The conventions' buckets start at 5 ms, above nearly every call.
_SECONDS = (5e-5, 1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0)
_POINTS = tuple(quarters / 4 for quarters in range(5, 21))

CALL_DURATION = Metric(
    "rpc.server.call.duration",
    "histogram",
    "The time in a call's handler.",
    ("rpc.system.name", "rpc.method", "rpc.response.status_code", "error.type"),
    "s",
    _SECONDS,
)
CALLS = Metric(
    "legato.calls", "counter", "Calls that gRPC received, and those it did not refuse.", ("legato.stage",), "{call}"
)
PREDICTED_SCORE = Metric(
    "legato.predicted.score", "histogram", "Predicted overall scores.", ("legato.score",), "{point}", _POINTS
)
PLANS = Metric("legato.plans", "counter", "Plans chosen.", ("legato.plan", "legato.mode"), "{plan}")
FALLBACKS = Metric(
    "legato.fallbacks", "counter", "Calls answered on defaults, for want of the store.", ("rpc.method",), "{call}"
)
STORE_DURATION = Metric(
    "legato.store.duration",
    "histogram",
    "The time of an operation on the store.",
    ("db.operation.name", "legato.outcome"),
    "s",
    _SECONDS,
)
STORE_AVAILABLE = Metric("legato.store.available", "gauge", "0 while any worker finds that the store does not answer.")
MODEL_INFO = Metric("legato.model.info", "gauge", "1 for each model being served.", ("legato.model.version",))
WORKERS = Metric("legato.workers", "gauge", "Workers that are serving.", unit="{worker}")
WORKER_RESTARTS = Metric("legato.worker.restarts", "counter", "Workers that died or hung.", unit="{worker}")

_BACKEND = "legato.backend"
BACKEND_SCORE = Metric(
    "legato.backend.score", "histogram", "Predicted overall scores as shown.", (_BACKEND,), "{point}", _POINTS
)
BACKEND_ANSWERS = Metric("legato.backend.answers", "counter", "Recorded answers.", (_BACKEND,), "{answer}")
BACKEND_EVENTS = Metric(
    "legato.backend.events", "counter", "What happened to answers.", (_BACKEND, "legato.event"), "{event}"
)
BACKEND_POINTS = Metric(
    "legato.backend.points", "counter", "Sums of predicted points.", (_BACKEND, "legato.points"), "{point}"
)
BACKEND_TIME = Metric("legato.backend.time", "counter", "Where answers' time went.", (_BACKEND, "legato.phase"), "s")
BACKEND_TOKENS = Metric("legato.backend.tokens", "counter", "Tokens after the first chunk.", (_BACKEND,), "{token}")
