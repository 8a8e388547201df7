"""Means and their differences, with intervals that count each person once however many ratings they gave."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from legato_model.columns import Floats
from legato_model.fitting.ratings import Codes

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    value: float
    variance: float
    # Degrees of freedom.
    freedom: float

    @property
    def interval(self) -> tuple[float, float]:
        reach = float(stats.t.ppf((1 + CONFIDENCE) / 2, self.freedom) * np.sqrt(self.variance))
        return self.value - reach, self.value + reach

    @property
    def p_value(self) -> float:
        """Against a true value of zero."""
        return float(2 * stats.t.sf(abs(self.value) / np.sqrt(self.variance), self.freedom)) if self.variance else 1.0

    def minus(self, other: "Estimate") -> "Estimate":
        """For estimates from different people, with Welch's degrees of freedom."""
        variance = self.variance + other.variance
        spread = self.variance**2 / self.freedom + other.variance**2 / other.freedom
        return Estimate(self.value - other.value, variance, variance**2 / spread if spread else self.freedom)


def ratio(person: Codes, numerator: Floats, denominator: Floats) -> Estimate | None:
    """sum(numerator) / sum(denominator), with its variance by leaving out one person at a time.

    None where fewer than two people count toward it.
    """
    above, below = np.bincount(person, numerator), np.bincount(person, denominator)
    counted = below > 1e-9 * below.sum()
    above, below = above[counted], below[counted]
    if len(below) < 2:
        return None
    without = (above.sum() - above) / (below.sum() - below)
    # Kish's effective number: a few heavy raters leave fewer degrees of freedom than their head count.
    people = below.sum() ** 2 / np.sum(below**2)
    return Estimate(float(above.sum() / below.sum()), float((len(below) - 1) * without.var()), max(people - 1, 1.0))


def mean(person: Codes, values: Floats) -> Estimate | None:
    return ratio(person, values, np.ones(len(values)))


def group_means(group: Codes, values: Floats) -> Floats:
    """For each value, the mean of its group."""
    means: Floats = np.bincount(group, values)[group] / np.bincount(group)[group]
    return means
