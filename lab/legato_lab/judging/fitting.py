"""Fits the judge's logistic models, and predicts for groups that a fit has not seen."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from legato_judge.logistic import Features, Logistic
from legato_model.columns import Floats

FOLDS = 5


class Example(NamedTuple):
    features: Features
    # From 0 to 1: a label, or a share.
    target: float
    # Examples of one group stay in one fold.
    group: Hashable
    weight: float = 1.0


def fit_logistic(examples: Sequence[Example], inverse_penalty: float = 1.0) -> Logistic:
    """With a ridge penalty. Unlike scikit-learn's, it takes shares as targets, and needs no extra installed."""
    names = sorted({name for example in examples for name in example.features})
    rows = _rows(examples, names)
    targets, weights = np.array([(example.target, example.weight) for example in examples], float).T
    # The last column is the intercept's, which is free.
    penalty = np.append(np.full(len(names), 1 / inverse_penalty), 0.0)

    def loss(fit: Floats) -> tuple[float, Floats]:
        log_odds = rows @ fit
        value = weights @ (np.logaddexp(0, log_odds) - targets * log_odds) + penalty @ fit**2 / 2
        return value, rows.T @ (weights * (expit(log_odds) - targets)) + penalty * fit

    def curvature(fit: Floats, direction: Floats) -> Floats:
        chances = expit(rows @ fit)
        return np.asarray(rows.T @ (weights * chances * (1 - chances) * (rows @ direction)) + penalty * direction)

    best = minimize(loss, np.zeros(len(penalty)), jac=True, hessp=curvature, method="trust-ncg")
    # Rounded, so that a rebuild on another machine gives the same file.
    *fitted, intercept = best.x.round(3).tolist()
    return Logistic(intercept, {name: weight for name, weight in zip(names, fitted, strict=True) if weight})


def _rows(examples: Sequence[Example], names: Sequence[str]) -> csr_array:
    column = {name: index for index, name in enumerate(names)}
    values = np.fromiter((value for e in examples for value in (*e.features.values(), 1.0)), float)
    columns = np.fromiter((at for e in examples for at in (*map(column.get, e.features), len(names))), np.int32)
    ends = np.cumsum([0, *(len(example.features) + 1 for example in examples)])
    return csr_array((values, columns, ends), shape=(len(examples), len(names) + 1))


def folds_of(groups: Sequence[Hashable]) -> list[int]:
    """Each item's fold. Groups are dealt out in turn, as they first appear."""
    fold = {group: index % FOLDS for index, group in enumerate(dict.fromkeys(groups))}
    return [fold[group] for group in groups]


def held_out(examples: Sequence[Example]) -> list[float]:
    """Each example's prediction, by a fit to the other folds."""
    placed = list(zip(examples, folds_of([example.group for example in examples]), strict=True))
    fits = [fit_logistic([e for e, fold in placed if fold != left]) for left in range(FOLDS)]
    return [fits[fold](example.features) for example, fold in placed]
