"""The arguments of each call."""

from collections.abc import Sequence
from typing import Annotated

from legato.errors import InvalidArgumentError
from legato.values import ranges
from legato.values.answer import Content, Delivery, Task, Timeline
from legato.values.base import Id, Request, RequiredId
from legato.values.feedback import Feedback, Outcome
from legato.values.judgement import Judgement
from legato.values.pacing import PASSTHROUGH, Latency, Limits, Mode, Plan
from legato.values.profile import Patience, Profile, normalise_mbti

# An assumption: under this, about every third claim is wrong.
REVISE_BELOW = 0.6


class PredictRequest(Request, frozen=True, kw_only=True):
    user_id: Id = ""
    profile: Profile | None = None
    content: Content = Content()
    delivery: Delivery | None = None
    timeline: Timeline | None = None
    explain: bool = False
    revise_below: Annotated[float, ranges.SHARE] = REVISE_BELOW

    def __post_init__(self) -> None:
        if (self.delivery is None) == (self.timeline is None):
            raise InvalidArgumentError("delivery: give exactly one of delivery and timeline")
        if self.timeline is not None and self.timeline.is_empty:
            raise InvalidArgumentError("timeline.tokens: holds no text, so there is nothing to score")


class BatchPredictRequest(Request, frozen=True, kw_only=True):
    user_id: Id = ""
    profile: Profile | None = None
    first_token_s: Sequence[float] = ()
    tokens_per_s: Sequence[float] = ()
    tokens: Sequence[float] = ()
    accuracy: Sequence[float] = ()
    density: Sequence[float] = ()
    task: Sequence[Task | None] = ()
    mbti: Sequence[str] = ()
    patience: Sequence[Patience | None] = ()
    indicator: Sequence[bool] = ()
    pause_count: Sequence[int] = ()
    pause_position: Sequence[float] = ()
    pause_duration_s: Sequence[float] = ()
    pause_at_boundary: Sequence[bool] = ()

    def __post_init__(self) -> None:
        self._check_lengths()
        ranges.SECONDS.check_each("first_token_s", self.first_token_s)
        ranges.TOKENS_PER_S.check_each("tokens_per_s", self.tokens_per_s)
        ranges.ANSWER_TOKENS.check_each("tokens", self.tokens)
        ranges.SECONDS.check_each("pause_duration_s", self.pause_duration_s)
        for field in ("accuracy", "density", "pause_position"):
            ranges.SHARE.check_each(field, getattr(self, field))
        for field in ("indicator", "pause_at_boundary"):
            for flag in ranges.distinct(field, getattr(self, field)):
                ranges.check_flag(field, flag)
        for task in ranges.distinct("task", self.task):
            ranges.check_choice("task", task, Task)
        for patience in ranges.distinct("patience", self.patience):
            ranges.check_choice("patience", patience, Patience)
        for mbti in ranges.distinct("mbti", self.mbti):
            ranges.check_text("mbti", mbti or "")
            normalise_mbti(mbti)

    def _check_lengths(self) -> None:
        rows = len(self.tokens)
        ranges.check_count("tokens", self.tokens, ranges.MAX_BATCH_ROWS)
        ranges.check_column("tokens_per_s", self.tokens_per_s, rows, required=True)
        for field in ("first_token_s", "accuracy", "density", "task", "mbti", "patience", "indicator", "pause_count"):
            ranges.check_column(field, getattr(self, field), rows)
        ranges.Range(0, ranges.MAX_PAUSES).check_each("pause_count", self.pause_count)
        ranges.check_count("pause_duration_s", self.pause_duration_s, ranges.MAX_CHUNKS)
        one_each = rows if len(self.pause_duration_s) else 0
        pauses = sum(self.pause_count) if len(self.pause_count) else one_each
        ranges.check_column("pause_duration_s", self.pause_duration_s, pauses, required=True)
        ranges.check_column("pause_position", self.pause_position, pauses, required=True)
        ranges.check_column("pause_at_boundary", self.pause_at_boundary, pauses)


class RecommendPacingRequest(Request, frozen=True, kw_only=True):
    user_id: Id = ""
    profile: Profile | None = None
    content: Content = Content()
    latency: Latency = Latency()
    backend: Id = ""
    so_far: Timeline | None = None
    limits: Limits = Limits()
    conversation_id: Id = ""
    revise_below: Annotated[float, ranges.SHARE] = REVISE_BELOW


class UserRequest(Request, frozen=True):
    """The argument of GetProfile and of DeleteUser."""

    user_id: RequiredId


class UpdateProfileRequest(Request, frozen=True):
    user_id: RequiredId
    profile: Profile = Profile()
    clear: Sequence[str] = ()
    given_unix_s: Annotated[float | None, ranges.UNIX_S] = None

    def __post_init__(self) -> None:
        for name in self.clear:
            if name not in Profile.__struct_fields__:
                raise InvalidArgumentError(f"clear: each must be one of {', '.join(Profile.__struct_fields__)}")
            if getattr(self.profile, name) is not None:
                raise InvalidArgumentError(f"clear: {name} cannot be both set and cleared")


class RecordAnswerRequest(Request, frozen=True, kw_only=True):
    user_id: Id = ""
    answer_id: RequiredId
    conversation_id: Id = ""
    backend: Id = ""
    profile: Profile | None = None
    content: Content = Content()
    arrived: Timeline = Timeline()
    shown: Timeline | None = None
    plan: Plan = PASSTHROUGH
    outcome: Outcome = Outcome.COMPLETE
    skipped: bool = False
    started_unix_s: Annotated[float | None, ranges.UNIX_S] = None


class SubmitFeedbackRequest(Request, frozen=True, kw_only=True):
    user_id: Id = ""
    answer_id: str = ""
    feedback: Feedback | None = None
    withdraw: bool = False
    given_unix_s: Annotated[float | None, ranges.UNIX_S] = None
    judgement: Judgement | None = None
    conversation_id: Id = ""
    next_answer_id: Id = ""

    def __post_init__(self) -> None:
        ranges.check_id("answer_id", self.answer_id, required=not self.conversation_id)
        said = self.withdraw or self.feedback not in (None, Feedback())
        if not said and self.judgement in (None, Judgement()):
            raise InvalidArgumentError("feedback: is empty; give a rating, a verdict or a signal, or set withdraw")
        if self.conversation_id and (said or self.answer_id):
            raise InvalidArgumentError("conversation_id: stands in for answer_id, and only for a judgement alone")


class ModeSetting(Request, frozen=True):
    """The argument of SetMode."""

    mode: Mode
