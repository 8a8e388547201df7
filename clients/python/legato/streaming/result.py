"""What is known about a paced answer once it has ended."""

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
    # The model's predictions. None if the answer was not recorded: the mode was off, or the service did not answer.
    scores: AnswerScores | None


def mean_lag_s(arrived: Timeline, shown: Timeline) -> float:
    total = left = sum(shown.tokens)
    token_seconds = sum(time_s * tokens for time_s, tokens in zip(shown.times_s, shown.tokens, strict=True))
    for time_s, tokens in zip(arrived.times_s, arrived.tokens, strict=True):
        if left <= 0:
            break
        token_seconds -= time_s * min(tokens, left)
        left -= tokens
    return max(token_seconds / total, 0.0) if total else 0.0
