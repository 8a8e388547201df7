"""What the client reports, through the OpenTelemetry API alone: with no SDK set up, nothing is kept or sent.

No attribute holds a user's id, a trait or any text.
"""

import logging
import math
import time

from opentelemetry import logs, metrics
from opentelemetry.context import Context

from legato.streaming.result import PacedResult
from legato.values import Mode

_SECONDS = (0.0, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0, 30.0)
_POINTS = tuple(quarters / 4 for quarters in range(5, 21))
_WARN_EVERY_S = 60.0

_meter = metrics.get_meter("legato.client")
_added_lag = _meter.create_histogram(
    "legato.client.added_lag", "s", "The mean delay of an answer's text.", explicit_bucket_boundaries_advisory=_SECONDS
)
_hidden_stalls = _meter.create_histogram(
    "legato.client.hidden_stalls",
    "s",
    "The seconds of an answer's stalls that its reader did not see.",
    explicit_bucket_boundaries_advisory=_SECONDS,
)
_score = _meter.create_histogram(
    "legato.client.score", "{point}", "The predicted overall score.", explicit_bucket_boundaries_advisory=_POINTS
)
_fallbacks = _meter.create_counter("legato.client.fallbacks", "{call}", "The pacer's calls to the service that failed.")
_events = logs.get_logger("legato.client")
_log = logging.getLogger("legato")
_warned_s: dict[str, float] = {}


def report_answer(result: PacedResult, backend: str, mode: Mode | None, context: Context) -> None:
    attributes = {
        "legato.backend": backend,
        "legato.mode": str(mode or "unknown"),
        "legato.outcome": str(result.outcome),
    }
    if result.shown.has_text:
        _added_lag.record(result.added_lag_s, attributes, context)
    if result.scores is None or result.scores.paced is None:
        return
    _hidden_stalls.record(result.scores.hidden_stall_s, attributes, context)
    _score.record(result.scores.paced.overall, attributes, context)
    evaluation: dict[str, str | float] = {
        "gen_ai.evaluation.name": "legato.overall",
        "gen_ai.evaluation.score.value": result.scores.paced.overall,
        "gen_ai.response.id": result.answer_id,
    }
    _events.emit(event_name="gen_ai.evaluation.result", attributes=evaluation, context=context)


def report_fallback(method: str, error: BaseException) -> None:
    _fallbacks.add(1, {"rpc.method": method, "error.type": type(error).__name__})
    if time.monotonic() - _warned_s.get(method, -math.inf) > _WARN_EVERY_S:
        _warned_s[method] = time.monotonic()
        _log.warning("Legato's %s failed, and answers go on without it (said once a minute): %s", method, error)


def report_failed_close(error: BaseException) -> None:
    _log.warning("A paced source raised as it was closed", exc_info=error)
