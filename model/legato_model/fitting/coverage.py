"""Finds which inputs the ratings varied. Only the parameters for those are fitted; the rest keep their priors."""

import numpy as np

from legato.pacing.latency import CHOPPY_AFTER_S
from legato.pacing.plans import SKIM_TOKENS_PER_S
from legato.values.ranges import STALL_AFTER_S
from legato_model.columns import STALLED, Column, Floats
from legato_model.curves import MILD_WAIT_S
from legato_model.features import PACE_ALLOWANCE_TOKENS
from legato_model.fitting.ratings import CONTENT, LIKE, OVERALL, RESPONSIVENESS, Ratings
from legato_model.parameters import Parameter

# A quantity has varied if this many rows lie a full step above as many others. Fewer could be a typing error.
_FEWEST_ROWS = 3
# A ratio is ignored where its denominator, in seconds or stalls, is under this.
_LEAST_DENOMINATOR = 0.25
_CHOPPY_PER_STALL_S = STALL_AFTER_S - CHOPPY_AFTER_S
QUARTERS = tuple(Column(column) for column in range(STALLED.start, STALLED.stop))
TRAITS = (Column.EXTRAVERSION, Column.INTUITION, Column.THINKING, Column.JUDGING, Column.PATIENCE)
TASKS = (Column.KNOWLEDGE, Column.CREATIVE, Column.CODE)

# A parameter is fitted if any of its columns varied.
_CONTENT_NEEDS = {
    Parameter.WRONG_QUALITY: (Column.ACCURACY,),
    Parameter.ACCURACY_BEND: (Column.ACCURACY,),
    Parameter.FILLER_LOSS: (Column.DENSITY,),
    Parameter.BREVITY_LOSS: (Column.TOKENS,),
    Parameter.DENSE_TYPES: (Column.EXTRAVERSION, Column.JUDGING),
}
_DELIVERY_NEEDS = {
    Parameter.DELIVERY_FLOOR: (Column.PACE_S_PER_TOKEN, Column.WAIT_S, *QUARTERS),
    Parameter.HALF_TOKENS_PER_S: (Column.PACE_S_PER_TOKEN,),
    Parameter.SPEED_STEEPNESS: (Column.PACE_S_PER_TOKEN,),
    Parameter.WAIT_WEIGHT: (Column.WAIT_S,),
    Parameter.STALL_COUNT_WEIGHT: (Column.STALL_COUNT,),
    Parameter.STALL_TIME_WEIGHT: QUARTERS,
    Parameter.LATE_STALL_RATIO: QUARTERS,
    Parameter.BOUNDARY_RELIEF: (Column.MID_CLAUSE_S, Column.MID_CLAUSE_COUNT),
    Parameter.NO_INDICATOR_EXTRA: (Column.UNINDICATED_WAIT_S, Column.UNINDICATED_STALL_S),
    Parameter.CHOPPY_WEIGHT: (Column.CHOPPY_S,),
    Parameter.EXTRAVERT_PAUSES: (Column.EXTRAVERSION,),
    Parameter.STEADY_TYPES: (Column.EXTRAVERSION, Column.JUDGING),
    Parameter.IMPATIENCE: (Column.PATIENCE,),
    Parameter.CREATIVE_HURRY: (Column.CREATIVE,),
    Parameter.KNOWLEDGE_GRACE: (Column.KNOWLEDGE,),
    Parameter.SLOW_TEXT_WEIGHT: (Column.FELT_PACE_S_PER_TOKEN,),
    Parameter.LONG_WAIT_WEIGHT: (Column.WAIT_S,),
}
DELIVERY_PARAMETERS = frozenset(_DELIVERY_NEEDS)


def paused_s(rows: Floats) -> Floats:
    """The full length of the pauses after the first text. The stall columns omit the first STALL_AFTER_S of each."""
    paused: Floats = rows[:, STALLED].sum(axis=1) + STALL_AFTER_S * rows[:, Column.STALL_COUNT]
    return paused


def flow_s_per_token(rows: Floats) -> Floats:
    """The pace between pauses. The pace column is timed from the request, so pauses alone make that vary."""
    tokens = rows[:, Column.TOKENS]
    elapsed_s = rows[:, Column.PACE_S_PER_TOKEN] * (tokens + PACE_ALLOWANCE_TOKENS)
    flow: Floats = np.maximum((elapsed_s - rows[:, Column.WAIT_S] - paused_s(rows)) / tokens, 1 / SKIM_TOKENS_PER_S)
    return flow


