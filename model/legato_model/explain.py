"""What each factor cost an answer."""

import numpy as np

from legato.pacing.plans import SKIM_TOKENS_PER_S
from legato_model.columns import INTERRUPTIONS, STALLED, WIDTH, Column, Floats
from legato_model.features import PACE_ALLOWANCE_TOKENS
from legato_model.model import Model


def points_lost(model: Model, rows: Floats) -> Floats:
    """For each row, the overall points that making each factor alone perfect wins, in the order of PointsLost."""
    tokens, wait_s, stalled_s = rows[:, Column.TOKENS], rows[:, Column.WAIT_S], rows[:, STALLED].sum(axis=1)
    allowed = tokens + PACE_ALLOWANCE_TOKENS
    elapsed_s, skim_s = rows[:, Column.PACE_S_PER_TOKEN] * allowed, tokens / SKIM_TOKENS_PER_S

    variants = np.tile(rows, (6, 1, 1))
    _, accurate, dense, prompt, fast, smooth = variants
    accurate[:, Column.ACCURACY] = 1
    dense[:, Column.DENSITY] = 1
    prompt[:, [Column.WAIT_S, Column.UNINDICATED_WAIT_S]] = 0
    prompt[:, Column.PACE_S_PER_TOKEN] = (elapsed_s - wait_s) / allowed
    fast[:, Column.PACE_S_PER_TOKEN] = np.minimum(wait_s + stalled_s + skim_s, elapsed_s) / allowed
    smooth[:, INTERRUPTIONS] = 0
    smooth[:, Column.PACE_S_PER_TOKEN] = np.maximum(elapsed_s - stalled_s, wait_s + skim_s) / allowed
    # What the felt pace adds is put down to the stalls, or to the speed where there were none.
    added = rows[:, Column.FELT_PACE_S_PER_TOKEN] - rows[:, Column.PACE_S_PER_TOKEN]
    for variant, kept in ((prompt, added), (fast, np.minimum(added, stalled_s / allowed)), (smooth, 0)):
        variant[:, Column.FELT_PACE_S_PER_TOKEN] = variant[:, Column.PACE_S_PER_TOKEN] + kept

    overall = model.score(variants.reshape(-1, WIDTH))[:, 0].reshape(6, -1)
    lost: Floats = np.maximum(overall[1:] - overall[0], 0).T
    return lost
