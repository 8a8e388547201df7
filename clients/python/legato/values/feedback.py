"""How an answer was received."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from legato.values import ranges
from legato.values.base import Value


class Verdict(StrEnum):
    LIKE = "like"
    DISLIKE = "dislike"


class Reason(StrEnum):
    WRONG = "wrong"
    WORDY = "wordy"
    INCOMPLETE = "incomplete"
    SLOW = "slow"
    CHOPPY = "choppy"
    OTHER = "other"


class Outcome(StrEnum):
    COMPLETE = "complete"
    STOPPED = "stopped"
    FAILED = "failed"
    CUT_OFF = "cut_off"


class Feedback(Value, frozen=True, kw_only=True):
    """A user's ratings, thumb and signals. None leaves what was sent earlier unchanged."""

    overall: float | None = None
    content: float | None = None
    responsiveness: float | None = None
    verdict: Verdict | None = None
    reasons: Sequence[Reason] = ()
    accuracy: float | None = None
    skipped: bool | None = None
    stopped: bool | None = None
    regenerated: bool | None = None
    measures: Mapping[str, float] = {}

    def __post_init__(self) -> None:
        for field in ("overall", "content", "responsiveness"):
            ranges.RATING.check(field, getattr(self, field))
        ranges.check_choice("verdict", self.verdict, Verdict)
        ranges.check_count("reasons", self.reasons, len(Reason))
        for reason in self.reasons:
            ranges.check_choice("reasons", reason or "", Reason)
        ranges.SHARE.check("accuracy", self.accuracy)
        ranges.check_count("measures", self.measures, ranges.MAX_MEASURES)
        for name, value in self.measures.items():
            ranges.check_id("measures (a name)", name, required=True)
            ranges.MEASURE.check(f"measures[{name!r}]", value)
