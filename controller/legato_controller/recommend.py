"""The controller's front door: a reader and a latency state in, the best plan out."""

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
from legato_model.model import Model
from legato_model.rows import AVERAGE, NOBODY, context_row

# What a complaint does to the cost of lag. Assumptions.
_URGENCY = {Recovery.GO_FASTER: 4.0, Recovery.BE_STEADY: 0.25}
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
    passthrough: bool = False,
) -> Decision:
    """`forecast` has every field set, as `latency.forecast` returns it. With `passthrough`, only scores matter."""
    context = context_row(content, profile, sensitivity)
    context[Column.TOKENS] = forecast.tokens
    urgency = math.prod((_URGENCY.get(step, 1.0) for step in recovery), start=1.0)
    space = space_for(model, context, forecast, profile, limits, urgency)
    knobs, scores, mean_lag_s = search(model.tables, context, *scenarios(forecast), space, urgency)
    paced, unpaced = (Scores(*row) for row in scores.tolist())
    if profile.pacing_off or passthrough:
        return Decision(
            PASSTHROUGH, unpaced, unpaced, 0.0, ["The user turned pacing off."] if profile.pacing_off else []
        )
    plan = plan_of(knobs)
    return Decision(plan, paced, unpaced, mean_lag_s, reasons_for(plan, forecast, tuple(recovery)))
