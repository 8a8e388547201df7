"""QoNext's analyses of the ratings themselves: means by level, principal components, and sensitivities by trait."""

from collections.abc import Iterator, Sequence

import numpy as np
from statsmodels.stats.multitest import multipletests

from legato_lab.clustered import t_test
from legato_lab.training.panel import DENSITY, FACTOR_NAMES, Panel, group_means
from legato_lab.training.results import Component, LevelMean, TraitEffect
from legato_model.columns import Column, Floats
from legato_model.fitting.ratings import CHANNELS, LIKE, RESPONSIVENESS, Codes

_TRAITS = {
    Column.EXTRAVERSION: ("E/I", "extraverts", "introverts"),
    Column.INTUITION: ("N/S", "intuitive types", "sensing types"),
    Column.THINKING: ("T/F", "thinking types", "feeling types"),
    Column.JUDGING: ("J/P", "judging types", "perceiving types"),
    Column.PATIENCE: ("Patience", "patient raters", "impatient raters"),
}
FEWEST_PER_SIDE = 5
# The chance of reporting any effect of a trait in a panel that has none. Stricter than the usual 5%, because
# findings about personality get quoted.
FAMILY_ERROR_RATE = 0.01
_FEWEST_FOR_COMPONENTS = 30
_COMPONENTS = 4


def level_means(panel: Panel) -> Iterator[LevelMean]:
    ratings = panel.ratings
    for factor, (labels, codes) in panel.levels.items():
        for channel in panel.channels:
            for level, label in enumerate(labels):
                if (chosen := (codes == level) & ratings.usable[:, channel]).any():
                    given = ratings.given[chosen, channel]
                    people = _by_person(ratings.person[chosen], given, np.ones(len(given)))
                    interval = t_test(people).interval if people.shape[1] > 1 else None
                    mean = float(given.mean())
                    yield LevelMean(FACTOR_NAMES[factor], label, CHANNELS[channel], len(given), mean, interval)


def components(panel: Panel) -> list[Component]:
    """Of the factors and the ratings together, each standardised, over the answers that have every common rating."""
    usable = panel.ratings.usable
    common = [channel for channel in panel.channels if usable[:, channel].sum() >= usable.sum(axis=0).max() / 2]
    complete = usable[:, common].all(axis=1)
    columns = {FACTOR_NAMES[factor]: panel.scaled_factors[complete, factor] for factor in panel.levels}
    for channel in common:
        name = "Like" if channel == LIKE else f"{CHANNELS[channel].capitalize()} rating"
        columns[name] = panel.ratings.given[complete, channel]
    if complete.sum() < _FEWEST_FOR_COMPONENTS:
        return []
    columns = {name: values for name, values in columns.items() if np.ptp(values) > 1e-9}
    if len(columns) < 3:
        return []
    variances, vectors = np.linalg.eigh(np.corrcoef(list(columns.values())))
    found = []
    for variance, vector in list(zip(variances.clip(0), vectors.T, strict=True))[::-1][:_COMPONENTS]:
        loadings = vector * np.sqrt(variance) * np.sign(vector[np.abs(vector).argmax()])
        found.append(Component(float(variance / len(columns)), dict(zip(columns, loadings.tolist(), strict=True))))
    return found


def trait_effects(panel: Panel, channels: Sequence[int]) -> list[TraitEffect]:
    """Compares the two sides of each trait in how far each factor moves their ratings. Smallest p first."""
    effects = sorted((e for channel in channels for e in _trait_effects(panel, channel)), key=lambda e: e.p_value)
    p_values = multipletests([effect.p_value for effect in effects], method="holm")[1].tolist() if effects else []
    for effect, corrected in zip(effects, p_values, strict=True):
        effect.p_value, effect.found = corrected, corrected < FAMILY_ERROR_RATE
    return effects


def _trait_effects(panel: Panel, channel: int) -> Iterator[TraitEffect]:
    rated = panel.ratings.usable[:, channel]
    ratings, factors = panel.ratings[rated], list(panel.levels)
    # Only differences within one rater, backend and task count, so their biases cannot be mistaken for a slope.
    stratum = np.unique(np.c_[ratings.rater, ratings.backend, ratings.task], axis=0, return_inverse=True)[1].ravel()
    values = panel.scaled_factors[rated][:, factors]
    within = _centred(stratum, np.column_stack([ratings.given[:, channel], values]))
    given, inputs = within[:, 0], within[:, 1:]
    for index, factor in enumerate(factors):
        span = float(np.ptp(np.quantile(values[:, index], (0.05, 0.95))))
        if not span or (channel == RESPONSIVENESS and factor <= DENSITY):
            continue
        for column, (trait, *sides) in _TRAITS.items():
            masks = [ratings.rows[:, column] == side for side in (1, -1)]
            first, second = (_slopes(ratings.person[m], given[m], inputs[m] / span, index) for m in masks)
            if first is not None and second is not None:
                difference = t_test(first, second)
                yield TraitEffect(
                    trait=trait,
                    factor=FACTOR_NAMES[factor],
                    target=CHANNELS[channel],
                    sides=(sides[0], sides[1]),
                    people=(first.shape[1], second.shape[1]),
                    change=(_weighted_mean(first), _weighted_mean(second)),
                    difference_interval=difference.interval,
                    p_value=difference.p_value,
                )


def _slopes(person: Codes, given: Floats, inputs: Floats, index: int) -> Floats | None:
    """Each person's slope on one input controlling for the others. None if too few people saw that input vary."""
    if len(np.unique(person[np.abs(inputs[:, index]) > 1e-9])) < FEWEST_PER_SIDE:
        return None
    others, pair = np.delete(inputs, index, axis=1), np.column_stack([given, inputs[:, index]])
    given, alone = (pair - others @ np.linalg.lstsq(others, pair)[0]).T
    slopes = _by_person(person, alone * given, alone**2)
    return slopes if alone.std() > 1e-6 and slopes.shape[1] > 1 else None


def _by_person(person: Codes, weighted: Floats, weights: Floats) -> Floats:
    """A row of each person's weighted mean, over a row of their weights. Those with no weight are left out."""
    totals, weight = np.bincount(person, weighted), np.bincount(person, weights)
    counted = weight > 1e-9 * weight.sum()
    return np.array([totals[counted] / weight[counted], weight[counted]])


def _weighted_mean(people: Floats) -> float:
    return float(np.average(people[0], weights=people[1]))


def _centred(group: Codes, columns: Floats) -> Floats:
    return np.column_stack([column - group_means(group, column) for column in columns.T])
