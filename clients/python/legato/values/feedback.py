"""How an answer was received."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Annotated

from legato.values import ranges
from legato.values.base import Checked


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


class Feedback(Checked, frozen=True, kw_only=True):
    """A user's ratings, thumb and signals. None leaves what was sent earlier unchanged."""

    overall: Annotated[float | None, ranges.RATING] = None
    content: Annotated[float | None, ranges.RATING] = None
    responsiveness: Annotated[float | None, ranges.RATING] = None
    verdict: Verdict | None = None
    reasons: Sequence[Reason] = ()
    accuracy: Annotated[float | None, ranges.SHARE] = None
    skipped: bool | None = None
    stopped: bool | None = None
    regenerated: bool | None = None
    measures: Mapping[str, float] = {}

    def __post_init__(self) -> None:
        ranges.check_count("reasons", self.reasons, len(Reason))
        for reason in self.reasons:
            ranges.check_choice("reasons", reason or "", Reason)
        ranges.check_count("measures", self.measures, ranges.MAX_MEASURES)
        for name, value in self.measures.items():
            ranges.check_id("measures (a name)", name, required=True)
            ranges.MEASURE.check(f"measures[{name!r}]", value)