def varied_columns(rows: Floats) -> set[Column]:
    """The columns that varied independently, and not only as a side effect of another."""
    shown = rows[rows[:, Column.PACE_S_PER_TOKEN] > 0]
    stalled_s, wait_s = shown[:, STALLED].sum(axis=1), shown[:, Column.WAIT_S]
    added_pace = shown[:, Column.FELT_PACE_S_PER_TOKEN] - shown[:, Column.PACE_S_PER_TOKEN]
    idle_s = added_pace * (shown[:, Column.TOKENS] + PACE_ALLOWANCE_TOKENS)
    # Each quantity is in units of the least change that a reader could notice. The steps are assumptions.
    steps = {
        Column.ACCURACY: rows[:, Column.ACCURACY] / 0.2,
        Column.DENSITY: rows[:, Column.DENSITY] / 0.2,
        Column.TOKENS: np.log(rows[:, Column.TOKENS]) / np.log(1.5),
        **{column: rows[:, column] for column in (*TRAITS, *TASKS)},
        Column.PACE_S_PER_TOKEN: np.log(flow_s_per_token(shown)) / np.log(1.3),
        Column.WAIT_S: wait_s,
        Column.STALL_COUNT: shown[:, Column.STALL_COUNT] / 0.5,
        **{column: shown[:, column] / 0.5 for column in QUARTERS},
        Column.UNINDICATED_WAIT_S: _share(shown[:, Column.UNINDICATED_WAIT_S], wait_s) / 0.5,
        Column.UNINDICATED_STALL_S: _share(shown[:, Column.UNINDICATED_STALL_S], stalled_s) / 0.5,
        Column.MID_CLAUSE_S: _share(shown[:, Column.MID_CLAUSE_S], stalled_s) / 0.5,
        Column.MID_CLAUSE_COUNT: _share(shown[:, Column.MID_CLAUSE_COUNT], shown[:, Column.STALL_COUNT]) / 0.5,
        Column.CHOPPY_S: shown[:, Column.CHOPPY_S] - _CHOPPY_PER_STALL_S * shown[:, Column.STALL_COUNT],
        Column.FELT_PACE_S_PER_TOKEN: np.maximum(idle_s - stalled_s, 0),
    }
    return {column for column, values in steps.items() if _spread(values) >= 1}


def free_parameters(ratings: Ratings) -> list[Parameter]:
    """The parameters that these ratings can inform."""
    usable = ratings.usable
    of_content = varied_columns(ratings.rows[usable[:, [OVERALL, CONTENT, LIKE]].any(axis=1)])
    of_delivery = varied_columns(
        ratings.rows[usable[:, [OVERALL, RESPONSIVENESS, LIKE]].any(axis=1) & ratings.delivered]
    )
    free = {parameter for parameter, needs in _CONTENT_NEEDS.items() if of_content.intersection(needs)}
    if Column.DENSITY not in of_content:
        free.discard(Parameter.DENSE_TYPES)
    if of_delivery.intersection(_DELIVERY_NEEDS[Parameter.DELIVERY_FLOOR]):
        free |= {parameter for parameter, needs in _DELIVERY_NEEDS.items() if of_delivery.intersection(needs)}
    if np.count_nonzero(ratings.rows[:, Column.WAIT_S] > MILD_WAIT_S) < _FEWEST_ROWS:
        free.discard(Parameter.LONG_WAIT_WEIGHT)
    # Likes have a level of their own, so they say nothing about the level of the ratings.
    if usable[:, [OVERALL, CONTENT]].any():
        free.add(Parameter.BEST_QUALITY)
    return sorted(free)


def _share(part: Floats, whole: Floats) -> Floats:
    large_enough = whole > _LEAST_DENOMINATOR
    return part[large_enough] / whole[large_enough]


def _spread(values: Floats) -> float:
    known = np.sort(values[~np.isnan(values)])
    return float(known[-_FEWEST_ROWS] - known[_FEWEST_ROWS - 1]) if len(known) >= 2 * _FEWEST_ROWS else 0.0
