"""What a plan is worth: the overall score that the model predicts over the scenarios, less two stated costs."""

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


class Trial(NamedTuple):
    """All that stays the same from one candidate to the next, and room to work in."""

    tables: Tables
    sources: Floats
    lengths: Indexes
    # One feature row per scenario. `try_plan` leaves its delivery in them.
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


@kernel.helper
def prepare(tables: Tables, context: Floats, sources: Floats, lengths: Indexes, urgency: float) -> Trial:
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
    return Trial(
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
    )


@kernel.helper
def try_plan(trial: Trial, knobs: Floats) -> tuple[float, float]:
    """The mean overall score less the cost of flashes, and the mean lag."""
    tables = trial.tables
    score = lag_s = 0.0
    for scenario in range(len(trial.sources)):
        source, row = trial.sources[scenario, : trial.lengths[scenario]], trial.rows[scenario]
        count, summed_lag_s = simulate(source, BREAKS[scenario], knobs, trial.shown)
        shown = trial.shown[:count]
        extract(shown, row)
        lag_s += summed_lag_s / row[Column.TOKENS]
        _stretch(row, trial.tokens)

        curve = ratings(row, tables.parameters, trial.content, trial.weights)[0]
        rule_out(tables.forest, row, trial.delivery_features, trial.possible, trial.alive)
        score += blend(tables.alpha[0], curve, sum_leaves(tables.forest, trial.alive, 0))
        for i in range(1, len(shown)):
            score -= FLASH_COST * (0 < shown[i, Segment.INDICATOR_S] < knobs[Knob.MIN_S])
    return score / len(trial.sources), max(lag_s / len(trial.sources), 0.0)


@kernel.inner
def _stretch(row: Floats, tokens: float) -> None:
    """Carries a row on from the simulated part of an answer to the whole."""
    factor = tokens / row[Column.TOKENS]
    wait_s, allowed = row[Column.WAIT_S], row[Column.TOKENS] + PACE_ALLOWANCE_TOKENS
    for pace in (Column.PACE_S_PER_TOKEN, Column.FELT_PACE_S_PER_TOKEN):
        row[pace] = (wait_s + (row[pace] * allowed - wait_s) * factor) / (tokens + PACE_ALLOWANCE_TOKENS)
    row[Column.TOKENS] = tokens
    for column in range(Column.STALL_COUNT, Column.MID_CLAUSE_COUNT + 1):
        row[column] *= factor
