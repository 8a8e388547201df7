"""Gathers a holdout experiment from the store, as samples that hold no ids."""

import threading
import time
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

from legato.values import Experiment, ExperimentSnapshot, Measure, Sample, Verdict
from legato.values.figures import DAY_S, HOUR_S
from legato_service.rated import STUDY_MEASURE, RatedAnswer
from legato_service.store import Store
from legato_service.store.experiments import Counts, Participant, holdout_share_of

RATINGS = (Measure.OVERALL, Measure.CONTENT, Measure.RESPONSIVENESS, Measure.LIKE)
# Reading an experiment scans the store. A worker spends at most this share of its time on that.
_SCAN_SHARE = 0.02
_SHORTEST_REUSE_S = 2.0
# A call waits this long for a scan, and then gets the previous one.
_SCAN_WAIT_S = 1.0


class Ratings(NamedTuple):
    """One user's ratings of one answer."""

    user: str
    holdout: bool
    backend: str
    # In the order of RATINGS.
    given: Sequence[float | None]


class UserSum(NamedTuple):
    """One user's part in a sample."""

    measure: Measure
    holdout: bool
    backend: str | None
    answers: float
    total: float


class _ExperimentSums:
    """Takes eight bytes for each user. Keeping the participants themselves would exhaust a worker's memory."""

    def __init__(self) -> None:
        self.behaviour: Counter[UserSum] = Counter()
        self.joined_unix_s, self.latest_unix_s = array("d"), 0.0
        # Over the paced arm's scored answers.
        self.scored, self.gain, self.raw_dislike, self.shown_dislike = 0, 0.0, 0.0, 0.0

    def add(self, participant: Participant) -> None:
        self.behaviour.update(_behaviour(participant))
        self.joined_unix_s.append(participant.first_unix_s)
        self.latest_unix_s = max(self.latest_unix_s, participant.latest_unix_s)
        if not participant.holdout:
            self.scored += participant.scored
            self.gain += participant.gain
            self.raw_dislike += participant.raw_dislike
            self.shown_dislike += participant.shown_dislike


def read_experiment(store: Store) -> Experiment | None:
    return latest_experiment(store.experiments.participants(), store.answers.rated())


def latest_experiment(participants: Iterable[Participant], rated_answers: Iterable[RatedAnswer]) -> Experiment | None:
    """The experiment that had the latest answer, or None if there has been none."""
    experiments: dict[str, _ExperimentSums] = defaultdict(_ExperimentSums)
    for participant in participants:
        if any(counts.answers for counts in participant.by_backend.values()):
            experiments[participant.experiment].add(participant)
    if not experiments:
        return None
    name, sums = max(experiments.items(), key=lambda item: item[1].latest_unix_s)
    started, latest = min(sums.joined_unix_s), sums.latest_unix_s
    # Most regular users join at once, so the first half would overstate how fast more will come.
    late_joiners = sum(joined > (started + latest) / 2 for joined in sums.joined_unix_s)
    # Answers recorded by Legato 0.1 name their arm but not their experiment. They count until a second one starts.
    names = {name, ""} if len(experiments) == 1 else {name}
    rated = (answer for answer in rated_answers if answer.experiment in names)
    return Experiment(
        holdout_share=holdout_share_of(name),
        started_unix_s=started,
        latest_unix_s=latest,
        new_users_per_day=2 * late_joiners * DAY_S / (latest - started) if latest - started >= HOUR_S else None,
        predicted_gain=sums.gain / sums.scored if sums.scored else 0.0,
        predicted_dislike_ratio=sums.shown_dislike / sums.raw_dislike if sums.scored else 1,
        samples=[*rating_samples(_ratings(rated)), *_samples(sums.behaviour)],
        other_experiments=len(experiments) - 1,
    )


def rating_samples(ratings: Iterable[Ratings]) -> list[Sample]:
    """Users who are in both arms are left out."""
    arms: dict[str, set[bool]] = defaultdict(set)
    given: dict[tuple[str, Measure, str | None], list[float]] = defaultdict(list)
    for answer in ratings:
        arms[answer.user].add(answer.holdout)
        for measure, value in zip(RATINGS, answer.given, strict=True):
            if value is not None:
                given[answer.user, measure, None].append(value)
                given[answer.user, measure, answer.backend].append(value)
    sums = (
        UserSum(measure, True in arms[user], backend, len(values), sum(values))
        for (user, measure, backend), values in given.items()
        if len(arms[user]) == 1
    )
    return _samples(Counter(sums))


def _ratings(answers: Iterable[RatedAnswer]) -> Iterator[Ratings]:
    for answer in answers:
        if answer.arm and STUDY_MEASURE not in answer.measures:
            like = None if answer.verdict is None else float(answer.verdict == Verdict.LIKE)
            given = answer.overall_rating, answer.content_rating, answer.responsiveness_rating, like
            yield Ratings(answer.user_id, answer.arm == "holdout", answer.backend, given)


def _behaviour(participant: Participant) -> Iterator[UserSum]:
    holdout, by_backend = participant.holdout, participant.by_backend
    rows = [(c.answers, c.stopped, c.skipped, c.regenerated) for c in by_backend.values()]
    overall = Counts(*map(sum, zip(*rows, strict=True)))
    for backend, counts in [(None, overall), *by_backend.items()]:
        if counts.answers > 0:
            yield UserSum(Measure.STOPPED, holdout, backend, counts.answers, counts.stopped)
            yield UserSum(Measure.SKIPPED, holdout, backend, counts.answers, counts.skipped)
            yield UserSum(Measure.REGENERATED, holdout, backend, counts.answers, counts.regenerated)
            yield UserSum(Measure.ANSWERS_PER_USER, holdout, backend, 1, counts.answers)


def _samples(users_by_sum: Counter[UserSum]) -> list[Sample]:
    rows: dict[tuple[Measure, bool, str | None], list[tuple[float, float, int]]] = defaultdict(list)
    for alike, users in users_by_sum.items():
        rows[alike.measure, alike.holdout, alike.backend].append((alike.answers, alike.total, users))
    samples = []
    for (measure, holdout, backend), table in rows.items():
        counts, totals, users_in_row = zip(*sorted(table), strict=True)
        samples.append(
            Sample(measure=measure, holdout=holdout, backend=backend, counts=counts, sums=totals, users=users_in_row)
        )
    return samples


class ExperimentCache:
    """Answers GetExperiment from a scan in the background, which is repeated only as often as the worker can afford."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._latest = ExperimentSnapshot()
        self._scan: Future[ExperimentSnapshot] | None = None
        self._reuse_until = 0.0

    def get(self) -> ExperimentSnapshot:
        with self._lock:
            if self._scan is None or (self._scan.done() and time.monotonic() > self._reuse_until):
                self._scan = Future()
                threading.Thread(target=self._run, args=[self._scan], name="legato-experiment", daemon=True).start()
            scan = self._scan
        with suppress(TimeoutError):
            return scan.result(_SCAN_WAIT_S)
        return self._latest

    def _run(self, scan: Future[ExperimentSnapshot]) -> None:
        started, as_of_unix_s = time.monotonic(), time.time()
        try:
            self._latest = ExperimentSnapshot(experiment=read_experiment(self._store), as_of_unix_s=as_of_unix_s)
        except Exception as error:
            scan.set_exception(error)
        else:
            self._reuse_until = started + max((time.monotonic() - started) / _SCAN_SHARE, _SHORTEST_REUSE_S)
            scan.set_result(self._latest)
