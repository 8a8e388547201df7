"""What an answer says, how it arrived, and how it scores."""

import operator
from collections.abc import Sequence
from enum import StrEnum
from itertools import islice

from legato.errors import InvalidArgumentError
from legato.values import ranges
from legato.values.base import Value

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


class Content(Value, frozen=True, kw_only=True):
    """What an answer says. None means a typical good answer."""

    accuracy: float | None = None
    density: float | None = None
    task: Task | None = None
    judge: str = ""

    def __post_init__(self) -> None:
        ranges.SHARE.check("accuracy", self.accuracy)
        ranges.SHARE.check("density", self.density)
        ranges.check_choice("task", self.task, Task)
        if self.judge:
            ranges.check_id("judge", self.judge)


class Pause(Value, frozen=True, kw_only=True):
    """A silence after the share `position` of the text."""

    position: float = 0.0
    duration_s: float = 0.0
    at_boundary: bool = False

    def __post_init__(self) -> None:
        ranges.SHARE.check("position", self.position)
        ranges.SECONDS.check("duration_s", self.duration_s)


class Delivery(Value, frozen=True, kw_only=True):
    """An even flow with pauses in it."""

    first_token_s: float = 0.0
    tokens_per_s: float
    tokens: float
    pauses: Sequence[Pause] = ()
    indicator: bool = False

    def __post_init__(self) -> None:
        ranges.SECONDS.check("first_token_s", self.first_token_s)
        ranges.TOKENS_PER_S.check("tokens_per_s", self.tokens_per_s)
        ranges.ANSWER_TOKENS.check("tokens", self.tokens)
        ranges.check_count("pauses", self.pauses, ranges.MAX_PAUSES)
        for pause in self.pauses:
            ranges.check_type("pauses", pause, Pause)


class Timeline(Value, frozen=True, kw_only=True):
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
