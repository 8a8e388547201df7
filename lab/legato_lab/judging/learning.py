"""Fits the chance of a like to a team's thumbs, and keeps the fit only if it beats length alone on held-out users."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from legato.errors import InvalidArgumentError
from legato_judge.likes import LENGTH_FEATURES, LikeModel
from legato_lab.judging.fitting import FOLDS, Example, fit_logistic, folds_of, held_out

# Assumptions: with fewer, a fold can lack a verdict of one kind, and the comparison says nothing.
FEWEST_OF_EACH, FEWEST_USERS = 20, 10
_RESAMPLES = 400
# The gain over length must hold in this share of resampled users, so that luck keeps one useless fit in twenty.
_CONFIDENCE = 0.95


class Learnt(NamedTuple):
    verdicts: int
    users: int
    # On held-out users.
    auc: float
    length_auc: float
    # The lower confidence bound of the difference between the two.
    least_gain: float
    # None unless the fit is worth keeping.
    model: LikeModel | None


def learn_likes(examples: Sequence[Example], judge: str) -> Learnt:
    """An example's target is 1 for a like and 0 for a dislike, and its group is its user."""
    liked = np.array([example.target for example in examples], bool)
    users = np.unique([str(example.group) for example in examples], return_inverse=True)[1]
    user_count, likes = len(set(users)), int(liked.sum())
    if min(likes, len(liked) - likes) < FEWEST_OF_EACH or user_count < FEWEST_USERS:
        raise InvalidArgumentError(
            f"--learn: needs {FEWEST_OF_EACH} likes and {FEWEST_OF_EACH} dislikes from {FEWEST_USERS} users; "
            f"there are {likes:,} and {len(liked) - likes:,} from {user_count:,}"
        )
    folds = np.array(folds_of([example.group for example in examples]))
    if any(len(set(liked[folds != fold])) < 2 for fold in range(FOLDS)):
        raise InvalidArgumentError("--learn: all the likes or all the dislikes come from too few users to hold any out")
    lengths = [e._replace(features={name: e.features[name] for name in LENGTH_FEATURES}) for e in examples]
    fitted, by_length = (np.unique(held_out(some), return_inverse=True)[1] for some in (examples, lengths))
    least_gain = _least_gain(liked, fitted, by_length, users)
    model = LikeModel(judge=judge, logistic=fit_logistic(examples)) if least_gain > 0 else None
    auc, length_auc = (_auc(ranks, liked, np.ones(len(liked))) for ranks in (fitted, by_length))
    return Learnt(len(examples), user_count, auc, length_auc, least_gain, model)


def _least_gain(liked: np.ndarray, fitted: np.ndarray, by_length: np.ndarray, users: np.ndarray) -> float:
    """By the bootstrap over users. Length counts as no worse than chance, which a held-out fit to noise can be."""
    random, count = np.random.default_rng(0), users.max() + 1
    gains = []
    for _ in range(_RESAMPLES):
        weights = np.bincount(random.integers(count, size=count), minlength=count)[users]
        if weights[liked].any() and weights[~liked].any():
            gains.append(_auc(fitted, liked, weights) - max(_auc(by_length, liked, weights), 0.5))
    return float(np.quantile(gains, 1 - _CONFIDENCE))


def _auc(ranks: np.ndarray, liked: np.ndarray, weights: np.ndarray) -> float:
    """From the ranks of the predictions, so that a resample needs no sort."""
    likes, dislikes = (np.bincount(ranks, weights * side) for side in (liked, ~liked))
    return float(likes @ (dislikes.cumsum() - dislikes / 2) / (likes.sum() * dislikes.sum()))
