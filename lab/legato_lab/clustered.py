"""A t-test that counts each person once, however many answers or ratings are theirs."""

from typing import NamedTuple

import numpy as np
from statsmodels.regression.linear_model import WLS

from legato_model.columns import Floats


class TTest(NamedTuple):
    standard_error: float
    # At 95%.
    interval: tuple[float, float]
    p_value: float


def t_test(*groups: Floats) -> TTest:
    """Tests one group's mean, or the first group's mean less the second's, against zero.

    A group has two rows, each person's mean and each person's weight, for two people or more.
    """
    means, weights = np.hstack(groups)
    membership = np.repeat(np.eye(len(groups)), [group.shape[1] for group in groups], axis=0)
    # On people's means weighted by their answers, HC3 is the jackknife that leaves out one person at a time.
    fit = WLS(means, membership, weights).fit(cov_type="HC3")
    # Kish's effective number of people: a few heavy ones leave fewer degrees of freedom than their head count.
    fit._results.df_resid_inference = max(min(n.sum() ** 2 / np.sum(n**2) for _, n in groups) - 1, 1)
    test = fit.t_test([1, -1][: len(groups)], use_t=True)
    [(low, high)] = test.conf_int()
    # Values that do not vary leave only rounding errors to test.
    varies = any(np.ptp(values) > 1e-9 for values, _ in groups)
    return TTest(test.sd.item(), (float(low), float(high)), test.pvalue.item() if varies else 1.0)
