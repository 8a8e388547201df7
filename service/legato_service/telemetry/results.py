"""What is counted, and put in a span, of each call's result."""

from collections.abc import Callable
from typing import Any

from legato.values import AnswerScores, BatchPrediction, Mode, Prediction, Recommendation
from legato_service.telemetry.catalog import FALLBACKS, PLANS, PREDICTED_SCORE
from legato_service.telemetry.tally import Tally

Count = Callable[[Any], None]


def result_counter(tally: Tally, method: str) -> Count | None:
    """For the full name of a method. Every series is looked up here, and none during a call."""
    make = _COUNTERS.get(method.rpartition("/")[2])
    return make and make(tally, method)


def span_attributes(result: object) -> dict[str, str | float | bool]:
    scores = getattr(result, "scores", None) or getattr(result, "paced", None)
    attributes = {
        "legato.model.version": getattr(result, "model_version", None),
        "legato.predicted.score": scores and scores.overall,
        "legato.fallback": getattr(result, "store_unavailable", None),
    }
    return {name: value for name, value in attributes.items() if value is not None}


def _predictions(tally: Tally, method: str) -> Count:
    score, fallback = tally.series(PREDICTED_SCORE, "predict"), tally.series(FALLBACKS, method)

    def count(result: Prediction) -> None:
        score(result.scores.overall)
        if result.store_unavailable:
            fallback(1)

    return count


def _batches(tally: Tally, method: str) -> Count:
    fallback = tally.series(FALLBACKS, method)

    def count(result: BatchPrediction) -> None:
        if result.store_unavailable:
            fallback(1)

    return count


def _recommendations(tally: Tally, method: str) -> Count:
    paced, unpaced = (tally.series(PREDICTED_SCORE, name) for name in ("planned_paced", "planned_unpaced"))
    plans = {(kind, mode): tally.series(PLANS, kind, mode) for kind in _PLAN_KINDS for mode in map(str, Mode)}
    fallback = tally.series(FALLBACKS, method)

    def count(result: Recommendation) -> None:
        paced(result.paced.overall)
        unpaced(result.unpaced.overall)
        kind = "exempt" if result.exempt else "passthrough" if result.plan.passthrough else "paced"
        plans[kind, str(result.mode)](1)
        if result.store_unavailable:
            fallback(1)

    return count


def _answers(tally: Tally, method: str) -> Count:
    paced, unpaced = (tally.series(PREDICTED_SCORE, name) for name in ("recorded_paced", "recorded_unpaced"))

    def count(result: AnswerScores) -> None:
        if result.paced:
            paced(result.paced.overall)
        if result.unpaced:
            unpaced(result.unpaced.overall)

    return count


def _answer_batches(tally: Tally, method: str) -> Count:
    count_one = _answers(tally, method)

    def count(results: list[AnswerScores]) -> None:
        for result in results:
            count_one(result)

    return count


_PLAN_KINDS = ("paced", "passthrough", "exempt")
_COUNTERS = {
    "Predict": _predictions,
    "BatchPredict": _batches,
    "RecommendPacing": _recommendations,
    "RecordAnswer": _answers,
    "RecordAnswers": _answer_batches,
}
