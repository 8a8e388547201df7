"""Fits the judge's logistic models, and predicts for groups that a fit has not seen."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from legato_judge.logistic import Features, Logistic

FOLDS = 5


class Example(NamedTuple):
    features: Features
    # From 0 to 1: a label, or a share.
    target: float
    # Examples of one group stay in one fold.
    group: Hashable
    weight: float = 1.0


def fit_logistic(examples: Sequence[Example], inverse_penalty: float = 1.0) -> Logistic:
    vectorizer = DictVectorizer()
    rows = vectorizer.fit_transform([example.features for example in examples])
    targets, weights = np.array([(example.target, example.weight) for example in examples], float).T
    # A share is fitted as a yes and a no, weighted by it.
    twice = np.tile(np.arange(len(examples)), 2)
    labels, weights = np.repeat([1, 0], len(examples)), np.concatenate([weights * targets, weights * (1 - targets)])
    used = weights > 0
    rows = rows[twice[used]]
    rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    fit = LogisticRegression(C=inverse_penalty, solver="newton-cg", tol=1e-7).fit(rows, labels[used], weights[used])
    # Rounded, so that a rebuild on another machine gives the same file.
    named = zip(vectorizer.feature_names_, fit.coef_[0].round(3).tolist(), strict=True)
    return Logistic(round(float(fit.intercept_[0]), 3), {name: weight for name, weight in named if weight})


def folds_of(groups: Sequence[Hashable]) -> list[int]:
    """Each item's fold. Groups are dealt out in turn, as they first appear."""
    fold = {group: index % FOLDS for index, group in enumerate(dict.fromkeys(groups))}
    return [fold[group] for group in groups]


def held_out(examples: Sequence[Example], inverse_penalty: float = 1.0) -> list[float]:
    """Each example's prediction, by a fit to the other folds."""
    placed = list(zip(examples, folds_of([example.group for example in examples]), strict=True))
    fits = [fit_logistic([e for e, fold in placed if fold != left], inverse_penalty) for left in range(FOLDS)]
    return [fits[fold](example.features) for example, fold in placed]
