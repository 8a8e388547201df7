"""Binds each method of QoeService to its use case."""

from collections.abc import Callable
from typing import Any

import grpc
from google.protobuf.message import DecodeError, Message

from legato import values, wire
from legato.errors import InvalidArgumentError
from legato.v1 import qoe_service_pb2
from legato_service.engine.assembly import Engine
from legato_service.rpc.statuses import status_of

SERVICE = qoe_service_pb2.DESCRIPTOR.services_by_name["QoeService"]
UseCase = Callable[..., values.Value | None]


def handlers(engine: Engine) -> dict[str, "grpc.RpcMethodHandler[bytes, bytes]"]:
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
    }
    return {method.name: _handler(method, *use_cases[method.name]) for method in SERVICE.methods}


def _handler(
    method: Any, argument: type[values.Value] | None, use_case: UseCase
) -> "grpc.RpcMethodHandler[bytes, bytes]":
    request_type: type[Message] = getattr(qoe_service_pb2, method.input_type.name)
    response_type: type[Message] = getattr(qoe_service_pb2, method.output_type.name)

    def handle(data: bytes, context: grpc.ServicerContext) -> bytes:
        try:
            try:
                message = request_type.FromString(data)
            except (DecodeError, UnicodeDecodeError):
                raise InvalidArgumentError(f"request: is not a valid {method.input_type.full_name}") from None
            result = use_case() if argument is None else use_case(wire.decode(message, argument))
            return b"" if result is None else wire.encode(result, response_type).SerializeToString()
        except Exception as error:
            context.abort(*status_of(method.name, error))

    return grpc.unary_unary_rpc_method_handler(handle)
