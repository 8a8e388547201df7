"""What the caller chose for one answer."""

import time
from typing import get_args

from legato.errors import InvalidArgumentError
from legato.reading.base import Adapter
from legato.reading.reader import Reasoning
from legato.streaming.judging import Judge, Question, Sources
from legato.values import RecommendPacingRequest, Value, ranges

_CLOCK_SKEW_S = 300.0


class PaceOptions(Value, frozen=True, kw_only=True):
    request: RecommendPacingRequest
    answer_id: str
    reasoning: Reasoning = "keep"
    starts_in_reasoning: bool = False
    adapter: Adapter | None = None
    give_up_after_s: float | None = None
    started_unix_s: float | None = None
    judge: Judge | None = None
    question: Question = ""
    sources: Sources = ()
    timeout_s: float | None = None

    def __post_init__(self) -> None:
        ranges.check_id("answer_id", self.answer_id, required=True)
        if self.reasoning not in get_args(Reasoning):
            raise InvalidArgumentError(f"reasoning: {self.reasoning!r} must be one of keep, show, hide")
        if self.adapter is not None and not (hasattr(self.adapter, "read") and hasattr(self.adapter, "rebuild")):
            raise InvalidArgumentError("adapter: must have the methods read and rebuild")
        if self.judge is not None and not isinstance(self.judge, Judge):
            raise InvalidArgumentError(f"judge: must be a legato_judge.Judge(), not {type(self.judge).__name__}")
        ranges.TIMEOUT_S.check("give_up_after_s", self.give_up_after_s)
        ranges.TIMEOUT_S.check("timeout_s", self.timeout_s)
        ranges.UNIX_S.check("started_unix_s", self.started_unix_s)
        if (
            self.started_unix_s is not None
            and not -_CLOCK_SKEW_S < time.time() - self.started_unix_s < ranges.SECONDS.high
        ):
            raise InvalidArgumentError(f"started_unix_s: {self.started_unix_s!r} is not a time.time() of the last day")
