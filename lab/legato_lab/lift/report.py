"""Compares the arms on every measure, overall and for each backend, and decides which differences are clear."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import binom_test

from legato.values import Experiment, Measure, Sample
from legato_lab.lift.comparison import ALPHA, compare, mean_of
from legato_lab.lift.sizing import Outlook, outlook, predicted_difference
from legato_service.live.experiment import RATINGS, Ratings, rating_samples

# Importing this at run time would load the training code into the dashboard.
if TYPE_CHECKING:
    from legato_lab.training.answers import TrainingAnswer

# With fewer users than this in an arm, skewed data make the interval unreliable. An assumption.
FEWEST_USERS = 20
UNCLEAR = "no difference shown"
# The usual threshold for a sample ratio mismatch. It is low because the check runs at every look.
_MISMATCH_P = 0.001
# Under this many points, the predicted gain is within the planner's own noise.
_LEAST_GAIN = 0.005
# What it means for the paced arm's mean to be higher, and lower.
_VERDICTS = dict.fromkeys(RATINGS, ("paced is rated higher", "paced is rated lower")) | {
    Measure.STOPPED: ("paced users stop more answers", "paced users stop fewer answers"),
    Measure.SKIPPED: ("paced users skip more answers", "paced users skip fewer answers"),
    Measure.REGENERATED: ("paced users regenerate more answers", "paced users regenerate fewer answers"),
    Measure.ANSWERS_PER_USER: ("paced users ask for more answers", "paced users ask for fewer answers"),
}


class Arm(Struct):
    users: int = 0
    # The answers that have the measure.
    answers: int = 0
    mean: float | None = None


class Lift(Struct):
    """With too little data there is no difference, interval or p-value."""

    measure: Measure
    paced: Arm
    holdout: Arm
    verdict: str = UNCLEAR
    difference: float | None = None
    standard_error: float | None = None
    # 95%, for this measure taken alone.
    interval: tuple[float, float] | None = None
    # After Holm's correction.
    p_value: float | None = None
    clear: bool = False
    outlook: Outlook | None = None


class Split(Struct):
    """How users were split between the arms."""

    holdout_share: float
    paced_users: int
    holdout_users: int
    matches_share: bool


class LiftReport(Struct, kw_only=True):
    lifts: list[Lift]
    by_backend: dict[str, list[Lift]]
    # These two are known only for an experiment in the store.
    split: Split | None = None
    predicted_gain: float | None = None
    notes: list[str]


def lift_of_experiment(experiment: Experiment) -> LiftReport:
    report = _compare_all(experiment.samples)
    [everyone] = (lift for lift in report.lifts if lift.measure == Measure.ANSWERS_PER_USER)
    users, share = everyone.paced.users + everyone.holdout.users, experiment.holdout_share
    matches_share = bool(binom_test(everyone.holdout.users, users, share) >= _MISMATCH_P)
    report.split = Split(share, everyone.paced.users, everyone.holdout.users, matches_share)
    report.predicted_gain = experiment.predicted_gain
    tests = sum(lift.p_value is not None for lift in report.lifts)
    for lift in report.lifts:
        if lift.standard_error and not lift.clear and experiment.predicted_gain >= _LEAST_GAIN:
            predicted = predicted_difference(experiment, lift.measure, lift.holdout.mean or 0.0)
            lift.outlook = outlook(experiment, users, predicted, lift.standard_error, tests) if predicted else None
    if experiment.other_experiments:
        report.notes.append(
            f"Experiments with another share or salt are left out: {experiment.other_experiments:,}. "
            "This one had the latest answer."
        )
    return report


def lift_of_ratings(answers: Sequence["TrainingAnswer"]) -> LiftReport:
    """From rated answers alone, which cannot show how often users stop, skip or regenerate."""
    inside = [answer for answer in answers if answer.arm and answer.rater]
    report = _compare_all(rating_samples(Ratings(a.rater, a.arm == "holdout", a.backend, a.given) for a in inside))
    if outside := len(answers) - len(inside):
        report.notes.append(f"Answers left out for having no arm or no user: {outside:,}.")
    if moved := len({(a.rater, a.arm) for a in inside}) - len({a.rater for a in inside}):
        report.notes.append(f"Users left out for being in both arms, as after a change of the share: {moved:,}.")
    if any(answer.simulated for answer in inside):
        report.notes.append("These ratings are simulated.")
    return report


def _compare_all(samples: Sequence[Sample]) -> LiftReport:
    arms: dict[str | None, dict[Measure, dict[bool, Sample]]] = defaultdict(lambda: defaultdict(dict))
    for sample in samples:
        arms[sample.backend][sample.measure][sample.holdout] = sample
    overall = _lifts(arms.pop(None, {}))
    # One backend's figures would only repeat the overall ones.
    by_backend = {name or "": _lifts(arms[name]) for name in sorted(arms, key=str)} if len(arms) > 1 else {}
    of_backends = [lift for lifts in by_backend.values() for lift in lifts]
    # Backends' p-values are corrected for all the tests; overall ones only for the overall tests.
    _correct(of_backends, among=of_backends + overall)
    _correct(overall, among=overall)
    return LiftReport(lifts=overall, by_backend=by_backend, notes=[])


def _lifts(arms: dict[Measure, dict[bool, Sample]]) -> list[Lift]:
    return [_lift(measure, arms[measure].get(False), arms[measure].get(True)) for measure in Measure if measure in arms]


def _lift(measure: Measure, paced: Sample | None, holdout: Sample | None) -> Lift:
    lift = Lift(measure, _arm(paced), _arm(holdout))
    if not (paced and holdout) or min(lift.paced.users, lift.holdout.users) < FEWEST_USERS:
        lift.verdict = f"too little data: each arm needs {FEWEST_USERS} users{' who rated' * (measure in RATINGS)}"
    elif test := compare(paced, holdout):
        lift.difference = mean_of(paced) - mean_of(holdout)
        lift.standard_error, lift.interval, lift.p_value = test
    else:
        lift.verdict = "too little data: it does not vary between users"
    return lift


def _arm(sample: Sample | None) -> Arm:
    if sample is None:
        return Arm()
    answers = sample.sums if sample.measure == Measure.ANSWERS_PER_USER else sample.counts
    return Arm(sum(sample.users), round(np.dot(answers, sample.users)), mean_of(sample))


def _correct(lifts: list[Lift], *, among: list[Lift]) -> None:
    """Corrects the p-values of `lifts`, with which `among` begins, and gives each clear difference its verdict."""
    tested = [lift for lift in lifts if lift.p_value is not None]
    if not tested:
        return
    clear, corrected, *_ = multipletests([lift.p_value for lift in among if lift.p_value is not None], ALPHA, "holm")
    for lift, is_clear, p_value in zip(tested, clear.tolist(), corrected.tolist(), strict=False):
        lift.clear, lift.p_value = is_clear, p_value
        if is_clear:
            lift.verdict = _VERDICTS[lift.measure][(lift.difference or 0.0) < 0]
