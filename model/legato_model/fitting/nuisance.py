"""Nuisance effects, which are fitted but not served: the rater, and the answer's backend and task."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from legato_model.columns import Floats
from legato_model.fitting.ratings import CHANNELS, LIKE, Codes, Ratings

# Points of rating. HALIE's raters differ by about 0.65, as computed from its data.
RATER_BIAS_SD = 0.65
# How much raters differ in what delivery costs them, as a share of that cost. An assumption.
_RATER_SLOPE_SD = 0.3
# Wide, so that a backend's better answers are attributed to the backend and not to its speed. An assumption.
_CONTROL_SD = 2.0
# The variances are estimated, with their starting values counted as this many observations.
PRIOR_WEIGHT = 4.0
# Unconstrained, the raters' mean effect would absorb errors that the curves should correct. So it has a penalty of
# its own, which doubles the shrinkage of the mean in a panel of this many raters. An assumption.
_RATERS_TO_TRUST_MEAN = 4
# Rarer backends and tasks than these share one offset, which keeps the fit's cost in proportion to its rows.
_MOST_CONTROLS = 30


def control_columns(ratings: Ratings) -> Floats:
    """One column for each backend and task, scaled so that its coefficient has a standard normal prior.

    They are centred, so the model is left to describe the average backend and task.
    """
    columns: list[Floats] = [np.empty((len(ratings), 0))]
    for codes in (ratings.backend, ratings.task):
        levels, counts = np.unique(codes, return_counts=True)
        if len(levels) > 1:
            flags = codes[:, None] == levels[np.argsort(-counts, kind="stable")[:_MOST_CONTROLS]]
            columns.append(np.asarray(flags - flags.mean(axis=0), np.float64))
    delivered = ratings.delivered
    if delivered.any() and not delivered.all():
        # The curves read an unknown delivery as a perfect one, which it was not.
        columns.append((~delivered[:, None]).astype(np.float64))
    return np.hstack(columns) * _CONTROL_SD


class RaterEffects:
    """For each rater and channel, a bias and a sensitivity to delivery, both shrunk toward zero.

    Without the second, a few sensitive raters who share a trait would be mistaken for an effect of that trait.
    """

    def __init__(self, rater: Codes, channel: Codes, delivery_cost: Floats, like_slope: float) -> None:
        pairs, pair = np.unique(rater * len(CHANNELS) + channel, return_inverse=True)
        count, observation = len(pairs), np.arange(len(rater))
        scale = np.where(channel == LIKE, like_slope, 1.0)
        self.design = sparse.csr_array(
            (np.r_[scale, scale * delivery_cost], (np.r_[observation, observation], np.r_[pair, pair + count])),
            shape=(len(rater), 2 * count),
        )
        self.values = np.zeros(2 * count)
        self._family = np.r_[pairs % len(CHANNELS), pairs % len(CHANNELS) + len(CHANNELS)]
        self._start = np.repeat([RATER_BIAS_SD**2, _RATER_SLOPE_SD**2], len(CHANNELS))
        self._variance = self._start.copy()
        # The squares of `_mean_penalty.T @ values` are the penalty on each family's mean.
        self._mean_penalty = np.eye(len(self._start))[self._family] / np.sqrt(self._start * _RATERS_TO_TRUST_MEAN)

    @property
    def precision(self) -> Floats:
        precision: Floats = 1 / self._variance[self._family]
        return precision

    def penalty(self, values: Floats) -> float:
        return float(self.precision @ values**2 + np.sum((values @ self._mean_penalty) ** 2))

    def eliminate(self, weight: Floats, jacobian: Floats, residual: Floats) -> tuple[Floats, Floats, Floats]:
        """Solves for these effects in terms of a step d in the other unknowns: they become own - coupled @ d.

        Returns own, coupled, and the cross term that the caller's normal equations lose.
        """
        weighted = self.design.T.multiply(weight).tocsr()
        solver = splu((weighted @ self.design + sparse.diags_array(self.precision)).tocsc())
        cross = weighted @ jacobian
        solved = solver.solve(np.column_stack([weighted @ (residual + self.design @ self.values), cross]))
        # Woodbury's identity adds the penalty on the means, and keeps the system sparse.
        penalised = solver.solve(self._mean_penalty)
        solved -= penalised @ np.linalg.solve(
            np.eye(len(self._start)) + self._mean_penalty.T @ penalised, self._mean_penalty.T @ solved
        )
        return solved[:, 0], solved[:, 1:], cross

    def update_variances(self, weight: Floats) -> Floats:
        """MacKay's fixed-point update. Returns the degrees of freedom that the effects take from each channel."""
        information = self.design.power(2).T @ weight
        used = np.bincount(self._family, information / (information + self.precision), len(self._start))
        squares = np.bincount(self._family, self.values**2, len(self._start))
        self._variance = (squares + PRIOR_WEIGHT * self._start) / (used + PRIOR_WEIGHT)
        taken: Floats = used.reshape(2, -1).sum(axis=0)
        return taken

    def shared(self) -> Floats:
        """For each observation, the part of its rater's effects that all raters share, for the trees to learn."""
        counts = np.bincount(self._family, minlength=len(self._start))
        means = np.bincount(self._family, self.values, len(self._start)) / (counts + _RATERS_TO_TRUST_MEAN)
        shared: Floats = self.design @ means[self._family]
        return shared
