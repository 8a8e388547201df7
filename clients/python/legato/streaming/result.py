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
    """How long after it arrived the average token was shown. Text that was never shown does not count."""
    tokens = min(sum(arrived.tokens), sum(shown.tokens))
    return max(_token_seconds(shown, tokens) - _token_seconds(arrived, tokens), 0.0) / tokens if tokens else 0.0


def _token_seconds(timeline: Timeline, tokens: float) -> float:
    """The sum of the times of its first `tokens` tokens."""
    sizes, times_s = timeline.tokens, timeline.times_s
    # Most answers are shown whole, and then no chunk needs to be looked for.
    last = len(sizes) - 1 if sum(sizes) - tokens < 1e-6 else bisect_left(list(accumulate(sizes)), tokens)
    return float(sum(map(mul, times_s[:last], sizes[:last])) + times_s[last] * (tokens - sum(sizes[:last])))
