"""Converts between a plan and the array of its settings (knobs) that the compiled search uses."""

from enum import IntEnum

import numpy as np

from legato.values import Boundary, Indicator, PausePlacement, Plan, Speed
from legato_model.columns import Floats


class Knob(IntEnum):
    # 0 for passthrough.
    FLOOR = 0
    CEILING = 1
    RESERVE = 2
    SPREAD_S = 3
    FIRST_HOLD_S = 4
    EARLIEST_TEXT_S = 5
    GUARD = 6
    MAX_LAG_S = 7
    DRAIN_S = 8
    # Infinite for no indicator.
    FIRST_AFTER_S = 9
    EARLY_AFTER_S = 10
    AFTER_S = 11
    MIN_S = 12
    EASE_S = 13


def knobs_of(plan: Plan) -> Floats:
    speed, pauses, indicator = None if plan.passthrough else plan.speed, plan.pauses or PausePlacement(), plan.indicator
    return np.array(
        (
            *(
                (speed.floor_tokens_per_s, speed.ceiling_tokens_per_s, speed.reserve_tokens, speed.spread_s)
                if speed
                else (0, 0, 0, 0)
            ),
            pauses.first_hold_s,
            pauses.earliest_text_s,
            pauses.guard_tokens if pauses.stop_at else 0,
            plan.max_lag_s,
            plan.drain_s,
            *(
                (indicator.first_after_s, indicator.early_after_s, indicator.after_s, indicator.min_s)
                if indicator
                else (np.inf, np.inf, np.inf, 0)
            ),
            speed.ease_s if speed else 0,
        ),
        float,
    )


def plan_of(knobs: Floats) -> Plan:
    floor, ceiling, reserve, spread_s, hold_s, earliest_s, guard, max_lag_s, drain_s, *timers, ease_s = knobs.tolist()
    first_after_s, early_after_s, after_s, min_s = timers
    indicator = None
    if after_s < np.inf:
        indicator = Indicator(first_after_s=first_after_s, early_after_s=early_after_s, after_s=after_s, min_s=min_s)
    if not floor:
        return Plan(passthrough=True, indicator=indicator)
    return Plan(
        speed=Speed(
            floor_tokens_per_s=floor,
            ceiling_tokens_per_s=ceiling,
            reserve_tokens=reserve,
            # A spread under the ease changes nothing, but a pacer that predates `ease_s` goes by it alone.
            spread_s=max(spread_s, ease_s),
            ease_s=ease_s,
        ),
        pauses=PausePlacement(
            first_hold_s=hold_s,
            earliest_text_s=earliest_s,
            stop_at=Boundary.CLAUSE if guard else None,
            guard_tokens=guard,
        ),
        indicator=indicator,
        max_lag_s=max_lag_s,
        drain_s=drain_s,
    )
