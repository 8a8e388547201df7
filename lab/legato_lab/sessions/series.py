"""Summarises each measure by system, and finds where third-party rankings disagree with users'."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations, product
from typing import get_args

import msgspec

from legato_lab.sessions.description import Better, Criterion, Filter, Measure, Perspective, Target
from legato_lab.sessions.statistics import SIGNIFICANCE, Sample, p_values

_ORDER = list(product(get_args(Target), get_args(Perspective), get_args(Criterion)))


class Estimate(msgspec.Struct, kw_only=True):
    task: str
    metric: str
    system: str
    mean: float
    sem: float | None
    n: int
    users: int
    target: Target
    perspective: Perspective
    criterion: Criterion
    better: Better | None
    # The systems whose means differ significantly from this one's.
    differs_from: list[str]


class Divergence(msgspec.Struct, kw_only=True):
    """`third_party_metric` puts `system` above `users_prefer`, and `first_person_metric` puts it below."""

    task: str
    third_party_metric: str
    first_person_metric: str
    system: str
    users_prefer: str
    best_for_third_party: bool
    worst_for_users: bool
    # Of the difference in the first-person measure. None where too few users answered.
    p_value: float | None
    significant: bool


@dataclass
class Series:
    """One measure in one task, for every system."""

    task: str
    metric: str
    measure: Measure
    # A benchmark's figures are one number for each system, so their differences are not tested.
    offline: bool = False
    samples: dict[str, Sample] = field(default_factory=lambda: defaultdict(Sample))

    def add_row(
        self, system: str, user: Hashable, number: Callable[[str], float | None], placeholders: Sequence[float] = ()
    ) -> None:
        """Adds one row's value, if it has one and passes the measure's filter. `number` gives the row's columns."""
        if keep := self.filter:
            tested = number(keep.column)
            if tested is None or not keep.compare(tested, keep.bound):
                return
        value = number(self.metric)
        if value is not None and value not in placeholders:
            self.samples[system].add(user, value * self.measure.scale)

    @cached_property
    def filter(self) -> Filter | None:
        return self.measure.filter()

    @property
    def label(self) -> str:
        return self.measure.label or self.metric.replace("_", " ")

    @property
    def title(self) -> str:
        return self.label[:1].upper() + self.label[1:] + (" %" if self.measure.scale == 100 else "")

    @cached_property
    def p_values(self) -> dict[tuple[str, str], float]:
        return p_values(self.samples)

    def differ(self, a: str, b: str) -> bool:
        return self.p_values.get((a, b), 1.0) < SIGNIFICANCE

    def differ_roughly(self, a: str, b: str) -> bool:
        """True if the means are two unclustered standard errors apart, a weaker test than `differ`."""
        one, other = self.samples[a], self.samples[b]
        if one.sem is None or other.sem is None:
            return False
        return abs(one.mean - other.mean) > 2 * math.hypot(one.sem, other.sem)

    def oriented_mean(self, system: str) -> float:
        """The mean, negated where lower is better."""
        return self.samples[system].mean * (-1 if self.measure.better == "lower" else 1)


def in_order(series: Sequence[Series]) -> list[Series]:
    """The series that have values, by task in order of appearance, then by target, perspective and criterion."""
    tasks = list(dict.fromkeys(one.task for one in series))
    filled = (one for one in series if one.samples)
    return sorted(filled, key=lambda one: (tasks.index(one.task), _ORDER.index(one.measure.about)))


def estimates(series: Series) -> Iterator[Estimate]:
    target, perspective, criterion = series.measure.about
    for system, sample in sorted(series.samples.items()):
        yield Estimate(
            task=series.task,
            metric=series.metric,
            system=system,
            mean=sample.mean,
            sem=sample.sem,
            n=sample.count,
            users=0 if series.offline else len(sample.influences),
            target=target,
            perspective=perspective,
            criterion=criterion,
            better=series.measure.better,
            differs_from=[other for other in sorted(series.samples) if series.differ(system, other)],
        )


def divergences(series: Sequence[Series]) -> Iterator[Divergence]:
    ranking = [one for one in series if one.measure.better]
    for third_party, first_person in permutations(ranking, 2):
        perspectives = (third_party.measure.about[1], first_person.measure.about[1])
        if third_party.task == first_person.task and perspectives == ("third_party", "first_person"):
            reversals = sorted(
                _reversals(third_party, first_person), key=lambda r: (not r.best_for_third_party, r.p_value or 0.0)
            )
            yield from reversals[:1]


def _reversals(third_party: Series, first_person: Series) -> Iterator[Divergence]:
    """Third-party leads that users reverse significantly, or where the best system is clearly the users' worst."""
    systems = sorted(third_party.samples.keys() & first_person.samples.keys())
    if not systems:
        return
    top, user_means = max(map(third_party.oriented_mean, systems)), list(map(first_person.oriented_mean, systems))
    for system, other in permutations(systems, 2):
        leads = third_party.oriented_mean(system) > third_party.oriented_mean(other) and (
            third_party.offline or third_party.differ(system, other)
        )
        if not leads or first_person.oriented_mean(system) >= first_person.oriented_mean(other):
            continue
        best, worst = third_party.oriented_mean(system) == top, first_person.oriented_mean(system) == min(user_means)
        if first_person.differ(system, other) or (
            best
            and worst
            and first_person.oriented_mean(other) == max(user_means)
            and first_person.differ_roughly(system, other)
        ):
            yield Divergence(
                task=first_person.task,
                third_party_metric=third_party.metric,
                first_person_metric=first_person.metric,
                system=system,
                users_prefer=other,
                best_for_third_party=best,
                worst_for_users=worst,
                p_value=first_person.p_values.get((system, other)),
                significant=first_person.differ(system, other),
            )
