"""Compares one measure between two arms. Users are the unit, since one user's answers resemble each other."""

import numpy as np

from legato.values import Measure, Sample
from legato_lab.clustered import TTest, t_test
from legato_model.columns import Floats

ALPHA = 0.05
SHARES = frozenset({Measure.LIKE, Measure.STOPPED, Measure.SKIPPED, Measure.REGENERATED})


def mean_of(sample: Sample) -> float:
    return float(np.dot(sample.sums, sample.users) / np.dot(sample.counts, sample.users))


def compare(paced: Sample, holdout: Sample) -> TTest | None:
    """Tests paced less holdout. None if no user differs from the others in their arm: the noise is then unknown."""
    arms = [_users(sample) for sample in (paced, holdout)]
    if not any(_varies(means) for means, _ in arms):
        return None
    test, difference = t_test(*arms), mean_of(paced) - mean_of(holdout)
    low, high = np.clip(test.interval, -1, 1) if paced.measure in SHARES else test.interval
    return test._replace(interval=(min(float(low), difference), max(float(high), difference)))


def _users(sample: Sample) -> Floats:
    """A row of each user's mean, and a row of how many answers each rests on."""
    answers = np.repeat(np.asarray(sample.counts, float), sample.users)
    means = np.repeat(sample.sums, sample.users) / answers
    if sample.measure in SHARES:
        # Agresti and Caffo's added success and failure keep the interval's coverage where a share is near 0 or 1.
        # If no user differs, nothing shows that their answers are independent, so each weighs as a whole user.
        weight = 1.0 if _varies(means) else answers.mean()
        means, answers = np.append(means, [0, 1]), np.append(answers, [weight, weight])
    return np.array([means, answers])


def _varies(means: Floats) -> bool:
    return bool(np.ptp(means) > 1e-9)
