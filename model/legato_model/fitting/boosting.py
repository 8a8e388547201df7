"""Boosts monotone trees on the curves' residuals, and tunes them by cross-validation over people."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import lightgbm
import numpy as np

from legato_model.columns import FIRST_DELIVERY, MONOTONE, NAMES, WIDTH, Column, Floats
from legato_model.curves import curves
from legato_model.fitting.coverage import TASKS, TRAITS, varied_columns
from legato_model.fitting.posterior import Posterior
from legato_model.fitting.ratings import CONTENT, RESPONSIVENESS, Mask, Ratings, assign_folds, distinct_rows
from legato_model.fitting.unseen import unseen_kinds
from legato_model.trees import MAX_LEAVES

# Cautious settings for ratings whose noise is as large as their signal. Set by judgement, not by a search.
_SETTINGS = {
    "objective": "l2",
    "num_leaves": MAX_LEAVES,
    "learning_rate": 0.15,
    "lambda_l2": 20.0,
    # Equal rows are merged into one, so a leaf's size is its weight.
    "min_sum_hessian_in_leaf": 20.0,
    "min_data_in_leaf": 1,
    "min_data_in_bin": 1,
    "max_bin": 63,
    # An unknown trait then reads as 0, which lies between its two sides.
    "use_missing": False,
    "monotone_constraints": MONOTONE,
    "monotone_constraints_method": "intermediate",
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}
# The largest is limited by the cost of serving.
_ROUNDS = (3, 10, 30, 60, 120)
_ALPHAS = (0.75, 0.5)
_FOLDS = 3
_FEWEST_RATINGS = 100
# The held-out gain, in standard errors, needed to add columns, and to lower alpha or add rounds.
_ERRORS_FOR_COLUMNS, _ERRORS_FOR_TUNING = 2.0, 0.5
# Each unseen kind of answer weighs this share of the ratings, and must keep this share of its effect.
_UNSEEN_WEIGHT, _UNSEEN_KEPT = 0.1, 0.9
_UNSEEN_SAMPLE = 400
# Effects of fewer points than this are within the trees' own noise.
_NOISE_POINTS = 0.02
# LightGBM splits just above an exact zero, which would charge any wait at all as the shortest one that was rated.
_ABOVE_ZERO = 1e-9
# Most users have no profile, so trees that read traits must also learn what to do without them.
_HIDDEN_PROFILES, _HIDDEN_TRAITS = 0.3, 0.1


class TreeConfig(NamedTuple):
    """The inputs and hyperparameters of one target's trees."""

    columns: frozenset[Column]
    alpha: float = 1.0
    rounds: int = _ROUNDS[-1]


