"""What the users of a holdout experiment did: the result of GetExperiment."""

from collections.abc import Sequence
from enum import StrEnum

from legato.values.base import Value


class Measure(StrEnum):
    OVERALL = "overall"
    CONTENT = "content"
    RESPONSIVENESS = "responsiveness"
    LIKE = "like"
    STOPPED = "stopped"
    SKIPPED = "skipped"
    REGENERATED = "regenerated"
    ANSWERS_PER_USER = "answers_per_user"


class Sample(Value, frozen=True, kw_only=True):
    """One measure in one arm. Each row stands for `users` users who have the same count of answers and the same sum."""

    measure: Measure
    holdout: bool
    # None stands for all backends.
    backend: str | None = None
    counts: Sequence[float]
    sums: Sequence[float]
    users: Sequence[int]


class Experiment(Value, frozen=True, kw_only=True):
    holdout_share: float
    started_unix_s: float
    latest_unix_s: float
    new_users_per_day: float | None = None
    predicted_gain: float
    predicted_dislike_ratio: float
    samples: Sequence[Sample]
    other_experiments: int


class ExperimentSnapshot(Value, frozen=True, kw_only=True):
    """The result of GetExperiment. Without `as_of_unix_s`, the store is still being read."""

    experiment: Experiment | None = None
    as_of_unix_s: float | None = None
