"""Predicts ratings that the fit has not seen: those of other people, and those at other levels of a factor."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from legato_lab.training.agreement import agreement, rmse
from legato_lab.training.baselines import BASELINES, baseline_inputs, predict_baseline
from legato_lab.training.panel import FACTOR_NAMES, Panel, group_means
from legato_lab.training.raters import FEWEST_FOR_MEAN, without_bias
from legato_lab.training.results import Ablation, Agreement, UnseenLevels
from legato_model.columns import Floats
from legato_model.fitting.boosting import TreeConfig
from legato_model.fitting.coverage import TRAITS
from legato_model.fitting.fit import fit
from legato_model.fitting.ratings import CHANNELS, OVERALL, Codes, Mask
from legato_model.model import Model

FOLDS = 5
# With two levels, leaving one out leaves nothing to learn the factor from.
_FEWEST_LEVELS = 3

# For each predictor, a value for each answer and channel.
Predictions = dict[str, Floats]


def predict(model: Model, rows: Floats) -> Floats:
    """The three scores, and the chance of a like."""
    scores = model.score(rows)
    return np.column_stack([scores, [model.like_probability(overall) for overall in scores[:, OVERALL]]])


class Validation:
    """`references` are models that are not refitted, such as the prior. `done` is called after each fit."""

    def __init__(self, panel: Panel, references: Mapping[str, Model], seed: int, done: Callable[[], object]) -> None:
        self._panel, self._seed, self._done = panel, seed, done
        self._inputs = baseline_inputs(panel)
        self._references = {name: predict(model, panel.ratings.rows) for name, model in references.items()}

    def unseen_raters(self, folds: Codes) -> Predictions:
        """Every choice of the fit, alpha too, is made again inside each fold."""
        return self._held_out(folds, self._panel.channels, BASELINES, self._inputs, None)

    def unseen_levels(self, channel: int, tree_configs: Mapping[str, TreeConfig]) -> Iterator[UnseenLevels]:
        """The trees reuse the `tree_configs` of the full fit, to save time."""
        given = self._panel.ratings.given[:, channel]
        # The raters are the same here, so a baseline that saw their traits would win by learning who is generous.
        inputs = self._inputs[:, : -len(TRAITS)]
        for factor in factors_to_hold_out(self._panel, channel):
            codes = self._panel.levels[factor].codes
            predictions = self._held_out(codes, [channel], ("linear", "lightgbm"), inputs, tree_configs)
            rated = self._panel.ratings.usable[:, channel] & (codes >= 0)
            errors = {name: rmse(values[rated, channel], given[rated]) for name, values in predictions.items()}
            yield UnseenLevels(FACTOR_NAMES[factor], CHANNELS[channel], errors)

    def ablation(self, folds: Codes, channel: int) -> Iterator[Ablation]:
        """Uses plain LightGBM on the factors alone, since Legato's curves would add the prior's effect for each."""
        rated = self._panel.ratings.usable[:, channel]
        factors = list(self._panel.levels)
        if len(np.unique(folds[rated])) < 2 or not factors:
            return

        def error(left_out: int | None) -> float:
            inputs = self._inputs[:, factors] * [factor != left_out for factor in factors]
            predicted = np.empty(len(folds))
            for fold in np.unique(folds):
                predicted[folds == fold] = self._baseline("lightgbm", inputs, folds == fold, channel)
            return rmse(predicted[rated], self._panel.ratings.given[rated, channel])

        complete = error(None)
        for factor in factors:
            yield Ablation(FACTOR_NAMES[factor], CHANNELS[channel], complete, error(factor))

    def _held_out(
        self,
        parts: Codes,
        channels: Sequence[int],
        baselines: Sequence[str],
        inputs: Floats,
        tree_configs: Mapping[str, TreeConfig] | None,
    ) -> Predictions:
        ratings = self._panel.ratings
        ours = np.full(ratings.given.shape, np.nan)
        theirs = {name: ours.copy() for name in baselines}
        for part in np.unique(parts[parts >= 0]):
            held = parts == part
            ours[held] = predict(
                fit(ratings[~held], seed=self._seed, tree_configs=tree_configs).model, ratings.rows[held]
            )
            for name, values in theirs.items():
                for channel in channels:
                    values[held, channel] = self._baseline(name, inputs, held, channel)
            self._done()
        return {"legato": ours, **self._references, **theirs}

    def _baseline(self, name: str, inputs: Floats, held: Mask, channel: int) -> Floats:
        seen = ~held & self._panel.ratings.usable[:, channel]
        if not seen.any():
            return self._references["prior"][held, channel]
        given = self._panel.ratings.given[seen, channel]
        return predict_baseline(name, inputs[seen], given, inputs[held], channel, self._seed)


def factors_to_hold_out(panel: Panel, channel: int) -> list[int]:
    rated = panel.ratings.usable[:, channel]
    return [
        factor
        for factor, (_, codes) in panel.levels.items()
        if len(np.unique(codes[rated & (codes >= 0)])) >= _FEWEST_LEVELS
    ]


def compare(panel: Panel, predictions: Predictions, channel: int) -> dict[str, dict[str, Agreement]]:
    """Each predictor's agreement with the ratings, in each view of them that the data allow."""
    rated = panel.ratings.usable[:, channel]
    given, condition = panel.ratings.given[rated, channel], panel.condition[rated]
    predicted = {name: values[rated, channel] for name, values in predictions.items()}
    views = {"as_given": {name: agreement(values, given) for name, values in predicted.items()}}

    unbiased = without_bias(panel, channel)[rated]
    # From a few raters alone the figures would not be comparable with those above.
    if (known := ~np.isnan(unbiased)).mean() >= 0.5:
        views["bias_removed"] = {name: agreement(values[known], unbiased[known]) for name, values in predicted.items()}
    means = {name: condition_means(condition, values) for name, values in predicted.items()}
    if len(rated_means := condition_means(condition, given)) >= FEWEST_FOR_MEAN:
        views["condition_means"] = {name: agreement(values, rated_means) for name, values in means.items()}
    return views


def condition_means(condition: Codes, values: Floats) -> Floats:
    """The mean of each condition that was rated often enough."""
    _, first, counts = np.unique(condition, return_index=True, return_counts=True)
    return group_means(condition, values)[first[counts >= FEWEST_FOR_MEAN]]
