"""The model's curves: overall is content, scaled by delivery down to a floor. Only a long wait goes lower.

Traits act on weights through exp(), so no profile can turn a loss into a gain.
"""

import math

import numpy as np

from legato_model.columns import Column, Floats
from legato_model.features import READING_TOKENS_PER_S
from legato_model.jit import compiler
from legato_model.parameters import Parameter

kernel = compiler(__name__, "legato_model.features", "legato_model.parameters")

# The shapes below are assumptions; the sizes that multiply them are parameters.
# The length at which half of the loss for brevity is gone.
_BRIEF_TOKENS = 100.0
# A wait's cost sets in about here, then grows ever more slowly: HALIE shows none for 1-5 s, Maslych some above 4 s.
_WAIT_KNEE_S = 4.0
# The evidence that waits are mild ends here (Tan). A longer one lowers the worth of the whole answer.
MILD_WAIT_S = 20.0
# Toward such a long wait, a second with an indicator showing counts for this much: the model may be reasoning.
_INDICATED_SHARE = 0.1
# Stalls are set against the time that the answer takes to read, but never less than this.
_SHORTEST_READ_S = 10.0
# In answers that take longer than this to read, it is the stalls per minute that count.
_MEMORY_S = 60.0
# The share of reading time spent in short freezes at which half of their cost is reached.
_HALF_CHOPPY_SHARE = 0.05
# A trait moves the speed that satisfies by this power of what it does to other weights.
_SPEED_TRAIT_POWER = 0.4


@kernel.inner
def _trait(row: Floats, column: int) -> float:
    return 0.0 if math.isnan(row[column]) else float(row[column])


@kernel.inner
def _steadiness(row: Floats) -> float:
    return (_trait(row, Column.JUDGING) - _trait(row, Column.EXTRAVERSION)) / 2


@kernel.in_place
def delay_weight(row: Floats, p: Floats) -> float:
    """How much this reader, on this task, minds text coming late. The population's is 1."""
    leaning = p[Parameter.CREATIVE_HURRY] * row[Column.CREATIVE] - p[Parameter.IMPATIENCE] * _trait(
        row, Column.PATIENCE
    )
    return float(math.exp(leaning) * row[Column.SPEED_SENSITIVITY])


@kernel.inner
def content_quality(row: Floats, p: Floats) -> float:
    """0 to 1."""
    right = 1 - (1 - row[Column.ACCURACY]) ** p[Parameter.ACCURACY_BEND]
    wrong = min(p[Parameter.WRONG_QUALITY], p[Parameter.BEST_QUALITY])
    filler = (
        p[Parameter.FILLER_LOSS] * math.exp(p[Parameter.DENSE_TYPES] * _steadiness(row)) * (1 - row[Column.DENSITY])
    )
    brevity = p[Parameter.BREVITY_LOSS] * _BRIEF_TOKENS / (_BRIEF_TOKENS + row[Column.TOKENS])
    return float((wrong + (p[Parameter.BEST_QUALITY] - wrong) * right) * math.exp(-filler - brevity))


@kernel.in_place
def reader_weights(row: Floats, p: Floats) -> tuple[float, float, float, float]:
    """For this reader and task: the speed that half satisfies, and the weights of waits, stalls and unevenness."""
    delay = delay_weight(row, p)
    pauses = p[Parameter.EXTRAVERT_PAUSES] * _trait(row, Column.EXTRAVERSION)
    impatience = -p[Parameter.IMPATIENCE] * _trait(row, Column.PATIENCE)
    return (
        p[Parameter.HALF_TOKENS_PER_S] * row[Column.READING_SPEED] * delay**_SPEED_TRAIT_POWER,
        p[Parameter.WAIT_WEIGHT] * delay * math.exp(pauses - p[Parameter.KNOWLEDGE_GRACE] * row[Column.KNOWLEDGE]),
        row[Column.STALL_SENSITIVITY] * math.exp(pauses + impatience),
        row[Column.STALL_SENSITIVITY] * math.exp(p[Parameter.STEADY_TYPES] * _steadiness(row)),
    )


