"""Simulated holdout experiments. A few users ask for most answers, and each has habits of their own."""

import gc

import numpy as np

from legato.values import Measure, Verdict
from legato.values.figures import DAY_S
from legato_lab.lift.report import lift_of_experiment
from legato_service.live.experiment import latest_experiment
from legato_service.rated import FORMAT_VERSION, RatedAnswer
from legato_service.store.experiments import Counts, Participant

# Without pacing.
STOPPED, SKIPPED, REGENERATED, DISLIKED = 0.08, 0.02, 0.12, 0.3
THUMBED = 0.05


def true_lifts(ratio):
    """When pacing multiplies the chances of a stop, a regeneration and a dislike by `ratio`."""
    return {
        Measure.LIKE: DISLIKED * (1 - ratio),
        Measure.STOPPED: STOPPED * (ratio - 1),
        Measure.SKIPPED: 0,
        Measure.REGENERATED: REGENERATED * (ratio - 1),
        Measure.ANSWERS_PER_USER: 0,
    }


def simulate(*, users, seed, ratio=1.0, predicted_ratio=None, share=0.2, stated_share=None, days=10, backends=("a",)):
    """The report on one experiment. Users join at an even rate. Pacing acts on the first backend alone."""
    random = np.random.default_rng(seed)
    holdout = random.random(users) < share
    # The chances of a stop, a skip, a regeneration and a dislike.
    habits = np.array([random.beta(1, 1 / mean - 1, users) for mean in (STOPPED, SKIPPED, REGENERATED, DISLIKED)])
    name, predicted_ratio = f"{stated_share or share}/salt", predicted_ratio or ratio
    participants = [
        Participant(
            experiment=name,
            holdout=held,
            first_unix_s=joined,
            latest_unix_s=joined,
            scored=1,
            gain=1 - predicted_ratio,
            raw_dislike=DISLIKED,
            shown_dislike=DISLIKED * predicted_ratio,
        )
        for held, joined in zip(holdout.tolist(), np.linspace(0, days * DAY_S, users).tolist(), strict=True)
    ]
    rated = []
    for backend in backends:
        chances = habits * np.where(~holdout & (backend == backends[0]), [[ratio], [1], [ratio], [ratio]], 1)
        answers = np.ceil(random.lognormal(1.5, 1, users)).astype(int)
        events = random.binomial(answers, chances[:3])
        for participant, counts in zip(participants, np.vstack([answers, events]).T.tolist(), strict=True):
            participant.by_backend[backend] = Counts(*counts)
        for user in np.repeat(np.arange(users), random.binomial(answers, THUMBED)):
            rated.append(
                RatedAnswer(
                    format_version=FORMAT_VERSION,
                    user_id=str(user),
                    answer_id=str(len(rated)),
                    backend=backend,
                    started_unix_s=0,
                    arm="holdout" if holdout[user] else "paced",
                    experiment=name,
                    verdict=Verdict.DISLIKE if random.random() < chances[3, user] else Verdict.LIKE,
                )
            )
    # statsmodels collects garbage at each Holm correction, which would take most of a simulation's time.
    gc.freeze()
    try:
        return lift_of_experiment(latest_experiment(participants, rated))
    finally:
        gc.unfreeze()


def lift_in(report, measure):
    return next(lift for lift in report.lifts if lift.measure == measure)


def coverage(reports, ratio):
    """For each measure, the share of its intervals that hold the truth."""
    truth, covered = true_lifts(ratio), {}
    for lift in (lift for report in reports for lift in report.lifts if lift.interval):
        covered.setdefault(lift.measure, []).append(lift.interval[0] <= truth[lift.measure] <= lift.interval[1])
    return {measure: float(np.mean(hits)) for measure, hits in covered.items()}


def power_at_advised_size(*, pilot_users, ratio, seeds, share=0.2):
    """Each pilot says how many users it would take. A new experiment of that size is then run."""
    sizes, shown = [], []
    for seed in seeds:
        pilot = lift_in(simulate(users=pilot_users, ratio=ratio, share=share, seed=seed), Measure.REGENERATED)
        if pilot.outlook:
            sizes.append(pilot_users + pilot.outlook.more_users)
            full = simulate(users=sizes[-1], ratio=ratio, share=share, seed=(seed, 1))
            shown.append(lift_in(full, Measure.REGENERATED).clear)
    return float(np.mean(shown)), float(np.median(sizes))
