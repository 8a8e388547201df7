"""The maximum a posteriori estimate of the curves' parameters.

Ratings are Gaussian about the curves, and likes are logistic in the overall curve. Gauss-Newton steps, kept within the
parameters' bounds, fit the curves together with the raters' effects and the controls.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear
from scipy.special import expit

from legato_model.columns import FIRST_DELIVERY, Floats
from legato_model.curves import curves
from legato_model.fitting.coverage import free_parameters
from legato_model.fitting.nuisance import PRIOR_WEIGHT, RaterEffects, control_columns
from legato_model.fitting.ratings import CHANNELS, CONTENT, LIKE, OVERALL, Codes, Ratings, distinct_rows
from legato_model.manifest import Manifest
from legato_model.parameters import PRIORS, Parameter, Prior

# HALIE's ratings scatter by about 0.8 once the rater's bias is removed, as computed from its data.
_NOISE_SD = 0.8
LIKE_PRIORS = (
    Prior(Manifest().like_midpoint, 1.5, -20, 20, "Wide: products differ greatly in their share of likes (A)"),
    Prior(Manifest().like_slope, 0.5, 0.05, 20, "A"),
)
_MOST_STEPS = 30
# In units of each prior's SD.
_CONVERGED_STEP = 0.01
_FINITE_DIFFERENCE = 1e-5


class Residuals(NamedTuple):
    """One target's ratings less the curves' predictions, in points. A like is a noisy rating of the overall score."""

    row: Codes
    value: Floats
    # 1 for a rating of typical noise.
    weight: Floats


class Posterior(NamedTuple):
    parameters: Floats
    # The standard deviation of each fitted parameter, by Laplace's approximation.
    sd: dict[Parameter, float]
    residuals: list[Residuals]
    # For each row and channel, what its backend and task add.
    controlled: Floats


def fit_curves(ratings: Ratings, kept: Collection[Parameter] = ()) -> Posterior:
    """Parameters in `kept` stay at the prior, as do those that the ratings cannot inform."""
    problem = _Problem(ratings, [parameter for parameter in free_parameters(ratings) if parameter not in kept])
    for _ in range(_MOST_STEPS):
        if problem.step() < _CONVERGED_STEP:
            break
    return problem.posterior()


class _Problem:
    """The unknowns are the curves' parameters, the two of the likes, and then each channel's controls."""

    def __init__(self, ratings: Ratings, curve_parameters: list[Parameter]) -> None:
        self.shape = ratings.given.shape
        self.row, self.channel = np.nonzero(ratings.usable)
        self.given, self.is_like = ratings.given[self.row, self.channel], self.channel == LIKE
        self.target = np.where(self.is_like, OVERALL, self.channel)
        self.rows, place = distinct_rows(ratings.rows)
        self.place = place[self.row]

        controls = control_columns(ratings)[self.row]
        self.controls = np.hstack([controls * (self.channel == c)[:, None] for c in np.unique(self.channel)])
        priors = [*PRIORS.values(), *LIKE_PRIORS]
        self.first_control = len(priors)
        priors += [Prior(0, 1, -np.inf, np.inf, "")] * self.controls.shape[1]
        self.start, self.sd, self.low, self.high = np.array([prior[:4] for prior in priors], float).T.copy()
        self.curve_parameters = curve_parameters
        self.free = np.array([*self.curve_parameters, *range(len(PRIORS), len(priors))])
        self.unknowns = self.start.copy()
        self.noise = np.full(len(CHANNELS), _NOISE_SD**2)
        self.hessian = np.eye(len(self.free))
        self.raters = RaterEffects(ratings.rater[self.row], self.channel, self._delivery_cost(), LIKE_PRIORS[1].value)

    def step(self) -> float:
        """Takes one step, and returns its size."""
        linear = self._linear_predictor(self.unknowns, self.raters.values)
        residual, weight = self._working_residuals(linear)
        jacobian, sd = self._jacobian(), self.sd[self.free]
        own, coupled, cross = self.raters.eliminate(weight, jacobian, residual)
        self.hessian = jacobian.T @ (jacobian * weight[:, None]) - cross.T @ coupled + np.eye(len(sd))
        gradient = jacobian.T @ (weight * residual) - cross.T @ (own - self.raters.values)
        gradient -= (self.unknowns - self.start)[self.free] / sd
        root = cholesky(self.hessian)
        bounds = [(bound - self.unknowns)[self.free] / sd for bound in (self.low, self.high)]
        step = lsq_linear(root, solve_triangular(root, gradient, trans="T"), bounds, method="bvls").x

        before = self._loss(self.unknowns, self.raters.values)
        for share in 0.5 ** np.arange(8):
            unknowns = self.unknowns.copy()
            unknowns[self.free] += share * step * sd
            unknowns = unknowns.clip(self.low, self.high)
            effects = self.raters.values + share * (own - coupled @ step - self.raters.values)
            if self._loss(unknowns, effects) <= before:
                self.unknowns, self.raters.values = unknowns, effects
                self._update_variances()
                return float(share * np.abs(step).max())
        return 0.0

    def posterior(self) -> Posterior:
        residual, weight = self._working_residuals(self._linear_predictor(self.unknowns, self.raters.values))
        slope = np.where(self.is_like, self.unknowns[self.first_control - 1], 1.0)
        residual, weight = (residual + self.raters.shared()) / slope, weight * slope**2 * self.noise[self.target]
        controlled = np.zeros(self.shape)
        controlled[self.row, self.channel] = self.controls @ self.unknowns[self.first_control :]
        sd = np.sqrt(np.diag(np.linalg.inv(self.hessian))) * self.sd[self.free]
        masks = [self.target == target for target in range(LIKE)]
        return Posterior(
            parameters=self.unknowns[: len(PRIORS)],
            sd=dict(zip(self.curve_parameters, map(float, sd), strict=False)),
            residuals=[Residuals(self.row[mask], residual[mask], weight[mask]) for mask in masks],
            controlled=controlled,
        )

    def _scores(self, unknowns: Floats) -> Floats:
        return curves(self.rows, unknowns[: len(PRIORS)])[self.place, self.target]

    def _linear_predictor(self, unknowns: Floats, effects: Floats) -> Floats:
        """The expected rating, or the log odds of a like."""
        scores, (midpoint, slope) = self._scores(unknowns), unknowns[len(PRIORS) : self.first_control]
        scores = np.where(self.is_like, slope * (scores - midpoint), scores)
        linear: Floats = scores + self.controls @ unknowns[self.first_control :] + self.raters.design @ effects
        return linear

    def _working_residuals(self, linear: Floats) -> tuple[Floats, Floats]:
        """The residuals and weights of the least-squares problem that matches the likelihood here."""
        chance = expit(linear)
        variance = np.maximum(chance * (1 - chance), 1e-4)
        return (
            np.where(self.is_like, (self.given - chance) / variance, self.given - linear),
            np.where(self.is_like, variance, 1 / self.noise[self.channel]),
        )

    def _loss(self, unknowns: Floats, effects: Floats) -> float:
        linear = self._linear_predictor(unknowns, effects)
        squared = (self.given - linear) ** 2 / (2 * self.noise[self.channel])
        misfit = np.where(self.is_like, np.logaddexp(0, linear) - self.given * linear, squared).sum()
        return float(misfit + (np.sum(((unknowns - self.start) / self.sd) ** 2) + self.raters.penalty(effects)) / 2)

    def _jacobian(self) -> Floats:
        """The derivatives with respect to the free unknowns, each in units of its prior's SD."""
        scores, (midpoint, slope) = self._scores(self.unknowns), self.unknowns[len(PRIORS) : self.first_control]
        columns = []
        for parameter in self.curve_parameters:
            moved = self.unknowns.copy()
            moved[parameter] += (change := _FINITE_DIFFERENCE * self.sd[parameter])
            columns.append((self._scores(moved) - scores) / change * np.where(self.is_like, slope, 1.0))
        columns += [-slope * self.is_like, (scores - midpoint) * self.is_like]
        jacobian: Floats = np.column_stack([*columns, self.controls]) * self.sd[self.free]
        return jacobian

    def _update_variances(self) -> None:
        residual, weight = self._working_residuals(self._linear_predictor(self.unknowns, self.raters.values))
        left = np.bincount(self.channel, minlength=len(CHANNELS)) - self.raters.update_variances(weight)
        squares = np.bincount(self.channel, residual**2, len(CHANNELS))
        self.noise = (squares + PRIOR_WEIGHT * _NOISE_SD**2) / (np.maximum(left, 0) + PRIOR_WEIGHT)

    def _delivery_cost(self) -> Floats:
        """The points that the prior takes off each observation for its delivery, about their mean."""
        perfect = self.rows.copy()
        perfect[:, FIRST_DELIVERY:] = 0
        cost: Floats = curves(perfect, self.start[: len(PRIORS)])[self.place, self.target] - self._scores(self.start)
        for channel in set(self.channel) - {CONTENT}:
            cost[self.channel == channel] -= cost[self.channel == channel].mean()
        return cost
