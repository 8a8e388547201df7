"""Kinds of answer that the ratings may never show, such as a wrong one or one with no pause.

An alpha under 1 shrinks every effect of the curves, and the trees restore only those that the ratings show. So the
trees also learn from rated answers changed into each unseen kind, labelled with the effect that the curves predict.
"""

from collections.abc import Iterator

import numpy as np

from legato.pacing.plans import SKIM_TOKENS_PER_S
from legato_model.columns import FIRST_DELIVERY, Column, Floats
from legato_model.features import PACE_ALLOWANCE_TOKENS, READING_TOKENS_PER_S
from legato_model.fitting.coverage import QUARTERS, flow_s_per_token, paused_s, varied_columns

# An assumption: with fewer rows of a kind than this, the trees cannot give it a leaf of its own.
_SEEN_ROWS = 30
# The middle of QoNext's three pause lengths.
_PAUSE_S = 5.0


def unseen_kinds(rows: Floats, sample: Floats) -> Iterator[Floats]:
    """For each kind of answer that `rows` hardly show, `sample` changed into that kind."""
    for column in (Column.ACCURACY, Column.DENSITY):
        for end in (0.0, 1.0):
            if np.count_nonzero(np.abs(rows[:, column] - end) <= 0.25) < _SEEN_ROWS:
                changed = sample.copy()
                changed[:, column] = end
                yield changed
    if not rows[:, Column.PACE_S_PER_TOKEN].all():
        return
    varied = varied_columns(rows)
    if Column.PACE_S_PER_TOKEN not in varied:
        for tokens_per_s in (READING_TOKENS_PER_S, SKIM_TOKENS_PER_S):
            yield _delayed(sample, (1 / tokens_per_s - flow_s_per_token(sample)) * sample[:, Column.TOKENS])
    if np.count_nonzero(rows[:, Column.WAIT_S] + paused_s(rows) < 1) < _SEEN_ROWS:
        smooth = sample.copy()
        smooth[:, FIRST_DELIVERY:] = 0
        yield _delayed(smooth, flow_s_per_token(sample) * sample[:, Column.TOKENS])
    for column in (Column.WAIT_S, *QUARTERS):
        if column not in varied:
            paused = _delayed(sample, np.full(len(sample), _PAUSE_S))
            paused[:, column] += _PAUSE_S
            paused[:, Column.STALL_COUNT] += column != Column.WAIT_S
            yield paused


def _delayed(rows: Floats, delay_s: Floats) -> Floats:
    delayed = rows.copy()
    allowed = rows[:, Column.TOKENS] + PACE_ALLOWANCE_TOKENS
    fastest = rows[:, Column.TOKENS] / SKIM_TOKENS_PER_S / allowed
    delayed[:, Column.PACE_S_PER_TOKEN] = np.maximum(rows[:, Column.PACE_S_PER_TOKEN] + delay_s / allowed, fastest)
    delayed[:, Column.FELT_PACE_S_PER_TOKEN] += delayed[:, Column.PACE_S_PER_TOKEN] - rows[:, Column.PACE_S_PER_TOKEN]
    return delayed
