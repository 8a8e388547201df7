"""Guards against learning that speed does not matter, where slower answers were simply better ones.

Naming the backend, or giving the accuracy, settles that. With neither, nothing in the ratings can tell the two apart.
"""

import dataclasses

import numpy as np

from legato.values import Content, Delivery
from legato.values.answer import TYPICAL_ACCURACY
from legato_model.columns import Column, Floats
from legato_model.curves import curves
from legato_model.fitting.coverage import flow_s_per_token
from legato_model.fitting.posterior import Posterior, fit_curves
from legato_model.fitting.ratings import LIKE, OVERALL, RESPONSIVENESS, UNNAMED, Ratings
from legato_model.parameters import PRIOR_VALUES, Parameter
from legato_model.rows import answer_row

# Speed that seems worth less than this share of the prior's figure is not believed. An assumption.
_BELIEVED_SHARE = 0.5
# Narrow enough that little of a difference between backends is left inside one.
_SPEED_BANDS = 12


def speed_is_confounded(ratings: Ratings, parameters: Floats) -> bool:
    judged = ratings.delivered & ratings.usable[:, [OVERALL, LIKE]].any(axis=1)
    uncontrolled = judged & (ratings.backend == UNNAMED) & (ratings.rows[:, Column.ACCURACY] == TYPICAL_ACCURACY)
    if uncontrolled.sum() <= judged.sum() / 2:
        return False
    # A slow backend and a quick one.
    rows = np.array([answer_row(Delivery(tokens_per_s=speed, tokens=200), Content()) for speed in (10, 50)])
    fitted, prior = (np.ptp(curves(rows, values)[:, OVERALL]) for values in (parameters, PRIOR_VALUES))
    return bool(fitted < _BELIEVED_SHARE * prior)


def fit_curves_within_speed_bands(ratings: Ratings) -> Posterior:
    """Keeps the prior's effect of speed, and controls for each band of speed as if it were a backend."""
    unnamed, backend = (ratings.backend == UNNAMED) & ratings.delivered, ratings.backend.copy()
    flow = flow_s_per_token(ratings.rows[unnamed]).round(6)
    band = np.searchsorted(np.quantile(flow, np.arange(1, _SPEED_BANDS) / _SPEED_BANDS), flow)
    backend[unnamed] = backend.max() + 1 + band
    kept = {Parameter.DELIVERY_FLOOR}
    # Ratings of responsiveness are about speed alone, and can be believed.
    if not ratings.usable[:, RESPONSIVENESS].any():
        kept |= {Parameter.HALF_TOKENS_PER_S, Parameter.SPEED_STEEPNESS}
    return fit_curves(dataclasses.replace(ratings, backend=backend), kept)
