"""Each call of the API, described once. The two clients make their methods from these.

A call's parameters are the fields of its request, which the protos document.
"""

import inspect
from collections.abc import Callable
from types import NoneType
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar, get_type_hints

from legato import values
from legato.transport import wire
from legato.values.base import Request

P = ParamSpec("P")
R = TypeVar("R")


class Call(NamedTuple, Generic[R]):
    """An RPC's name, its checked request, and how to read its response."""

    method: str
    request: Request
    read: Callable[[Any], R]


def _call(name: str, request: Callable[P, Request], result: type[R], summary: str) -> Callable[P, Call[R]]:
    method = name.title().replace("_", "")

    def read(response: Any) -> Any:
        return wire.decode_response(response, result) if issubclass(result, values.Value) else None

    def build(*args: P.args, **kwargs: P.kwargs) -> Call[R]:
        return Call(method, request(*args, **kwargs), read)

    build.__name__, build.__doc__ = name, summary
    # These hints leave out the ranges, which would clutter `help`.
    hints = get_type_hints(request)
    parameters = [each.replace(annotation=hints[each.name]) for each in inspect.signature(request).parameters.values()]
    vars(build)["__signature__"] = inspect.Signature(parameters, return_annotation=Call[result])  # type: ignore[valid-type]
    return build


predict = _call(
    "predict", values.PredictRequest, values.Prediction, "Scores one answer, from its `delivery` or its `timeline`."
)
batch_predict = _call(
    "batch_predict", values.BatchPredictRequest, values.BatchPrediction, "Scores up to 10,000 answers, in columns."
)
recommend_pacing = _call(
    "recommend_pacing", values.RecommendPacingRequest, values.Recommendation, "Chooses a plan for one stream."
)
record_answer = _call(
    "record_answer", values.RecordAnswerRequest, values.AnswerScores, "Stores an answer that `pace` did not show."
)
submit_feedback = _call(
    "submit_feedback",
    values.SubmitFeedbackRequest,
    NoneType,
    "Adds the user's verdict, or a judge's, to an answer, before or after its record.",
)
get_profile = _call(
    "get_profile", values.UserRequest, values.StoredProfile, "Reads a profile. Raises NotFoundError if there is none."
)
update_profile = _call(
    "update_profile",
    values.UpdateProfileRequest,
    NoneType,
    "Sets the fields that `profile` gives, unsets those named in `clear`, and keeps the rest.",
)
delete_user = _call("delete_user", values.UserRequest, NoneType, "Erases a user's profile, answers and feedback.")
get_model = _call("get_model", Request, values.ModelInfo, "Describes the model being served.")
set_mode = _call("set_mode", values.ModeSetting, NoneType, "Sets the operator's switch for all clients.")
list_backends = _call(
    "list_backends", values.ListBackendsRequest, values.BackendList, "Reads each backend's live figures, worst first."
)
get_experiment = _call(
    "get_experiment", Request, values.ExperimentSnapshot, "Reads what the latest holdout experiment's users did."
)


def get_mode(*, timeout_s: float | None = None) -> Call[values.Mode | None]:
    """Reads the operator's switch. None is a mode that this client does not know."""
    return Call(
        "GetMode", Request(timeout_s=timeout_s), lambda reply: wire.decode_response(reply, values.CurrentMode).mode
    )
