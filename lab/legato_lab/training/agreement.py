"""How well predictions agree with ratings and with likes."""

import numpy as np
from scipy import stats

from legato_lab.training.results import Agreement, LikeFigures
from legato_model.columns import Floats

_CALIBRATION_BINS = 10
_FEWEST_IN_BIN = 20
# So that one confident miss does not make the log loss infinite.
_LEAST_CHANCE = 1e-3


def rmse(predicted: Floats, given: Floats) -> float:
    return float(np.sqrt(np.mean((predicted - given) ** 2)))


def agreement(predicted: Floats, given: Floats) -> Agreement:
    srcc = plcc = krcc = None
    if min(np.ptp(predicted), np.ptp(given)) > 1e-9:
        measures = (stats.spearmanr, stats.pearsonr, stats.kendalltau)
        srcc, plcc, krcc = (float(measure(predicted, given).statistic) for measure in measures)
    return Agreement(len(given), rmse(predicted, given), srcc, plcc, krcc)


def like_figures(chance: Floats, liked: Floats) -> LikeFigures:
    chance = chance.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    bins = min(max(len(liked) // _FEWEST_IN_BIN, 1), _CALIBRATION_BINS)
    # Cut by value, so that equal chances share a bin whatever the order of the rows.
    place = np.searchsorted(np.quantile(chance, np.arange(1, bins) / bins), chance)
    members = [place == index for index in np.unique(place)]
    curve = [(float(chance[inside].mean()), float(liked[inside].mean())) for inside in members]
    threshold = float(liked.mean())
    likes = float(np.mean(chance[liked == 1] > threshold)) if threshold > 0 else None
    dislikes = float(np.mean(chance[liked == 0] <= threshold)) if threshold < 1 else None
    return LikeFigures(
        count=len(liked),
        log_loss=float(-np.mean(np.log(np.where(liked == 1, chance, 1 - chance)))),
        calibration_error=float(np.abs(np.bincount(place, chance - liked)).sum() / len(liked)),
        threshold=threshold,
        like_recall=likes,
        dislike_recall=dislikes,
        balanced_accuracy=None if likes is None or dislikes is None else (likes + dislikes) / 2,
        calibration=curve,
    )
