"""What an answer says, how it arrived, and how it scores."""

import operator
from collections.abc import Sequence
from enum import StrEnum
from itertools import islice
from typing import Annotated

from legato.errors import InvalidArgumentError
from legato.values import ranges
from legato.values.base import Checked, Id, Value

# About the means of the answers that ExpertQA's experts found useful.
TYPICAL_ACCURACY = 0.9
TYPICAL_DENSITY = 0.85


class Task(StrEnum):
    KNOWLEDGE = "knowledge"
    CREATIVE = "creative"
    CODE = "code"
    CHAT = "chat"


class Origin(StrEnum):
    PRIOR = "prior"
    HUMAN_RATINGS = "human_ratings"
    SIMULATED_RATINGS = "simulated_ratings"


class Content(Checked, frozen=True, kw_only=True):
    """What an answer says. None means a typical good answer."""

    accuracy: Annotated[float | None, ranges.SHARE] = None
    density: Annotated[float | None, ranges.SHARE] = None
    task: Task | None = None
    judge: Id = ""


class Pause(Checked, frozen=True, kw_only=True):
    """A silence after the share `position` of the text."""

    position: Annotated[float, ranges.SHARE] = 0.0
    duration_s: Annotated[float, ranges.SECONDS] = 0.0
    at_boundary: bool = False


class Delivery(Checked, frozen=True, kw_only=True):
    """An even flow with pauses in it."""

    first_token_s: Annotated[float, ranges.SECONDS] = 0.0
    tokens_per_s: Annotated[float, ranges.TOKENS_PER_S]
    tokens: Annotated[float, ranges.ANSWER_TOKENS]
    pauses: Sequence[Pause] = ()
    indicator: bool = False

    def __post_init__(self) -> None:
        ranges.check_count("pauses", self.pauses, ranges.MAX_PAUSES)
        for pause in self.pauses:
            ranges.check_type("pauses", pause, Pause)


class Timeline(Checked, frozen=True, kw_only=True):
    """When each chunk came and how large it was, in columns. All but the first two may be empty."""

    times_s: Sequence[float] = ()
    tokens: Sequence[float] = ()
    at_boundary: Sequence[bool] = ()
    indicator_s: Sequence[float] = ()
    busy_s: Sequence[float] = ()
    ends_in_silence: bool = False

    def __post_init__(self) -> None:
        times = self.times_s
        ranges.check_count("times_s", times, ranges.MAX_CHUNKS)
        ranges.check_column("tokens", self.tokens, len(times), required=True)
        for field in ("at_boundary", "indicator_s", "busy_s"):
            ranges.check_column(field, getattr(self, field), len(times))
        for field in ("times_s", "indicator_s", "busy_s"):
            ranges.SECONDS.check_each(field, getattr(self, field))
        ranges.TOKENS.check_each("tokens", self.tokens)
        for flag in ranges.distinct("at_boundary", self.at_boundary):
            ranges.check_flag("at_boundary", flag)
        if self.ends_in_silence and (not len(times) or self.tokens[-1]):
            raise InvalidArgumentError("ends_in_silence: needs a last chunk of 0 tokens, to say when the silence ended")
        if any(map(operator.gt, times, islice(times, 1, None))):
            at = next(i for i in range(1, len(times)) if times[i] < times[i - 1])
            raise InvalidArgumentError(
                f"times_s[{at}]: {times[at]!r} runs backwards; it must be {times[at - 1]!r} or more"
            )

    @property
    def has_text(self) -> bool:
        return any(self.tokens)

    @property
    def is_empty(self) -> bool:
        """Whether it has neither text nor a wait, and so nothing to score."""
        return not (self.ends_in_silence or self.has_text)


class Scores(Value, frozen=True):
    """Predicted mean ratings, 1 to 5."""

    overall: float
    content: float
    responsiveness: float


class PointsLost(Value, frozen=True):
    """The points of the overall score that making each factor alone perfect would win back."""

    accuracy: float
    density: float
    wait: float
    speed: float
    stalls: float


class Basis(Value, frozen=True):
    """What each part of a model rests on."""

    content: Origin
    delivery: Origin
