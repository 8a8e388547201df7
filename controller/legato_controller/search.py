"""Finds the best plan in a space, coarse to fine: the better of two starts, then a climb along one knob at a time."""

import math

import numpy as np

from legato_controller.knobs import Knob
from legato_controller.space import Space
from legato_controller.worth import prepare, try_plan
from legato_model.columns import WIDTH, Floats
from legato_model.jit import compiler
from legato_model.scoring import Tables
from legato_model.trees import Indexes

kernel = compiler(__name__, "legato_controller.space", "legato_controller.worth")

# A gain smaller than this is within the forecast's noise, and the plainer plan is kept. An assumption.
WORTHWHILE = 0.006
# The least gain for which the search leaps to another start, or takes a step. Below it the scenarios' luck decides.
_LEAP = 0.012
_STEP = 0.002
_TIE = 1e-4


@kernel
def search(
    tables: Tables, context: Floats, sources: Floats, lengths: Indexes, space: Space, urgency: float
) -> tuple[Floats, Floats, float]:
    """The best knobs, the scenarios' feature rows with them and then with no pacing at all, and their mean lag.

    It is one kernel because numba compiles a callee again into each kernel above it.
    """
    trial = prepare(tables, context, sources, lengths, urgency)
    # The base only evens out bursts and batches, which nobody could read at once, so the lag that it adds is free.
    base_worth, free_lag_s = try_plan(trial, space.base)

    knobs, at, best = space.base.copy(), space.starts[0].copy(), -math.inf
    # By index: iterating gives rows of another type, for which numba would compile each callee again.
    for index in range(len(space.starts)):
        start = space.starts[index]
        _move(knobs, space, start)
        tried = worth(try_plan(trial, knobs), free_lag_s, space.lag_share, trial.lag_cost_per_s)
        if tried > best + _LEAP:
            at, best = start.copy(), tried
    axis = settled = 0
    while settled < len(at):
        before = at[axis]
        for direction in (1, -1):
            while 0 <= at[axis] + direction < space.sizes[axis]:
                at[axis] += direction
                _move(knobs, space, at)
                tried = worth(try_plan(trial, knobs), free_lag_s, space.lag_share, trial.lag_cost_per_s)
                if tried <= best + _STEP:
                    at[axis] -= direction
                    break
                best = tried
            if at[axis] != before:
                break
        settled = settled + 1 if at[axis] == before else 1
        axis = (axis + 1) % len(at)
    _move(knobs, space, at)

    if len(space.plain_plans) and best < base_worth + WORTHWHILE:
        knobs, best = space.base.copy(), base_worth
    for index in range(len(space.plain_plans)):
        plain = space.plain_plans[index]
        tried = try_plan(trial, plain)[0]
        if tried > best + _TIE:
            knobs, best = plain.copy(), tried

    unpaced = np.zeros(len(knobs))
    unpaced[Knob.FIRST_AFTER_S] = unpaced[Knob.EARLY_AFTER_S] = unpaced[Knob.AFTER_S] = math.inf
    rows, lag_s = np.empty((2 * len(sources), WIDTH)), 0.0
    for which in range(2):
        lag_s += try_plan(trial, unpaced if which else knobs)[1]
        for scenario in range(len(sources)):
            for column in range(WIDTH):
                rows[which * len(sources) + scenario, column] = trial.rows[scenario, column]
    return knobs, rows, lag_s


@kernel.inner
def worth(tried: tuple[float, float], free_lag_s: float, lag_share: float, lag_cost_per_s: float) -> float:
    """From the score and the lag that `try_plan` gives. Lag is cheap under a second, and dear beyond. An assumption."""
    score, lag_s = tried
    lag_s = lag_share * max(lag_s - free_lag_s, 0.0)
    return score - lag_cost_per_s * lag_s * (1 + 2 * lag_s**4) / 3


@kernel.inner
def _move(knobs: Floats, space: Space, at: Indexes) -> None:
    for axis in range(len(at)):
        knobs[space.knobs[axis]] = space.values[axis, at[axis]]
