"""Means, standard errors, and which differences between systems are more than chance."""

import math
from collections.abc import Hashable, Mapping
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import stdtr

from legato_lab.holm import holm

SIGNIFICANCE = 0.05
# With fewer people than this, a standard error is itself too uncertain to test with. An assumption.
FEWEST_USERS = 5


class Sample:
    """One system's values of one measure, and whose each is. Add them all before reading any figure."""

    def __init__(self) -> None:
        self.values: list[float] = []
        self._users: list[Hashable] = []

    def add(self, user: Hashable, value: float) -> None:
        self.values.append(value)
        self._users.append(user)

    @cached_property
    def mean(self) -> float:
        return math.fsum(self.values) / len(self.values)

    @cached_property
    def squares(self) -> float:
        return float(np.square(np.array(self.values) - self.mean).sum())

    @property
    def sem(self) -> float | None:
        count = len(self.values)
        return math.sqrt(self.squares / (count - 1) / count) if count > 1 else None

    @cached_property
    def pulls(self) -> dict[Hashable, float]:
        """How far each user's values pull the mean."""
        pulls: dict[Hashable, float] = {}
        for user, value in zip(self._users, self.values, strict=True):
            pulls[user] = pulls.get(user, 0.0) + (value - self.mean) / len(self.values)
        return pulls


def p_values(samples: Mapping[str, Sample]) -> dict[tuple[str, str], float]:
    """For each pair of systems that can be tested, both ways round, with Holm's correction for their number."""
    testable = [name for name, sample in samples.items() if len(sample.pulls) >= FEWEST_USERS]
    pairs, corrected = list(combinations(testable, 2)), {}
    for (a, b), p in zip(pairs, holm([_p_value(samples[a], samples[b]) for a, b in pairs]), strict=True):
        corrected[a, b] = corrected[b, a] = p
    return corrected


def _p_value(a: Sample, b: Sample) -> float:
    """A two-sided t-test with errors clustered by user, so that one talkative user does not count as many."""
    users_a, users_b, count_a, count_b = len(a.pulls), len(b.pulls), len(a.values), len(b.values)
    lift_a, lift_b = math.sqrt(users_a / (users_a - 1)), math.sqrt(users_b / (users_b - 1))
    clustered = math.fsum(
        (lift_a * a.pulls.get(user, 0.0) - lift_b * b.pulls.get(user, 0.0)) ** 2 for user in a.pulls | b.pulls
    )
    # Five likes out of five have no variance of their own, which must not pass for certainty.
    pooled = (a.squares + b.squares) / (count_a + count_b - 2) * (1 / count_a + 1 / count_b)
    if math.isclose(a.mean, b.mean, rel_tol=1e-12):
        return 1.0
    error = math.sqrt(max(clustered, pooled))
    return float(2 * stdtr(min(users_a, users_b) - 1, -abs(a.mean - b.mean) / error)) if error else 0.0
