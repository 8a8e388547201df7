"""Means, standard errors, and which differences between systems are more than chance."""

import math
from collections.abc import Hashable, Mapping
from functools import cached_property
from itertools import combinations

from scipy.special import stdtr, stdtrit

SIGNIFICANCE = 0.05
# With fewer people than this, a standard error is itself too uncertain to test with. An assumption.
FEWEST_USERS = 5


class Sample:
    """One system's values of one measure, as totals for each user. Add them all before reading any figure."""

    def __init__(self) -> None:
        self.count = 0
        self.mean = 0.0
        # The sum of squared distances from the mean, by Welford's method.
        self.squares = 0.0
        self._total = 0.0
        self._users: dict[Hashable, tuple[int, float]] = {}

    def add(self, user: Hashable, value: float) -> None:
        before = self.mean if self.count else value
        self.count += 1
        self._total += value
        # Equal values keep their exact mean, so that rounding errors do not show as variance.
        self.mean = before if value == before else self._total / self.count
        self.squares += abs((value - before) * (value - self.mean))
        count, total = self._users.get(user, (0, 0.0))
        self._users[user] = count + 1, total + value

    @property
    def sem(self) -> float | None:
        return math.sqrt(self.squares / (self.count - 1) / self.count) if self.count > 1 else None

    @property
    def margin(self) -> float | None:
        """Half the width of the mean's 95% interval, clustered by user. None with too few users."""
        users = len(self.influences)
        if users < FEWEST_USERS:
            return None
        clustered = math.sqrt(math.fsum(influence**2 for influence in self.influences.values()) * users / (users - 1))
        return float(stdtrit(users - 1, 1 - SIGNIFICANCE / 2)) * max(clustered, self.sem or 0.0)

    @cached_property
    def influences(self) -> dict[Hashable, float]:
        """Each user's summed residuals over the count: the terms of the cluster-robust variance."""
        return {user: (total - count * self.mean) / self.count for user, (count, total) in self._users.items()}


def p_values(samples: Mapping[str, Sample]) -> dict[tuple[str, str], float]:
    """For each pair of systems that can be tested, both ways round, with Holm's correction for their number."""
    testable = [name for name, sample in samples.items() if len(sample.influences) >= FEWEST_USERS]
    raw = sorted((_p_value(samples[a], samples[b]), a, b) for a, b in combinations(testable, 2))
    # statsmodels collects garbage at each correction, which makes a log with many measures several times slower.
    corrected, largest = {}, 0.0
    for rank, (p, a, b) in enumerate(raw):
        corrected[a, b] = corrected[b, a] = largest = max(largest, min(p * (len(raw) - rank), 1.0))
    return corrected


def _p_value(a: Sample, b: Sample) -> float:
    """A two-sided t-test with errors clustered by user, so that one talkative user does not count as many.

    Unlike `clustered.t_test`, it allows one user to appear in both samples.
    """
    users_a, users_b, count_a, count_b = len(a.influences), len(b.influences), a.count, b.count
    scale_a, scale_b = math.sqrt(users_a / (users_a - 1)), math.sqrt(users_b / (users_b - 1))
    clustered = math.fsum(
        (scale_a * a.influences.get(user, 0.0) - scale_b * b.influences.get(user, 0.0)) ** 2
        for user in a.influences | b.influences
    )
    # A floor on the variance: five likes out of five have none, but are not certain.
    pooled = (a.squares + b.squares) / (count_a + count_b - 2) * (1 / count_a + 1 / count_b)
    if math.isclose(a.mean, b.mean, rel_tol=1e-12):
        return 1.0
    error = math.sqrt(max(clustered, pooled))
    return float(2 * stdtr(min(users_a, users_b) - 1, -abs(a.mean - b.mean) / error)) if error else 0.0
