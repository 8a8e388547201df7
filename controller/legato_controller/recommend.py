"""The controller's entry point: recommends a plan for one reader and one forecast."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from legato.values import PASSTHROUGH, Content, Latency, Limits, Plan, Profile, Recovery, Scores, Sensitivity
from legato_controller.knobs import plan_of
from legato_controller.reasons import reasons_for
from legato_controller.scenarios import scenarios
from legato_controller.search import search
from legato_controller.space import space_for
from legato_model.columns import Column
from legato_model.jit import entry_point
from legato_model.model import Model
from legato_model.rows import AVERAGE, NOBODY, context_row

# After a dislike, the cost of lag is multiplied by these. Assumptions.
_URGENCY = {Recovery.GO_FASTER: 4.0, Recovery.BE_STEADY: 0.25}
_search = entry_point(search)
_TYPICAL = Content()
_DEFAULT_LIMITS = Limits()


class Decision(NamedTuple):
    plan: Plan
    paced: Scores
    unpaced: Scores
    mean_lag_s: float
    reasons: Sequence[str]


def recommend(
    model: Model,
    *,
    forecast: Latency,
    content: Content = _TYPICAL,
    profile: Profile = NOBODY,
    sensitivity: Sensitivity = AVERAGE,
    limits: Limits = _DEFAULT_LIMITS,
    recovery: Sequence[Recovery] = (),
) -> Decision:
    """`forecast` has every field set, as `Forecaster` returns it."""
    context = context_row(content, profile, sensitivity)
    context[Column.TOKENS] = forecast.tokens
    urgency = math.prod((_URGENCY.get(step, 1.0) for step in recovery), start=1.0)
    space = space_for(model, context, forecast, profile, limits, urgency)
    knobs, rows, mean_lag_s = _search(model.tables, context, *scenarios(forecast), space, urgency)
    scores, count = model.score(rows).T.tolist(), len(rows) // 2
    paced = Scores(*[sum(target[:count]) / count for target in scores])
    unpaced = Scores(*[sum(target[count:]) / count for target in scores])
    if profile.pacing_off:
        return Decision(PASSTHROUGH, unpaced, unpaced, 0.0, ["The user turned pacing off."])
    plan = plan_of(knobs)
    return Decision(plan, paced, unpaced, mean_lag_s, reasons_for(plan, forecast, tuple(recovery)))
