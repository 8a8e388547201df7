"""Screens raters, and measures their bias, against the mean of each condition. No model plays a part."""

import numpy as np

from legato_lab.training.panel import Panel, group_means
from legato_lab.training.results import Rejection
from legato_model.columns import Floats
from legato_model.fitting.ratings import LIKE, Codes

# A condition's mean, and a rater's bias, need this many ratings. Screening a rater needs more. Assumptions.
FEWEST_FOR_MEAN = 5
_FEWEST_TO_SCREEN = 20
# ITU-R BT.500, as restated by Li et al. 2020.
_OUTLIER_SHARE, _IMBALANCE, _NORMAL_KURTOSIS = 0.05, 0.3, (2, 4)
# That rule sees no outliers in heavy-tailed conditions, and passes a rater who always gives 3. So a rater's
# correlation with the panel must also reach the first share of the median rater's. Nobody is rejected unless that
# median reaches the second figure. Both are assumptions.
_LEAST_CORRELATION, _AGREEING_PANEL = 0.3, 0.5
# Among sound raters 4.6% of ratings are outliers by chance, so that rule alone rejects many of them. It is applied
# only to raters whose correlation is under this share of the median rater's. An assumption.
_DOUBTFUL_CORRELATION = 0.75


def screen(panel: Panel) -> tuple[Panel, list[Rejection], int]:
    """The panel without its unreliable raters, who those were, and how many raters could be screened."""
    ratings = panel.ratings
    row, channel = np.nonzero(ratings.usable[:, :LIKE])
    cell = panel.condition[row] * LIKE + channel
    repeated = np.bincount(cell)[cell] >= FEWEST_FOR_MEAN
    row, cell, given = row[repeated], cell[repeated], ratings.given[row, channel][repeated]
    raters, first, rater = np.unique(ratings.rater[row], return_index=True, return_inverse=True)
    counts = np.bincount(rater)
    screened = np.bincount(rater[np.unique(row, return_index=True)[1]]) >= _FEWEST_TO_SCREEN
    if screened.sum() < FEWEST_FOR_MEAN:
        return panel, [], 0

    mean = group_means(cell, given)
    variance = group_means(cell, (given - mean) ** 2)
    kurtosis = group_means(cell, (given - mean) ** 4) / np.maximum(variance**2, 1e-12)
    normal = (kurtosis >= _NORMAL_KURTOSIS[0]) & (kurtosis <= _NORMAL_KURTOSIS[1])
    threshold = np.sqrt(variance * np.where(normal, 4, 20))
    above, below = np.bincount(rater, given > mean + threshold), np.bincount(rater, given < mean - threshold)
    outliers = above + below
    erratic = (outliers > _OUTLIER_SHARE * counts) & (np.abs(above - below) < _IMBALANCE * outliers)

    correlation = _correlations(rater, given, mean)
    typical = float(np.median(correlation[screened]))
    erratic &= correlation < _DOUBTFUL_CORRELATION * typical
    uncorrelated = correlation < _LEAST_CORRELATION * typical
    rejected = np.flatnonzero(screened & (erratic | uncorrelated) & (typical >= _AGREEING_PANEL))
    rejections = [
        Rejection(
            rater=panel.answers[row[first[index]]].rater,
            reason=f"follows the panel with r = {correlation[index]:.2f} against a median of {typical:.2f}, "
            f"and {outliers[index] / counts[index]:.0%} of ratings are outliers",
        )
        for index in rejected
    ]
    kept = panel.only(~np.isin(ratings.rater, raters[rejected])) if rejections else panel
    return kept, rejections, int(screened.sum())


def without_bias(panel: Panel, channel: int) -> Floats:
    """Each rating less its rater's bias, as in ITU-T P.913. NaN where the rater gave too few to tell."""
    usable = panel.ratings.usable[:, channel]
    given, rater = panel.ratings.given[usable, channel], panel.ratings.rater[usable]
    condition = panel.condition[usable]
    # A rating that is nearly its condition's only one would hide the bias.
    repeated = np.bincount(condition)[condition] >= FEWEST_FOR_MEAN
    counts = np.bincount(rater, repeated)
    bias = np.bincount(rater, repeated * (given - group_means(condition, given))) / np.maximum(counts, 1)
    unbiased = np.full(len(usable), np.nan)
    unbiased[usable] = np.where(counts[rater] >= FEWEST_FOR_MEAN, given - bias[rater], np.nan)
    return unbiased


def _correlations(group: Codes, first: Floats, second: Floats) -> Floats:
    first, second = first - group_means(group, first), second - group_means(group, second)
    scale = np.sqrt(np.bincount(group, first**2) * np.bincount(group, second**2))
    correlations: Floats = np.bincount(group, first * second) / np.maximum(scale, 1e-9)
    return correlations
