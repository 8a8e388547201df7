"""The search's objective: the mean overall score over the scenarios, less costs for lag and a flashing indicator."""

import math
from typing import NamedTuple

import numpy as np

from legato_controller.knobs import Knob
from legato_controller.scenarios import BREAKS, MAX_SEGMENTS
from legato_controller.simulate import scratch, simulate
from legato_model.columns import FIRST_DELIVERY, WIDTH, Column, Floats
from legato_model.curves import content_quality, delay_weight, ratings, reader_weights
from legato_model.features import PACE_ALLOWANCE_TOKENS, Segment, extract
from legato_model.jit import compiler
from legato_model.scoring import Tables, blend
from legato_model.trees import Indexes, Masks, rule_out, sum_leaves

kernel = compiler(__name__, "legato_controller.scenarios", "legato_controller.simulate", "legato_model.scoring")

# Points for text being a second late on average, for the average reader. It grows with the square of a
# reader's delay weight, since an impatient one minds stalls more too, and should still get less lag. Assumptions.
LAG_COST_PER_S = 0.015
# Points for an indicator that comes up in mid-answer only to go again. An assumption.
FLASH_COST = 0.003
# A candidate this many points short after half of the scenarios is dropped. benchmarks/search.py shows what that costs.
_DROP_MARGIN = 0.003


class Evaluation(NamedTuple):
    """A plan's objective, with its mean score and lag over all the scenarios and over the first half of them."""

    value: float
    score: float
    lag_s: float
    half_score: float
    half_lag_s: float


# Loses to any plan.
WORST = Evaluation(-math.inf, 0.0, 0.0, 0.0, 0.0)


class Workspace(NamedTuple):
    """What stays the same from one candidate to the next, and scratch arrays."""

    tables: Tables
    sources: Floats
    lengths: Indexes
    # One feature row per scenario. `evaluate` writes the delivery columns.
    rows: Floats
    shown: Floats
    # The overall score's leaves that the reader and the content leave possible.
    possible: Masks
    alive: Masks
    delivery_features: Indexes
    tokens: float
    content: float
    weights: tuple[float, float, float, float]
    lag_cost_per_s: float
    lag_share: float


@kernel.helper
def prepare(
    tables: Tables, context: Floats, sources: Floats, lengths: Indexes, urgency: float, lag_share: float
) -> Workspace:
    rows = np.empty((len(sources), WIDTH))
    for scenario in range(len(sources)):
        for column in range(WIDTH):
            rows[scenario, column] = context[column]
    forest, of_context = tables.forest, 0
    for feature in forest.features:
        of_context += feature < FIRST_DELIVERY
    possible = np.empty(forest.first_words[1], np.uint64)
    rule_out(forest, context, forest.features[:of_context], forest.masks[0], possible)
    p = tables.parameters
    return Workspace(
        tables,
        sources,
        lengths,
        rows,
        scratch(MAX_SEGMENTS, BREAKS.shape[1]),
        possible,
        np.empty(len(possible), np.uint64),
        forest.features[of_context:],
        context[Column.TOKENS],
        content_quality(context, p),
        reader_weights(context, p),
        LAG_COST_PER_S * urgency * delay_weight(context, p) ** 2,
        lag_share,
    )


@kernel.helper
def evaluate(work: Workspace, knobs: Floats, free_lag_s: float, best: Evaluation, min_gain: float) -> Evaluation:
    """Runs a plan through the scenarios. Only lag beyond `free_lag_s` is charged.

    Gives WORST if the first half of them show that it will not beat `best` by `min_gain`.
    """
    count = len(work.sources)
    score = lag_s = half_score = half_lag_s = 0.0
    for scenario in range(count):
        if scenario and scenario == count // 2:
            half_score, half_lag_s = score / scenario, lag_s / scenario
            # Two plans differ by much the same in each scenario, even where the scenarios differ widely.
            likely_score = best.score + half_score - best.half_score
            likely_lag_s = best.lag_s + half_lag_s - best.half_lag_s
            if likely_score - _lag_cost(work, likely_lag_s - free_lag_s) < best.value + min_gain - _DROP_MARGIN:
                return WORST
        one_score, one_lag_s = _run_scenario(work, knobs, scenario)
        score, lag_s = score + one_score, lag_s + one_lag_s
    score, lag_s = score / count, max(lag_s / count, 0.0)
    return Evaluation(score - _lag_cost(work, lag_s - free_lag_s), score, lag_s, half_score, half_lag_s)


@kernel.inner
def _run_scenario(work: Workspace, knobs: Floats, scenario: int) -> tuple[float, float]:
    """The overall score less the cost of flashes, and the mean lag."""
    tables, source, row = work.tables, work.sources[scenario, : work.lengths[scenario]], work.rows[scenario]
    count, summed_lag_s = simulate(source, BREAKS[scenario], knobs, work.shown)
    shown = work.shown[:count]
    extract(shown, row)
    lag_s = summed_lag_s / row[Column.TOKENS]
    _extrapolate(row, work.tokens)

    curve = ratings(row, tables.parameters, work.content, work.weights)[0]
    rule_out(tables.forest, row, work.delivery_features, work.possible, work.alive)
    score = blend(tables.alpha[0], curve, sum_leaves(tables.forest, work.alive, 0))
    for i in range(1, len(shown)):
        score -= FLASH_COST * (0 < shown[i, Segment.INDICATOR_S] < knobs[Knob.MIN_S])
    return score, lag_s


@kernel.inner
def _lag_cost(work: Workspace, lag_s: float) -> float:
    """Small under a second, and steep beyond. An assumption."""
    lag_s = work.lag_share * max(lag_s, 0.0)
    return work.lag_cost_per_s * lag_s * (1 + 2 * lag_s**4) / 3


@kernel.inner
def _extrapolate(row: Floats, tokens: float) -> None:
    """Scales a row from the simulated part of an answer to the whole."""
    factor = tokens / row[Column.TOKENS]
    wait_s, allowed = row[Column.WAIT_S], row[Column.TOKENS] + PACE_ALLOWANCE_TOKENS
    for pace in (Column.PACE_S_PER_TOKEN, Column.FELT_PACE_S_PER_TOKEN):
        row[pace] = (wait_s + (row[pace] * allowed - wait_s) * factor) / (tokens + PACE_ALLOWANCE_TOKENS)
    row[Column.TOKENS] = tokens
    for column in range(Column.STALL_COUNT, Column.MID_CLAUSE_COUNT + 1):
        row[column] *= factor
