"""Each call of the API, described once. The clients differ only in how they wait for one."""

import time
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

from legato import values
from legato.transport import wire
from legato.values import Feedback, Mode, Profile, Value

P = ParamSpec("P")
R = TypeVar("R")
V = TypeVar("V", bound=Value)


class Call(NamedTuple, Generic[R]):
    """An RPC's name, its checked request, and how to read its response."""

    method: str
    request: Value
    read: Callable[[Any], R]


def _nothing(response: object) -> None:
    return None


def _reader(result: type[V]) -> Callable[[Any], V]:
    return lambda response: wire.decode(response, result)


def _by_keywords(method: str, request: Callable[P, Value], result: type[V], summary: str) -> Callable[P, Call[V]]:
    """A call whose keyword arguments are the fields of its request."""
    read = _reader(result)

    def build(*args: P.args, **kwargs: P.kwargs) -> Call[V]:
        return Call(method, request(*args, **kwargs), read)

    build.__doc__ = f"{summary} The keyword arguments are the fields of `legato.{request.__name__}`."
    return build


predict = _by_keywords("Predict", values.PredictRequest, values.Prediction, "Scores one answer.")
batch_predict = _by_keywords(
    "BatchPredict", values.BatchPredictRequest, values.BatchPrediction, "Scores up to 10,000 answers, in columns."
)
recommend_pacing = _by_keywords(
    "RecommendPacing", values.RecommendPacingRequest, values.Recommendation, "Chooses a plan for one stream."
)
record_answer = _by_keywords(
    "RecordAnswer", values.RecordAnswerRequest, values.AnswerScores, "Stores an answer that `pace` did not show."
)


def get_profile(user_id: str) -> Call[values.StoredProfile]:
    """Reads a stored profile. Raises NotFoundError if there is none."""
    return Call("GetProfile", values.UserRequest(user_id=user_id), _reader(values.StoredProfile))


def update_profile(user_id: str, profile: Profile = Profile(), *, clear: Sequence[str] = ()) -> Call[None]:
    """Sets the fields that `profile` gives, unsets those named in `clear`, and keeps the rest."""
    request = values.UpdateProfileRequest(user_id=user_id, profile=profile, clear=clear, given_unix_s=time.time())
    return Call("UpdateProfile", request, _nothing)


def delete_user(user_id: str) -> Call[None]:
    """Erases a user's profile, answers and feedback."""
    return Call("DeleteUser", values.UserRequest(user_id=user_id), _nothing)


def submit_feedback(
    *,
    answer_id: str,
    user_id: str = "",
    feedback: Feedback | None = None,
    withdraw: bool = False,
    given_unix_s: float | None = None,
) -> Call[None]:
    """Adds the user's verdict to an answer, before or after its record."""
    # Stamped here, so that a slow retry cannot undo a newer verdict.
    given_unix_s = time.time() if given_unix_s is None else given_unix_s
    request = values.SubmitFeedbackRequest(
        user_id=user_id, answer_id=answer_id, feedback=feedback, withdraw=withdraw, given_unix_s=given_unix_s
    )
    return Call("SubmitFeedback", request, _nothing)


def get_model() -> Call[values.ModelInfo]:
    """Describes the model being served."""
    return Call("GetModel", Value(), _reader(values.ModelInfo))


def get_mode() -> Call[Mode]:
    """Reads the operator's switch."""
    return Call("GetMode", Value(), lambda response: wire.decode(response, values.ModeSetting).mode)


def set_mode(mode: Mode) -> Call[None]:
    """Sets the operator's switch for all clients."""
    return Call("SetMode", values.ModeSetting(mode), _nothing)
