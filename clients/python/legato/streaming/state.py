"""All that is known about one live answer. It does no I/O and reads no clock; times are seconds from the request."""

import math
from collections import deque
from typing import Any, TypedDict, get_args

from msgspec import structs

from legato.errors import InvalidArgumentError
from legato.pacing.answer import PacedAnswer
from legato.pacing.events import Text, ThinkingStarted, ThinkingStopped
from legato.pacing.plans import light_plan
from legato.reading.base import Adapter
from legato.streaming.intake import Intake, Reasoning
from legato.streaming.output import End, Step
from legato.values import (
    PASSTHROUGH,
    Content,
    Latency,
    Limits,
    Outcome,
    Profile,
    Recommendation,
    RecommendPacingRequest,
    RecordAnswerRequest,
    ranges,
)

# The source is not read while this much waits. Both are above what 5 s, the default lag limit, bring at 800 chunks a
# second, so it takes a stuck reader to reach them.
MAX_WAITING_CHUNKS = 4096
MAX_WAITING_TOKENS = 250_000
# Comparing a stream with its forecast costs as much as pacing a chunk. This is under a stall, so one follows each.
_COMPARE_EVERY_S = 0.7


class PaceOptions(TypedDict, total=False):
    """The keyword arguments of `pace`. All but the last three are fields of RecommendPacingRequest."""

    user_id: str
    profile: Profile | None
    content: Content
    latency: Latency
    backend: str
    limits: Limits
    conversation_id: str
    revise_below: float
    answer_id: str
    reasoning: Reasoning
    adapter: Adapter | None


class AnswerState:
    __slots__ = (
        "_answer",
        "_intake",
        "_taken_characters",
        "_thinking",
        "answer_id",
        "compare_s",
        "error",
        "full",
        "outcome",
        "ready",
        "recommendation",
        "request",
        "wake_s",
    )

    def __init__(
        self, *, answer_id: str, reasoning: Reasoning = "keep", adapter: Adapter | None = None, **request: Any
    ) -> None:
        ranges.check_id("answer_id", answer_id, required=True)
        if reasoning not in get_args(Reasoning):
            raise InvalidArgumentError(f"reasoning: {reasoning!r} must be one of keep, show, hide")
        self.answer_id = answer_id
        self.request = RecommendPacingRequest(**request)
        self.recommendation: Recommendation | None = None
        self.error: BaseException | None = None
        # Set once nothing more will be taken in or shown.
        self.outcome: Outcome | None = None
        # When to call `poll` again if nothing else happens.
        self.wake_s = 0.0
        # Whether to stop reading the source until some of what waits has been taken.
        self.full = False
        self._answer = PacedAnswer(light_plan(self.request.limits))
        self._intake = Intake(self._answer, adapter, reasoning)
        self.ready: deque[Step] = deque()
        self._taken_characters = 0
        self._thinking = False
        # When `replan` can next have a request.
        self.compare_s = math.inf

    def feed(self, now_s: float, chunk: Any, awaited: bool = False) -> None:
        """`awaited` says that the consumer has taken every step, and is waiting for the next."""
        if self.outcome is not None:
            return
        if text := self._intake.feed(now_s, chunk, awaited):
            self.ready.append(text)
            return
        self.wake_s = 0.0
        if self._holds_too_much():
            self.full = True
            # The pacer must not be what holds the source up, and the wait that follows is not the backend's.
            self._answer.flush()
            self._answer.busy(now_s)

    def end(self, now_s: float, error: BaseException | None = None) -> None:
        """The source has ended, or has raised `error`."""
        if self.outcome is None:
            self._intake.finish_text(now_s)
            self._answer.end(now_s)
            self.error, self.wake_s, self.compare_s = error, 0.0, math.inf

    def skip(self) -> None:
        if self.outcome is None:
            self._answer.skip()
            self.wake_s = 0.0

    def stop(self, now_s: float) -> None:
        """Ends the answer where the reader has got to. One whose text was all shown keeps its own outcome."""
        if self.outcome is None:
            self._intake.finish_text(now_s)
        if self.outcome is None or self.unshown_text:
            self.outcome = self._unless_failed(Outcome.STOPPED)
        self.full = False
        self.ready.clear()
        self.ready += [ThinkingStopped()] * self._thinking
        self.ready.append(End(self.answer_id, self.outcome))

    def _unless_failed(self, outcome: Outcome) -> Outcome:
        return Outcome.FAILED if self.error or self._intake.failed else outcome

    def _holds_too_much(self) -> bool:
        answer = self._answer
        return (
            answer.waiting_chunks + len(self.ready) >= MAX_WAITING_CHUNKS or answer.waiting_tokens >= MAX_WAITING_TOKENS
        )

    def poll(self, now_s: float) -> bool:
        """Whether there is a step to take."""
        if not self.ready and now_s >= self.wake_s and self.outcome is None:
            self.ready += self._answer.poll(now_s)
            self.wake_s = self._answer.wake_s
            if self._answer.done:
                self.outcome = self._unless_failed(Outcome.COMPLETE)
                self.ready.append(End(self.answer_id, self.outcome))
        return bool(self.ready)

    def take(self) -> Step:
        """The next step. The End stays, for whoever asks again."""
        step = self.ready[0]
        if isinstance(step, Text):
            if not step.reasoning:
                self._taken_characters += len(step.text)
        elif isinstance(step, ThinkingStarted | ThinkingStopped):
            self._thinking = isinstance(step, ThinkingStarted)
        elif isinstance(step, End):
            return step
        self.ready.popleft()
        if self.full:
            self.full = self._holds_too_much()
        return step

    @property
    def text(self) -> str:
        return self._answer.arrived_text()[: self._taken_characters]

    @property
    def unshown_text(self) -> str:
        return self._answer.arrived_text()[self._taken_characters :]

    def follow(self, recommendation: Recommendation) -> None:
        if self.outcome is None:
            self.recommendation = recommendation
            self._answer.follow(recommendation.plan, recommendation.forecast)
            self.wake_s = self.compare_s = 0.0

    def exempt(self, recommendation: Recommendation | None = None) -> None:
        """Shows text as it arrives, with no indicator, and asks for no other plan."""
        if self.outcome is None:
            self.recommendation = recommendation
            self._answer.set_plan(PASSTHROUGH)
            self.wake_s, self.compare_s = 0.0, math.inf

    def replan(self, now_s: float) -> RecommendPacingRequest | None:
        """The request to send, if the stream has left its forecast. There is no other until `follow` or `keep_plan`."""
        if now_s < self.compare_s or self.outcome is not None:
            return None
        self.compare_s = now_s + _COMPARE_EVERY_S
        if not self._answer.wants_plan(now_s):
            return None
        self.compare_s = math.inf
        return structs.replace(self.request, so_far=self._answer.arrived_timeline())

    def keep_plan(self) -> None:
        """The service gave no plan."""
        self.compare_s = 0.0

    def record(self, started_unix_s: float) -> RecordAnswerRequest:
        assert self.outcome is not None
        return RecordAnswerRequest(
            user_id=self.request.user_id,
            answer_id=self.answer_id,
            conversation_id=self.request.conversation_id,
            backend=self.request.backend,
            profile=self.request.profile,
            content=self.request.content,
            arrived=self._answer.arrived_timeline(),
            shown=self._answer.shown_timeline(),
            plan=self._answer.plan,
            outcome=self.outcome,
            skipped=self._answer.skipped,
            started_unix_s=started_unix_s,
        )
