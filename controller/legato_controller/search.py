"""Finds a good plan on a grid by hill climbing: the better of two starts, then steps along one knob at a time."""

import math

import numpy as np

from legato_controller.knobs import Knob
from legato_controller.objective import WORST, evaluate, prepare
from legato_controller.space import Space
from legato_model.columns import WIDTH, Floats
from legato_model.jit import compiler
from legato_model.scoring import Tables
from legato_model.trees import Indexes

kernel = compiler(__name__, "legato_controller.space", "legato_controller.objective")

# The least gain for which the base plan is given up. Less is within the forecast's noise. An assumption.
_MIN_GAIN = 0.006
# The least gain for which the search takes the second start, or a step. Less could be chance in so few scenarios.
_MIN_START_GAIN = 0.012
_MIN_STEP_GAIN = 0.002
_TIE = 1e-4


@kernel
def search(
    tables: Tables, context: Floats, sources: Floats, lengths: Indexes, space: Space, urgency: float
) -> tuple[Floats, Floats, float]:
    """The best knobs, the scenarios' feature rows with them and then with no pacing at all, and their mean lag.

    It is one kernel because numba compiles a callee again into each kernel above it.
    """
    work = prepare(tables, context, sources, lengths, urgency, space.lag_share)
    rows = np.empty((2 * len(sources), WIDTH))
    # The base only evens out bursts and batches, which nobody could read at once, so the lag that it adds is free.
    base = evaluate(work, space.base, math.inf, WORST, 0.0)

    knobs, at, best = space.base.copy(), space.starts[0].copy(), WORST
    # By index: iterating gives rows of another type, for which numba would compile each callee again.
    for index in range(len(space.starts)):
        _set_knobs(knobs, space, space.starts[index])
        tried = evaluate(work, knobs, base.lag_s, best, _MIN_START_GAIN)
        if tried.value > best.value + _MIN_START_GAIN:
            at, best = space.starts[index].copy(), tried
            _copy_rows(work.rows, rows, 0)
    axis = settled = 0
    while settled < len(at):
        before = at[axis]
        for direction in (1, -1):
            while 0 <= at[axis] + direction < space.sizes[axis]:
                at[axis] += direction
                _set_knobs(knobs, space, at)
                tried = evaluate(work, knobs, base.lag_s, best, _MIN_STEP_GAIN)
                if tried.value <= best.value + _MIN_STEP_GAIN:
                    at[axis] -= direction
                    break
                best = tried
                _copy_rows(work.rows, rows, 0)
            if at[axis] != before:
                break
        settled = settled + 1 if at[axis] == before else 1
        axis = (axis + 1) % len(at)
    _set_knobs(knobs, space, at)

    if len(space.plain_plans) and best.value < base.value + _MIN_GAIN:
        knobs, best = space.base.copy(), evaluate(work, space.base, math.inf, WORST, 0.0)
        _copy_rows(work.rows, rows, 0)
    for index in range(len(space.plain_plans)):
        tried = evaluate(work, space.plain_plans[index], math.inf, best, _TIE)
        if tried.value > best.value + _TIE:
            knobs, best = space.plain_plans[index].copy(), tried
            _copy_rows(work.rows, rows, 0)

    unpaced = np.zeros(len(knobs))
    unpaced[Knob.FIRST_AFTER_S] = unpaced[Knob.EARLY_AFTER_S] = unpaced[Knob.AFTER_S] = math.inf
    evaluate(work, unpaced, math.inf, WORST, 0.0)
    _copy_rows(work.rows, rows, len(sources))
    return knobs, rows, best.lag_s


@kernel.inner
def _set_knobs(knobs: Floats, space: Space, at: Indexes) -> None:
    for axis in range(len(at)):
        knobs[space.knobs[axis]] = space.values[axis, at[axis]]


@kernel.inner
def _copy_rows(source: Floats, target: Floats, first: int) -> None:
    """A slice assignment would take numba seconds to compile."""
    for i in range(len(source)):
        for column in range(WIDTH):
            target[first + i, column] = source[i, column]
