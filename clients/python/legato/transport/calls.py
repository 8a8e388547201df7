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


def _call(
    method: str, request: type[Value], read: Callable[[Any], R], timeout_s: float | None, **fields: Any
) -> Call[R]:
    """For a function whose parameters are the request's fields and `timeout_s`, so that it can pass its `locals()`."""
    return Call(method, request(**fields), read, timeout_s)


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
    return _call("Predict", values.PredictRequest, _as(values.Prediction), **locals())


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
    return _call("BatchPredict", values.BatchPredictRequest, _as(values.BatchPrediction), **locals())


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
    return _call("RecommendPacing", values.RecommendPacingRequest, _as(values.Recommendation), **locals())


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
    return _call("RecordAnswer", values.RecordAnswerRequest, _as(values.AnswerScores), **locals())


def get_profile(user_id: str, *, timeout_s: float | None = None) -> Call[values.StoredProfile]:
    """Reads a stored profile. Raises NotFoundError if there is none."""
    return Call("GetProfile", values.UserRequest(user_id=user_id), _as(values.StoredProfile), timeout_s)


def update_profile(
    user_id: str, profile: Profile = Profile(), *, clear: Sequence[str] = (), timeout_s: float | None = None
) -> Call[None]:
    """Sets the fields that `profile` gives, unsets those named in `clear`, and keeps the rest."""
    return _call("UpdateProfile", values.UpdateProfileRequest, _nothing, **locals())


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
    return _call("SubmitFeedback", values.SubmitFeedbackRequest, _nothing, **locals())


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
    return _call("ListBackends", values.ListBackendsRequest, _as(values.BackendList), **locals())


def get_experiment(*, timeout_s: float | None = None) -> Call[values.ExperimentSnapshot]:
    """Reads what the users of the latest holdout experiment did."""
    return Call("GetExperiment", Value(), _as(values.ExperimentSnapshot), timeout_s)
