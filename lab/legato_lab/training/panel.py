"""The answers of one training run, in columns, with the levels of their factors and the conditions that those make."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from legato_lab.tables import name_key
from legato_lab.training.answers import TrainingAnswer
from legato_model.columns import Floats
from legato_model.fitting.ratings import Codes, Mask, Ratings, distinct_rows

FACTOR_NAMES = ("Accuracy", "Density", "Speed, tokens/s", "Pause position", "Pause length, s", "First wait, s")
ACCURACY, DENSITY, SPEED = range(3)
# A factor with more values than this is taken as continuous, and binned by quartile.
_MOST_LEVELS = 6


class Levels(NamedTuple):
    labels: list[str]
    # Each answer's level, or -1 where the factor is unknown.
    codes: Codes


@dataclass(frozen=True)
class Panel:
    answers: Sequence[TrainingAnswer]

    @cached_property
    def ratings(self) -> Ratings:
        answers = self.answers
        # Each anonymous answer has a rater of its own.
        raters = [(answer.rater, 0 if answer.rater else index) for index, answer in enumerate(answers)]
        people = [(a.person or name_key(a.rater), index) for a, (_, index) in zip(answers, raters, strict=True)]
        return Ratings(
            rows=np.array([answer.row for answer in answers]),
            given=np.array([answer.given for answer in answers], float),
            rater=_codes(raters),
            person=_codes(people),
            # The empty name comes first, which makes it UNNAMED.
            backend=_codes(["", *(name_key(answer.backend) for answer in answers)])[1:],
            task=_codes([answer.task for answer in answers]),
        )

    @cached_property
    def factors(self) -> Floats:
        return np.array([answer.factors for answer in self.answers], float)

    @cached_property
    def levels(self) -> dict[int, Levels]:
        """The levels of each factor that has more than one."""
        found = {factor: _levels(values) for factor, values in enumerate(self.factors.T)}
        return {factor: levels for factor, levels in found.items() if len(levels.labels) > 1}

    @cached_property
    def condition(self) -> Codes:
        columns = [np.zeros(len(self.answers)), *(levels.codes for levels in self.levels.values())]
        return distinct_rows(np.column_stack(columns))[1]

    @cached_property
    def scaled_factors(self) -> Floats:
        """The factors as a regression takes them: speed by its logarithm, and the mean where one is unknown."""
        factors = self.factors.copy()
        factors[:, SPEED] = np.log(factors[:, SPEED])
        known = ~np.isnan(factors)
        return np.where(known, factors, np.nansum(factors, axis=0) / np.maximum(known.sum(axis=0), 1))

    @cached_property
    def channels(self) -> list[int]:
        """The channels that have ratings."""
        return [int(channel) for channel in np.flatnonzero(self.ratings.usable.any(axis=0))]

    def only(self, chosen: Mask) -> "Panel":
        return Panel([answer for answer, kept in zip(self.answers, chosen, strict=True) if kept])


def _codes(keys: Sequence[object]) -> Codes:
    """Numbered as they first appear, so that respelling the names changes nothing."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def _levels(values: Floats) -> Levels:
    known = ~np.isnan(values)
    shown = values[known].round(6)
    distinct, places = np.unique(shown, return_inverse=True)
    if len(distinct) > _MOST_LEVELS:
        quarter = np.searchsorted(np.quantile(shown, (0.25, 0.5, 0.75)), shown)
        places = np.unique(quarter, return_inverse=True)[1]
    ends = [(shown[places == level].min(), shown[places == level].max()) for level in np.unique(places)]
    codes = np.full(len(values), -1, np.intp)
    codes[known] = places
    return Levels([_short(low) if low == high else f"{_short(low)}–{_short(high)}" for low, high in ends], codes)


def _short(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{round(value, 2):g}"


def group_means(group: Codes, values: Floats) -> Floats:
    """For each value, the mean of its group."""
    means: Floats = np.bincount(group, values)[group] / np.bincount(group)[group]
    return means
