"""The figures that go with a fitted score: the chance of a like, the spread of ratings, and the known ranges."""

import numpy as np
from scipy.optimize import minimize

from legato_model.columns import NAMES, Floats
from legato_model.fitting.posterior import LIKE_PRIORS
from legato_model.fitting.ratings import LIKE, OVERALL, Ratings
from legato_model.manifest import Manifest

# The prior's rater noise counts as this many ratings. An assumption.
_NOISE_PRIOR_RATINGS = 30
# A feature's known range extends to the highest value that this many ratings reach. An assumption.
_KNOWN_RATINGS = 20


def like_curve(ratings: Ratings, overall: Floats, controlled: Floats) -> tuple[float, float]:
    """The midpoint and slope of the chance of a like: for a new rater, on the average backend and task."""
    start, sd, low, high = np.array([prior[:4] for prior in LIKE_PRIORS], float).T
    known = ratings.usable[:, LIKE]
    liked, scores, offset = ratings.given[known, LIKE], overall[known], controlled[known, LIKE]

    def loss(curve: Floats) -> float:
        odds = curve[1] * (scores - curve[0]) + offset
        return float(np.sum(np.logaddexp(0, odds) - liked * odds) + np.sum(((curve - start) / sd) ** 2) / 2)

    midpoint, slope = minimize(loss, start, bounds=list(zip(low, high, strict=True))).x if known.any() else start
    return float(midpoint), float(slope)


def rater_noise(ratings: Ratings, overall: Floats) -> float:
    """The factor a in: variance = a (MOS - 1)(5 - MOS)."""
    known, prior = ratings.usable[:, OVERALL], Manifest().rater_noise
    if not known.any():
        return prior
    scores = overall[known]
    # The prior counts as ratings in the middle of the scale, where (MOS - 1)(5 - MOS) is 4.
    prior_weight = 4 * _NOISE_PRIOR_RATINGS
    squares = np.sum((ratings.given[known, OVERALL] - scores) ** 2) + prior * prior_weight
    return float(min(squares / (np.sum((scores - 1) * (5 - scores)) + prior_weight), 1.0))


def known_ranges(ratings: Ratings) -> dict[str, tuple[float, float]]:
    """The prior's ranges, widened to what was rated."""
    ranges = Manifest().known_ranges
    if len(ratings) >= _KNOWN_RATINGS:
        reached = dict(zip(NAMES, np.sort(ratings.rows, axis=0)[-_KNOWN_RATINGS], strict=True))
        ranges = {name: (low, max(high, float(reached[name]))) for name, (low, high) in ranges.items()}
    return ranges
