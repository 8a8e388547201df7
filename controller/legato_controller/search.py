"""Finds the best plan in a space, coarse to fine: the best of a few starts, then a climb along one knob at a time."""

import math

import numpy as np

from legato_controller.knobs import Knob
from legato_controller.space import Space
from legato_controller.worth import Trial, prepare, try_plan
from legato_model.columns import Floats
from legato_model.jit import compiler
from legato_model.scoring import Tables, score_rows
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
    """The best knobs, the mean scores with them and without (`mean_scores`), and their mean lag."""
    trial = prepare(tables, context, sources, lengths, urgency)
    # The base only evens out bursts and batches, which nobody could read at once, so the lag that it adds is free.
    base_worth, free_lag_s = try_plan(trial, space.base)
    best, best_worth = _climb(trial, space, free_lag_s)
    if space.open_to_plain_plans:
        if best_worth < base_worth + WORTHWHILE:
            best, best_worth = space.base.copy(), base_worth
        passthrough = space.base.copy()
        passthrough[Knob.FLOOR] = 0.0
        if try_plan(trial, passthrough)[0] > best_worth + _TIE:
            best = passthrough
    scores, lag_s = mean_scores(trial, best)
    return best, scores, lag_s


@kernel.inner
def worth(trial: Trial, knobs: Floats, free_lag_s: float) -> float:
    score, lag_s = try_plan(trial, knobs)
    return score - trial.lag_cost_per_s * max(lag_s - free_lag_s, 0.0)


@kernel
def _climb(trial: Trial, space: Space, free_lag_s: float) -> tuple[Floats, float]:
    at, best = space.starts[0].copy(), -math.inf
    for start in space.starts:
        tried = worth(trial, _knobs_at(space, start), free_lag_s)
        if tried > best + _LEAP:
            at, best = start.copy(), tried
    knobs = _knobs_at(space, at)
    axis = settled = 0
    while settled < len(at):
        knob, before = space.knobs[axis], at[axis]
        for direction in (1, -1):
            while 0 <= at[axis] + direction < space.sizes[axis]:
                knobs[knob] = space.values[axis, at[axis] + direction]
                tried = worth(trial, knobs, free_lag_s)
                if tried <= best + _STEP:
                    break
                best, at[axis] = tried, at[axis] + direction
            if at[axis] != before:
                break
        knobs[knob] = space.values[axis, at[axis]]
        settled = settled + 1 if at[axis] == before else 1
        axis = (axis + 1) % len(at)
    return knobs, best


@kernel
def _knobs_at(space: Space, at: Indexes) -> Floats:
    knobs = space.base.copy()
    for axis in range(len(at)):
        knobs[space.knobs[axis]] = space.values[axis, at[axis]]
    return knobs


@kernel
def mean_scores(trial: Trial, knobs: Floats) -> tuple[Floats, float]:
    """A row of the three scores with these knobs, a row with no pacing and no indicator, and the knobs' mean lag."""
    unpaced = np.zeros(len(knobs))
    unpaced[Knob.FIRST_AFTER_S] = unpaced[Knob.EARLY_AFTER_S] = unpaced[Knob.AFTER_S] = math.inf
    means, lag_s = np.zeros((2, 3)), 0.0
    for which, candidate in enumerate((knobs, unpaced)):
        lag_s = max(lag_s, try_plan(trial, candidate)[1])
        scores = score_rows(trial.tables, trial.rows)
        for scenario in range(len(scores)):
            for target in range(3):
                means[which, target] += scores[scenario, target] / len(scores)
    return means, lag_s