class Boosting:
    """One target's residuals, and the trees that can be trained on them."""

    def __init__(self, ratings: Ratings, posterior: Posterior, target: int, seed: int) -> None:
        row, value, weight = posterior.residuals[target]
        delivered = ratings.delivered[row]
        # To a tree, an unknown delivery would look like a perfect one.
        kept = delivered if target != CONTENT and delivered.any() else np.ones(len(row), bool)
        self._rows, self._person = ratings.rows[row[kept]], ratings.person[row[kept]]
        self._residual, self._weight = value[kept], weight[kept]
        self._parameters, self._target, self._seed = posterior.parameters, target, seed
        self._curve = self._curve_of(self._rows)
        self._sample = np.random.default_rng(seed).permutation(len(self._rows))[:_UNSEEN_SAMPLE]

    def choose(self) -> TreeConfig | None:
        """The simplest config that no other clearly beats on held-out people. None if there is too little data."""
        if self._weight.sum() < _FEWEST_RATINGS or len(np.unique(self._person)) < _FOLDS:
            return None
        varied = varied_columns(self._rows)
        content = varied & {Column.ACCURACY, Column.DENSITY}
        delivery = {c for c in varied if c >= FIRST_DELIVERY and self._rows[:, Column.PACE_S_PER_TOKEN].all()}
        other = {CONTENT: delivery, RESPONSIVENESS: content}.get(self._target, set())
        best, errors = self._validate(TreeConfig(frozenset((content | delivery | varied & {Column.TOKENS}) - other)))
        for change in (*_ALPHAS, other, varied & {*TRAITS, *TASKS}):
            if isinstance(change, float):
                candidate = TreeConfig(best.columns, change)
            elif change:
                candidate = TreeConfig(best.columns | change, best.alpha)
            else:
                continue
            candidate, candidate_errors = self._validate(candidate)
            needed = _ERRORS_FOR_COLUMNS if candidate.alpha == best.alpha else _ERRORS_FOR_TUNING
            if self._gain(errors, candidate_errors) > needed and self._keeps_unseen_effects(candidate):
                best, errors = candidate, candidate_errors
        return best

    def train(self, config: TreeConfig, chosen: Mask | None = None) -> lightgbm.Booster:
        chosen = np.ones(len(self._rows), bool) if chosen is None else chosen
        rows, label, weight = (np.concatenate(part) for part in zip(*self._examples(config, chosen), strict=True))
        rows, place = distinct_rows(rows)
        total = np.bincount(place, weight)
        data = lightgbm.Dataset(
            rows, np.bincount(place, weight * label) / total, weight=total, feature_name=list(NAMES)
        )
        return lightgbm.train({**_SETTINGS, "seed": self._seed}, data, config.rounds)

    def _examples(self, config: TreeConfig, chosen: Mask) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Rows, labels and weights: of the ratings, and then of each unseen kind of answer."""
        label = self._residual + (1 - config.alpha) * self._curve
        parts = [(self._rows[chosen], label[chosen], self._weight[chosen])]
        columns = set(config.columns)
        among = chosen[self._sample]
        if config.alpha < 1 and among.any():
            weight = np.full(among.sum(), _UNSEEN_WEIGHT * self._weight[chosen].sum() / among.sum())
            for changed, effect, new_columns in self._unseen:
                parts.append((changed[among], (label[self._sample] + (1 - config.alpha) * effect)[among], weight))
                columns |= new_columns
        random = np.random.default_rng(self._seed)
        for rows, labels, weights in parts:
            visible = np.where(np.nan_to_num(rows) == 0, _ABOVE_ZERO, rows)
            hidden = random.random((len(rows), 1)) < _HIDDEN_PROFILES
            hidden = hidden | (random.random((len(rows), len(TRAITS))) < _HIDDEN_TRAITS)
            # Exactly 0, as in serving. Were it just above, a split at zero would put "unknown" with the negative side.
            visible[:, TRAITS] = np.where(hidden, 0, np.nan_to_num(rows[:, TRAITS]))
            visible[:, [column for column in range(WIDTH) if column not in columns]] = 0
            yield visible, labels, weights

    def _validate(self, config: TreeConfig) -> tuple[TreeConfig, Floats]:
        """The config with the fewest rounds that do about as well as any, and its held-out errors."""
        folds = assign_folds(self._person, _FOLDS, self._seed)
        trees = np.empty((len(_ROUNDS), len(folds)))
        for fold in range(_FOLDS):
            held = folds == fold
            booster = self.train(config, ~held)
            visible = self._rows[held]
            # Columns that the trees cannot read are blanked, so that more rows merge.
            visible[:, [c for c in (*TRAITS, *TASKS) if c not in config.columns]] = 0
            rows, place = distinct_rows(visible)
            for index, rounds in enumerate(_ROUNDS):
                trees[index, held] = np.asarray(booster.predict(rows, num_iteration=rounds, num_threads=1))[place]
        errors = self._weight * (self._residual + (1 - config.alpha) * self._curve - trees) ** 2
        least = errors[errors.sum(axis=1).argmin()]
        index = next(index for index in range(len(_ROUNDS)) if self._gain(errors[index], least) <= _ERRORS_FOR_TUNING)
        return config._replace(rounds=_ROUNDS[index]), errors[index]

    def _gain(self, errors: Floats, candidate_errors: Floats) -> float:
        """By how many standard errors the candidate is better, with each person as one observation."""
        gains = np.bincount(np.unique(self._person, return_inverse=True)[1], errors - candidate_errors)
        return float(gains.mean() / (gains.std(ddof=1) / np.sqrt(len(gains)) + 1e-12))

    def _keeps_unseen_effects(self, config: TreeConfig) -> bool:
        if config.alpha == 1:
            return True
        booster = self.train(config)
        before = np.asarray(booster.predict(self._rows[self._sample], num_threads=1))
        for changed, effects, _ in self._unseen:
            effect = float(effects.mean())
            kept = config.alpha * effect + np.mean(np.asarray(booster.predict(changed, num_threads=1)) - before)
            if np.sign(effect) * kept < _UNSEEN_KEPT * abs(effect) - _NOISE_POINTS:
                return False
        return True

    @cached_property
    def _unseen(self) -> list[tuple[Floats, Floats, set[Column]]]:
        """For each unseen kind that has an effect: the modified sample, the effect, and the columns that changed."""
        sample, varied, kinds = self._rows[self._sample], varied_columns(self._rows), []
        for changed in unseen_kinds(self._rows, sample):
            if (effect := self._curve_of(changed) - self._curve[self._sample]).any():
                kinds.append((changed, effect, varied_columns(np.vstack([changed, sample])) - varied))
        return kinds

    def _curve_of(self, rows: Floats) -> Floats:
        return curves(rows, self._parameters)[:, self._target]
