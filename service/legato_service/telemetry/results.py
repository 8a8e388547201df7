"""What is counted, and put in a span, of each call's result."""

from collections.abc import Callable
from typing import Any

from legato.values import AnswerScores, Mode, Prediction, Recommendation
from legato_service.telemetry.catalog import FALLBACKS, PLANS, PREDICTED_SCORE
from legato_service.telemetry.tally import Tally

_SCORES = ("predict", "planned_paced", "planned_unpaced", "recorded_paced", "recorded_unpaced")
_PLAN_KINDS = ("paced", "passthrough", "exempt")
_METHODS_THAT_FALL_BACK = ("/Predict", "/BatchPredict", "/RecommendPacing")


def result_counter(tally: Tally, method: str) -> Callable[[Any], None]:
    """For the full name of a method. Every series is looked up here, and none during a call."""
    scores = {name: tally.series(PREDICTED_SCORE, name) for name in _SCORES}
    plans = {(kind, mode): tally.series(PLANS, kind, mode) for kind in _PLAN_KINDS for mode in map(str, Mode)}
    fallback = tally.series(FALLBACKS, method) if method.endswith(_METHODS_THAT_FALL_BACK) else None

    def count(result: Any) -> None:
        if fallback and result.store_unavailable:
            fallback(1)
        if isinstance(result, Prediction):
            scores["predict"](result.scores.overall)
        elif isinstance(result, Recommendation):
            scores["planned_paced"](result.paced.overall)
            scores["planned_unpaced"](result.unpaced.overall)
            kind = "exempt" if result.exempt else "passthrough" if result.plan.passthrough else "paced"
            plans[kind, str(result.mode)](1)
        elif isinstance(result, AnswerScores):
            if result.paced:
                scores["recorded_paced"](result.paced.overall)
            if result.unpaced:
                scores["recorded_unpaced"](result.unpaced.overall)
        elif isinstance(result, list):
            for each in result:
                count(each)

    return count


def span_attributes(result: object) -> dict[str, str | float | bool]:
    scores = getattr(result, "scores", None) or getattr(result, "paced", None)
    attributes = {
        "legato.model.version": getattr(result, "model_version", None),
        "legato.predicted.score": scores and scores.overall,
        "legato.fallback": getattr(result, "store_unavailable", None),
    }
    return {name: value for name, value in attributes.items() if value is not None}
