"""What a judge made of an answer. It is model-labelled, so it is kept apart from what callers and people say."""

from enum import StrEnum

from legato.values import ranges
from legato.values.answer import TYPICAL_DENSITY, Content
from legato.values.base import Value

BUILTIN_JUDGE = "builtin"


class Complaint(StrEnum):
    CORRECTION = "correction"
    REPEAT = "repeat"


class Judgement(Value, frozen=True, kw_only=True):
    """None where the judge abstains."""

    judge: str = ""
    accuracy: float | None = None
    density: float | None = None
    like_probability: float | None = None
    complaint: Complaint | None = None

    def __post_init__(self) -> None:
        ranges.check_id("judge", self.judge)
        for field in ("accuracy", "density", "like_probability"):
            ranges.SHARE.check(field, getattr(self, field))
        ranges.check_choice("complaint", self.complaint, Complaint)

    @property
    def has_figures(self) -> bool:
        return (self.accuracy, self.density, self.like_probability) != (None, None, None)

    @property
    def content(self) -> Content:
        """The figures as `predict` and `pace` take them, marked so that no record takes them for the caller's."""
        # The built-in judge sees repetition but no other filler, so it cannot show that an answer beats a typical one.
        unproven = self.judge == BUILTIN_JUDGE and self.density is not None and self.density > TYPICAL_DENSITY
        return Content(
            accuracy=self.accuracy, density=None if unproven else self.density, judge=self.judge or "unnamed"
        )
