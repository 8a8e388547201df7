"""What the caller chose for one answer."""

import time
from typing import Annotated, Any, get_args

from legato.errors import InvalidArgumentError
from legato.reading.base import Adapter
from legato.reading.reader import Reasoning
from legato.streaming.judging import Judge, Question
from legato.values import RecommendPacingRequest, ranges
from legato.values.base import Checked, RequiredId

_CLOCK_SKEW_S = 300.0


class PaceOptions(Checked, frozen=True, kw_only=True):
    request: RecommendPacingRequest
    answer_id: RequiredId
    reasoning: Reasoning = "keep"
    starts_in_reasoning: bool = False
    adapter: Adapter | None = None
    give_up_after_s: Annotated[float | None, ranges.TIMEOUT_S] = None
    started_unix_s: Annotated[float | None, ranges.UNIX_S] = None
    judge: Judge | None = None
    question: Question = ""
    # The judge checks these, and takes a lone source or an iterator too.
    sources: Any = ()

    def __post_init__(self) -> None:
        if self.reasoning not in get_args(Reasoning):
            raise InvalidArgumentError(f"reasoning: {self.reasoning!r} must be one of keep, show, hide")
        if self.adapter is not None and not (hasattr(self.adapter, "read") and hasattr(self.adapter, "rebuild")):
            raise InvalidArgumentError("adapter: must have the methods read and rebuild")
        if self.judge is not None and not isinstance(self.judge, Judge):
            raise InvalidArgumentError(f"judge: must be a legato_judge.Judge(), not {type(self.judge).__name__}")
        if (
            self.started_unix_s is not None
            and not -_CLOCK_SKEW_S < time.time() - self.started_unix_s < ranges.SECONDS.high
        ):
            raise InvalidArgumentError(f"started_unix_s: {self.started_unix_s!r} is not a time.time() of the last day")
