"""The one engine for every log: values in, each system's figures and the disagreements between rankings out."""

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
    # Of the users' side. None where too few users answered.
    p_value: float | None
    significant: bool


@dataclass
class Series:
    """One measure in one task, for every system."""

    task: str
    metric: str
    measure: Measure
    # A benchmark's figures are one number for each system, and are taken at their word.
    offline: bool = False
    samples: dict[str, Sample] = field(default_factory=lambda: defaultdict(Sample))

    def take(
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

    def apart(self, a: str, b: str) -> bool:
        """By two plain standard errors: less than significance asks, but more than noise usually gives."""
        one, other = self.samples[a], self.samples[b]
        if one.sem is None or other.sem is None:
            return False
        return abs(one.mean - other.mean) > 2 * math.hypot(one.sem, other.sem)

    def merit(self, system: str) -> float:
        return self.samples[system].mean * (-1 if self.measure.better == "lower" else 1)


def in_order(series: Sequence[Series]) -> list[Series]:
    """Those with any values, by task as first met, then by target, perspective and criterion."""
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
            users=0 if series.offline else len(sample.pulls),
            target=target,
            perspective=perspective,
            criterion=criterion,
            better=series.measure.better,
            differs_from=[other for other in sorted(series.samples) if series.differ(system, other)],
        )


def divergences(series: Sequence[Series]) -> Iterator[Divergence]:
    ranking = [one for one in series if one.measure.better]
    for outside, own in permutations(ranking, 2):
        perspectives = (outside.measure.about[1], own.measure.about[1])
        if outside.task == own.task and perspectives == ("third_party", "first_person"):
            reversals = sorted(_reversals(outside, own), key=lambda r: (not r.best_for_third_party, r.p_value or 0.0))
            yield from reversals[:1]


def _reversals(outside: Series, own: Series) -> Iterator[Divergence]:
    """A clear third-party lead that users reverse significantly, or that makes its best their clear worst."""
    systems = sorted(outside.samples.keys() & own.samples.keys())
    if not systems:
        return
    top, own_merits = max(map(outside.merit, systems)), list(map(own.merit, systems))
    for system, other in permutations(systems, 2):
        leads = outside.merit(system) > outside.merit(other) and (outside.offline or outside.differ(system, other))
        if not leads or own.merit(system) >= own.merit(other):
            continue
        best, worst = outside.merit(system) == top, own.merit(system) == min(own_merits)
        if own.differ(system, other) or (
            best and worst and own.merit(other) == max(own_merits) and own.apart(system, other)
        ):
            yield Divergence(
                task=own.task,
                third_party_metric=outside.metric,
                first_person_metric=own.metric,
                system=system,
                users_prefer=other,
                best_for_third_party=best,
                worst_for_users=worst,
                p_value=own.p_values.get((system, other)),
                significant=own.differ(system, other),
            )
