"""How large an experiment must grow to show the gain that the model predicts."""

import math
from functools import cache

from msgspec import Struct
from statsmodels.stats.power import NormalIndPower

from legato.values import Experiment, Measure
from legato_lab.lift.comparison import ALPHA

POWER = 0.8


class Outlook(Struct):
    predicted_difference: float
    # In both arms together. 0 if the experiment is already large enough.
    more_users: int
    # None where the rate of new users is not known, or is zero.
    more_days: float | None


def predicted_difference(experiment: Experiment, measure: Measure, holdout_mean: float) -> float:
    """The model predicts ratings and thumbs. That stops and regenerations fall as dislikes do is an assumption."""
    fewer_dislikes = 1 - experiment.predicted_dislike_ratio
    return {
        Measure.OVERALL: experiment.predicted_gain,
        Measure.LIKE: (1 - holdout_mean) * fewer_dislikes,
        Measure.STOPPED: -holdout_mean * fewer_dislikes,
        Measure.REGENERATED: -holdout_mean * fewer_dislikes,
    }.get(measure, 0.0)


def outlook(experiment: Experiment, users: int, predicted: float, standard_error: float, tests: int) -> Outlook:
    """Takes new users to be like the `users` so far, so that the error falls with the square root of their number."""
    needed_users = users * (_standard_errors_needed(tests) * standard_error / predicted) ** 2
    more_users = max(math.ceil(needed_users) - users, 0)
    return Outlook(predicted, more_users, more_users / rate if (rate := experiment.new_users_per_day) else None)


@cache
def _standard_errors_needed(tests: int) -> float:
    """How many standard errors a difference needs, to be found with POWER. Holm's first step divides alpha."""
    return math.sqrt(NormalIndPower().solve_power(1.0, alpha=ALPHA / tests, power=POWER, ratio=0))
