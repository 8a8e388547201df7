"""Each call of the API, with its parameters, described once. The two clients make their methods from these.

The protos document each parameter. `timeout_s` replaces the client's timeout for one call.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from legato import values
from legato.transport import wire
from legato.values import (
    PASSTHROUGH,
    Content,
    Delivery,
    Feedback,
    Latency,
    Limits,
    Mode,
    Outcome,
    Patience,
    Plan,
    Profile,
    Task,
    Timeline,
    Value,
    ranges,
)
from legato.values.requests import REVISE_BELOW

R = TypeVar("R")
V = TypeVar("V", bound=Value)


@dataclass(frozen=True, slots=True)
class Call(Generic[R]):
    """An RPC's name, its checked request, and how to read its response."""

    method: str
    request: Value
    read: Callable[[Any], R]
    timeout_s: float | None = None

    def __post_init__(self) -> None:
        ranges.TIMEOUT_S.check("timeout_s", self.timeout_s)


def _nothing(response: object) -> None:
    return None


def _as(result: type[V]) -> Callable[[Any], V]:
    return partial(wire.decode_response, kind=result)


def predict(
    *,
    user_id: str = "",
    profile: Profile | None = None,
    content: Content = Content(),
    delivery: Delivery | None = None,
    timeline: Timeline | None = None,
    explain: bool = False,
    revise_below: float = REVISE_BELOW,
    timeout_s: float | None = None,
) -> Call[values.Prediction]:
    """Scores one answer, from either its `delivery` or its `timeline`."""
    request = values.PredictRequest(
        user_id=user_id,
        profile=profile,
        content=content,
        delivery=delivery,
        timeline=timeline,
        explain=explain,
        revise_below=revise_below,
    )
    return Call("Predict", request, _as(values.Prediction), timeout_s)


def batch_predict(
    *,
    user_id: str = "",
    profile: Profile | None = None,
    first_token_s: Sequence[float] = (),
    tokens_per_s: Sequence[float] = (),
    tokens: Sequence[float] = (),
    accuracy: Sequence[float] = (),
    density: Sequence[float] = (),
    task: Sequence[Task | None] = (),
    mbti: Sequence[str] = (),
    patience: Sequence[Patience | None] = (),
    indicator: Sequence[bool] = (),
    pause_count: Sequence[int] = (),
    pause_position: Sequence[float] = (),
    pause_duration_s: Sequence[float] = (),
    pause_at_boundary: Sequence[bool] = (),
    timeout_s: float | None = None,
) -> Call[values.BatchPrediction]:
    """Scores up to 10,000 answers, in columns."""
    request = values.BatchPredictRequest(
        user_id=user_id,
        profile=profile,
        first_token_s=first_token_s,
        tokens_per_s=tokens_per_s,
        tokens=tokens,
        accuracy=accuracy,
        density=density,
        task=task,
        mbti=mbti,
        patience=patience,
        indicator=indicator,
        pause_count=pause_count,
        pause_position=pause_position,
        pause_duration_s=pause_duration_s,
        pause_at_boundary=pause_at_boundary,
    )
    return Call("BatchPredict", request, _as(values.BatchPrediction), timeout_s)


def recommend_pacing(
    *,
    user_id: str = "",
    profile: Profile | None = None,
    content: Content = Content(),
    latency: Latency = Latency(),
    backend: str = "",
    so_far: Timeline | None = None,
    limits: Limits = Limits(),
    conversation_id: str = "",
    revise_below: float = REVISE_BELOW,
    timeout_s: float | None = None,
) -> Call[values.Recommendation]:
    """Chooses a plan for one stream."""
    request = values.RecommendPacingRequest(
        user_id=user_id,
        profile=profile,
        content=content,
        latency=latency,
        backend=backend,
        so_far=so_far,
        limits=limits,
        conversation_id=conversation_id,
        revise_below=revise_below,
    )
    return Call("RecommendPacing", request, _as(values.Recommendation), timeout_s)


