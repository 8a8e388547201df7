"""Compares one measure between two arms. Users are the unit, since one user's answers resemble each other."""

from typing import NamedTuple

import numpy as np
from statsmodels.regression.linear_model import WLS

from legato.values import Measure, Sample
from legato_model.columns import Floats

ALPHA = 0.05
SHARES = frozenset({Measure.LIKE, Measure.STOPPED, Measure.SKIPPED, Measure.REGENERATED})


class Comparison(NamedTuple):
    """Of the paced arm's mean less the holdout's."""

    difference: float
    standard_error: float
    interval: tuple[float, float]
    p_value: float


def mean_of(sample: Sample) -> float:
    return float(np.dot(sample.sums, sample.users) / np.dot(sample.counts, sample.users))


def compare(paced: Sample, holdout: Sample) -> Comparison | None:
    """None if no user differs from the others in their arm, which leaves the noise unknown."""
    arms = [_users(sample) for sample in (paced, holdout)]
    if not any(_varies(means) for means, _ in arms):
        return None
    means, answers = np.hstack(arms)
    is_paced = np.arange(len(means)) < len(arms[0][0])
    # On users' means weighted by their answers, HC3 is the jackknife that leaves out one user at a time.
    fit = WLS(means, np.column_stack([np.ones(len(means)), is_paced]), answers).fit(cov_type="HC3")
    # Kish's effective number of users: a few heavy ones leave fewer degrees of freedom than their head count.
    fit._results.df_resid_inference = max(min(n.sum() ** 2 / np.sum(n**2) for _, n in arms) - 1, 1)
    test = fit.t_test([0, 1], use_t=True)
    difference = mean_of(paced) - mean_of(holdout)
    [(low, high)] = np.clip(test.conf_int(ALPHA), -1, 1) if paced.measure in SHARES else test.conf_int(ALPHA)
    interval = min(float(low), difference), max(float(high), difference)
    return Comparison(difference, test.sd.item(), interval, test.pvalue.item())


def _users(sample: Sample) -> Floats:
    """A row of each user's mean, and a row of how many answers each rests on."""
    answers = np.repeat(np.asarray(sample.counts, float), sample.users)
    means = np.repeat(sample.sums, sample.users) / answers
    if sample.measure in SHARES:
        # Agresti and Caffo's added success and failure keep the interval honest where a share is near 0 or 1.
        # If no user differs, nothing shows that their answers are independent, so each weighs as a whole user.
        weight = 1.0 if _varies(means) else answers.mean()
        means, answers = np.append(means, [0, 1]), np.append(answers, [weight, weight])
    return np.array([means, answers])


def _varies(means: Floats) -> bool:
    return bool(np.ptp(means) > 1e-9)
