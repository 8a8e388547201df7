"""What is known about a paced answer once it has ended."""

from bisect import bisect_left
from itertools import accumulate
from operator import mul

from legato.values import AnswerScores, Outcome, Plan, Recommendation, Timeline, Value


class PacedResult(Value, frozen=True, kw_only=True):
    answer_id: str
    # The answer as far as it was shown, and what had arrived beyond that. Neither holds reasoning.
    text: str
    unshown_text: str
    outcome: Outcome
    arrived: Timeline
    shown: Timeline
    # The mean delay of the shown text.
    added_lag_s: float
    # The last plan that ran.
    plan: Plan
    # None if the service gave no plan in time.
    recommendation: Recommendation | None
    # The model's predictions. None if the answer was not recorded: the mode was off, no chunk could be read, or the
    # service did not answer.
    scores: AnswerScores | None


def mean_lag_s(arrived: Timeline, shown: Timeline) -> float:
    total = sum(shown.tokens)
    if not total:
        return 0.0
    # Of a stopped answer, only the chunks that were shown count, and the last of them in part.
    ends = list(accumulate(arrived.tokens))
    last = bisect_left(ends, total)
    arrived_token_s = sum(map(mul, arrived.times_s[: last + 1], arrived.tokens))
    arrived_token_s -= arrived.times_s[last] * (ends[last] - total)
    return max(float(sum(map(mul, shown.times_s, shown.tokens)) - arrived_token_s) / total, 0.0)