def record_answer(
    *,
    answer_id: str,
    user_id: str = "",
    conversation_id: str = "",
    backend: str = "",
    profile: Profile | None = None,
    content: Content = Content(),
    arrived: Timeline = Timeline(),
    shown: Timeline | None = None,
    plan: Plan = PASSTHROUGH,
    outcome: Outcome = Outcome.COMPLETE,
    skipped: bool = False,
    started_unix_s: float | None = None,
    timeout_s: float | None = None,
) -> Call[values.AnswerScores]:
    """Stores an answer that `pace` did not show."""
    request = values.RecordAnswerRequest(
        answer_id=answer_id,
        user_id=user_id,
        conversation_id=conversation_id,
        backend=backend,
        profile=profile,
        content=content,
        arrived=arrived,
        shown=shown,
        plan=plan,
        outcome=outcome,
        skipped=skipped,
        started_unix_s=started_unix_s,
    )
    return Call("RecordAnswer", request, _as(values.AnswerScores), timeout_s)


def get_profile(user_id: str, *, timeout_s: float | None = None) -> Call[values.StoredProfile]:
    """Reads a stored profile. Raises NotFoundError if there is none."""
    return Call("GetProfile", values.UserRequest(user_id=user_id), _as(values.StoredProfile), timeout_s)


def update_profile(
    user_id: str, profile: Profile = Profile(), *, clear: Sequence[str] = (), timeout_s: float | None = None
) -> Call[None]:
    """Sets the fields that `profile` gives, unsets those named in `clear`, and keeps the rest."""
    request = values.UpdateProfileRequest(user_id=user_id, profile=profile, clear=clear)
    return Call("UpdateProfile", request, _nothing, timeout_s)


def delete_user(user_id: str, *, timeout_s: float | None = None) -> Call[None]:
    """Erases a user's profile, answers and feedback."""
    return Call("DeleteUser", values.UserRequest(user_id=user_id), _nothing, timeout_s)


def submit_feedback(
    *,
    answer_id: str = "",
    user_id: str = "",
    feedback: Feedback | None = None,
    withdraw: bool = False,
    given_unix_s: float | None = None,
    judgement: values.Judgement | None = None,
    conversation_id: str = "",
    next_answer_id: str = "",
    timeout_s: float | None = None,
) -> Call[None]:
    """Adds the user's verdict, or a judge's, to an answer, before or after its record."""
    request = values.SubmitFeedbackRequest(
        user_id=user_id,
        answer_id=answer_id,
        feedback=feedback,
        withdraw=withdraw,
        given_unix_s=given_unix_s,
        judgement=judgement,
        conversation_id=conversation_id,
        next_answer_id=next_answer_id,
    )
    return Call("SubmitFeedback", request, _nothing, timeout_s)


def get_model(*, timeout_s: float | None = None) -> Call[values.ModelInfo]:
    """Describes the model being served."""
    return Call("GetModel", Value(), _as(values.ModelInfo), timeout_s)


def get_mode(*, timeout_s: float | None = None) -> Call[Mode | None]:
    """Reads the operator's switch. None is a mode that this client does not know."""
    return Call("GetMode", Value(), lambda response: wire.decode_response(response, values.CurrentMode).mode, timeout_s)


def set_mode(mode: Mode, *, timeout_s: float | None = None) -> Call[None]:
    """Sets the operator's switch for all clients."""
    return Call("SetMode", values.ModeSetting(mode), _nothing, timeout_s)


def list_backends(
    *,
    window_s: float = 3600.0,
    end_unix_s: float | None = None,
    step_s: int | None = None,
    backend: str | None = None,
    history: bool = False,
    timeout_s: float | None = None,
) -> Call[values.BackendList]:
    """Reads each backend's live figures, the worst first."""
    request = values.ListBackendsRequest(
        window_s=window_s, end_unix_s=end_unix_s, step_s=step_s, backend=backend, history=history
    )
    return Call("ListBackends", request, _as(values.BackendList), timeout_s)


def get_experiment(*, timeout_s: float | None = None) -> Call[values.ExperimentSnapshot]:
    """Reads what the users of the latest holdout experiment did."""
    return Call("GetExperiment", Value(), _as(values.ExperimentSnapshot), timeout_s)
