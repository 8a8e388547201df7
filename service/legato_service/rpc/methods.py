"""Binds each method of QoeService to its use case."""

from collections.abc import Callable
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError, Message

from legato import values
from legato.errors import InvalidArgumentError
from legato.transport import wire
from legato.v1 import qoe_service_pb2
from legato_service.engine.assembly import Engine
from legato_service.rpc.handling import Answer

SERVICE = qoe_service_pb2.DESCRIPTOR.services_by_name["QoeService"]
UseCase = Callable[..., values.Value | None]


def answers(engine: Engine) -> dict[str, Answer]:
    """By method name. They parse for themselves, because grpcio calls a message that it cannot parse INTERNAL."""
    scoring, recording, managing = engine.scoring, engine.recording, engine.managing
    use_cases: dict[str, tuple[type[values.Value] | None, UseCase]] = {
        "Predict": (values.PredictRequest, scoring.predict),
        "BatchPredict": (values.BatchPredictRequest, scoring.batch_predict),
        "RecommendPacing": (values.RecommendPacingRequest, scoring.recommend_pacing),
        "GetModel": (None, scoring.get_model),
        "RecordAnswer": (values.RecordAnswerRequest, recording.record_answer),
        "SubmitFeedback": (values.SubmitFeedbackRequest, recording.submit_feedback),
        "GetProfile": (values.UserRequest, managing.get_profile),
        "UpdateProfile": (values.UpdateProfileRequest, managing.update_profile),
        "DeleteUser": (values.UserRequest, managing.delete_user),
        "GetMode": (None, managing.get_mode),
        "SetMode": (values.ModeSetting, managing.set_mode),
        "ListBackends": (values.ListBackendsRequest, engine.reporting.list_backends),
        "GetExperiment": (None, engine.reporting.get_experiment),
    }
    return {method.name: _answer(method, *use_cases[method.name]) for method in SERVICE.methods}


def _answer(method: Any, argument: type[values.Value] | None, use_case: UseCase) -> Answer:
    request_type: type[Message] = getattr(qoe_service_pb2, method.input_type.name)
    response_type: type[Message] = getattr(qoe_service_pb2, method.output_type.name)
    # A batch's columns go straight to the kernels, and protobuf fills an array ten times as fast as a list.
    numbers = np.asarray if argument is values.BatchPredictRequest else wire.as_list
    parse = request_type.FromString
    decode = argument and wire.decoder(method.input_type, argument, numbers)

    def answer(data: bytes) -> tuple[object, bytes]:
        try:
            message = parse(data)
        except (DecodeError, UnicodeDecodeError):
            raise InvalidArgumentError(f"request: is not a valid {method.input_type.full_name}") from None
        result = use_case(decode(message)) if decode else use_case()
        return result, b"" if result is None else wire.encode(result, response_type).SerializeToString()

    return answer