@kernel.inner
def delivery_quality(row: Floats, p: Floats, weights: tuple[float, float, float, float]) -> float:
    """0 to 1."""
    half_tokens_per_s, wait_weight, long_stalls, unevenness = weights
    pace = row[Column.PACE_S_PER_TOKEN]
    pace += p[Parameter.SLOW_TEXT_WEIGHT] * max(row[Column.FELT_PACE_S_PER_TOKEN] - pace, 0.0)
    slowness = (pace * half_tokens_per_s) ** p[Parameter.SPEED_STEEPNESS]
    waited_s = row[Column.WAIT_S] + p[Parameter.NO_INDICATOR_EXTRA] * row[Column.UNINDICATED_WAIT_S]

    # A stall at a boundary is relieved of part of its cost. One inside a clause is charged that part again.
    relief, late = p[Parameter.BOUNDARY_RELIEF], p[Parameter.LATE_STALL_RATIO]
    count = (1 - relief) * row[Column.STALL_COUNT] + relief * row[Column.MID_CLAUSE_COUNT]
    stalled_s = relief * row[Column.MID_CLAUSE_S] + p[Parameter.NO_INDICATOR_EXTRA] * row[Column.UNINDICATED_STALL_S]
    for quarter in range(4):
        lateness = (1 + (late - 1) * quarter / 3) * 2 / (1 + late)
        stalled_s += (1 - relief) * lateness * row[Column.STALLED_Q1_S + quarter]

    read_s = max(row[Column.TOKENS] / READING_TOKENS_PER_S, _SHORTEST_READ_S)
    stalls = p[Parameter.STALL_COUNT_WEIGHT] * count * min(_MEMORY_S / read_s, 1.0)
    choppy = p[Parameter.CHOPPY_WEIGHT] * row[Column.CHOPPY_S] / (row[Column.CHOPPY_S] + _HALF_CHOPPY_SHARE * read_s)
    loss = (
        wait_weight * math.log1p((waited_s / _WAIT_KNEE_S) ** 2) / 2
        + long_stalls * p[Parameter.STALL_TIME_WEIGHT] * stalled_s / read_s
        + unevenness * (stalls + choppy)
    )
    return float(math.exp(-loss) / (1 + slowness))


@kernel.inner
def _long_wait_factor(row: Floats, p: Floats) -> float:
    """1 until the first wait, with any stalling that outlasts the answer's reading time, is no longer mild."""
    stalled_s = 0.0
    for quarter in range(4):
        stalled_s += row[Column.STALLED_Q1_S + quarter]
    wait_s = _INDICATED_SHARE * row[Column.WAIT_S] + (1 - _INDICATED_SHARE) * row[Column.UNINDICATED_WAIT_S]
    stalled_s = _INDICATED_SHARE * stalled_s + (1 - _INDICATED_SHARE) * row[Column.UNINDICATED_STALL_S]
    wait_s += max(stalled_s - row[Column.TOKENS] / READING_TOKENS_PER_S, 0.0)
    minutes = max(wait_s - MILD_WAIT_S, 0.0) / 60
    return float(1 / (1 + p[Parameter.LONG_WAIT_WEIGHT] * minutes * minutes))


@kernel.inner
def ratings(
    row: Floats, p: Floats, content: float, weights: tuple[float, float, float, float]
) -> tuple[float, float, float]:
    """Overall, content and responsiveness, 1 to 5, given the row's `content_quality` and `reader_weights`."""
    floor, delivery, factor = p[Parameter.DELIVERY_FLOOR], delivery_quality(row, p, weights), _long_wait_factor(row, p)
    return 1 + 4 * factor * content * (floor + (1 - floor) * delivery), 1 + 4 * content, 1 + 4 * factor * delivery


@kernel
def curves(rows: Floats, p: Floats) -> Floats:
    """The three ratings of each row."""
    out = np.empty((len(rows), 3))
    weights = (0.0, 0.0, 0.0, 0.0)
    for i in range(len(rows)):
        row = rows[i]
        if i == 0 or not _same_reader_and_task(row, rows[i - 1]):
            weights = reader_weights(row, p)
        out[i, 0], out[i, 1], out[i, 2] = ratings(row, p, content_quality(row, p), weights)
    return out


@kernel.inner
def _same_reader_and_task(row: Floats, other: Floats) -> bool:
    same = True
    for column in range(Column.KNOWLEDGE, Column.TOKENS):
        same &= _trait(row, column) == _trait(other, column)
    return same
