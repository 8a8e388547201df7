"""What a judge made of an answer. It is model-labelled, so it is kept apart from what callers and people say."""

from enum import StrEnum
from typing import Annotated

from legato.values import ranges
from legato.values.answer import TYPICAL_DENSITY, Content
from legato.values.base import Checked, Id

BUILTIN_JUDGE = "builtin"


class Complaint(StrEnum):
    CORRECTION = "correction"
    REPEAT = "repeat"


class Judgement(Checked, frozen=True, kw_only=True):
    """None where the judge abstains."""

    judge: Id = ""
    accuracy: Annotated[float | None, ranges.SHARE] = None
    density: Annotated[float | None, ranges.SHARE] = None
    like_probability: Annotated[float | None, ranges.SHARE] = None
    complaint: Complaint | None = None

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
