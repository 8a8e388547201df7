"""The methods of QoeService. Each converts its request, calls the engine, and converts the result."""

# ruff: noqa: N802

from collections.abc import Sequence

import numpy as np
from google.protobuf.message import Message
from grpc import ServicerContext as Context
from msgspec.structs import replace

from legato import values
from legato.transport.wire import decode, decoder, encode
from legato.v1 import qoe_service_pb2 as pb
from legato.values import ranges
from legato_model.columns import TARGETS
from legato_service.engine.assembly import Engine
from legato_service.rpc.arrays import extend_doubles
from legato_service.rpc.clock import CallerClock

SERVICE = pb.DESCRIPTOR.services_by_name["QoeService"]
# The engine's result, which metrics and spans describe, and the response.
Reply = tuple[object, Message]
_MAX_RECORDS = 256

# A batch's columns go straight to the kernels, and protobuf fills an array ten times as fast as a list.
_decode_batch = decoder(pb.BatchPredictRequest.DESCRIPTOR, values.BatchPredictRequest, np.asarray)


class _Records(values.Value, frozen=True):
    records: Sequence[values.RecordAnswerRequest] = ()


class QoeService:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def Predict(self, message: pb.PredictRequest, context: Context) -> Reply:
        result = self._engine.scoring.predict(decode(message, values.PredictRequest))
        return result, encode(result, pb.PredictResponse)

    def predict_together(self, messages: Sequence[pb.PredictRequest]) -> list[Reply | None]:
        """`Predict` for several calls. None for each that needs a lookup of its own."""
        results = self._engine.scoring.predict_together([decode(each, values.PredictRequest) for each in messages])
        return [(result, encode(result, pb.PredictResponse)) if result else None for result in results]

    def BatchPredict(self, message: pb.BatchPredictRequest, context: Context) -> Reply:
        result = self._engine.scoring.batch_predict(_decode_batch(message))
        response = encode(replace(result, overall=(), content=(), responsiveness=()), pb.BatchPredictResponse)
        for target in TARGETS:
            extend_doubles(response, target, getattr(result, target))
        return result, response

    def RecommendPacing(self, message: pb.RecommendPacingRequest, context: Context) -> Reply:
        result = self._engine.scoring.recommend_pacing(decode(message, values.RecommendPacingRequest))
        return result, encode(result, pb.RecommendPacingResponse)

    def GetModel(self, message: pb.GetModelRequest, context: Context) -> Reply:
        result = self._engine.scoring.get_model()
        return result, encode(result, pb.GetModelResponse)

    def RecordAnswer(self, message: pb.RecordAnswerRequest, context: Context) -> Reply:
        request = CallerClock(context).restamp(decode(message, values.RecordAnswerRequest))
        result = self._engine.recording.record_answer(request)
        return result, encode(result, pb.RecordAnswerResponse)

    def RecordAnswers(self, message: pb.RecordAnswersRequest, context: Context) -> Reply:
        ranges.check_count("records", message.records, _MAX_RECORDS)
        requests = map(CallerClock(context).restamp, decode(message, _Records).records)
        results = [self._engine.recording.record_answer(request) for request in requests]
        return results, pb.RecordAnswersResponse(scores=[encode(each, pb.RecordAnswerResponse) for each in results])

    def SubmitFeedback(self, message: pb.SubmitFeedbackRequest, context: Context) -> Reply:
        request = decode(message, values.SubmitFeedbackRequest)
        request = replace(request, given_unix_s=CallerClock(context).given(request.given_unix_s))
        self._engine.recording.submit_feedback(request)
        return None, pb.SubmitFeedbackResponse()

    def GetProfile(self, message: pb.GetProfileRequest, context: Context) -> Reply:
        result = self._engine.managing.get_profile(decode(message, values.UserRequest))
        return result, encode(result, pb.GetProfileResponse)

    def UpdateProfile(self, message: pb.UpdateProfileRequest, context: Context) -> Reply:
        request = decode(message, values.UpdateProfileRequest)
        request = replace(request, given_unix_s=CallerClock(context).given(request.given_unix_s))
        self._engine.managing.update_profile(request)
        return None, pb.UpdateProfileResponse()

    def DeleteUser(self, message: pb.DeleteUserRequest, context: Context) -> Reply:
        self._engine.managing.delete_user(decode(message, values.UserRequest))
        return None, pb.DeleteUserResponse()

    def GetMode(self, message: pb.GetModeRequest, context: Context) -> Reply:
        result = self._engine.managing.get_mode()
        return result, encode(result, pb.GetModeResponse)

    def SetMode(self, message: pb.SetModeRequest, context: Context) -> Reply:
        self._engine.managing.set_mode(decode(message, values.ModeSetting))
        return None, pb.SetModeResponse()

    def ListBackends(self, message: pb.ListBackendsRequest, context: Context) -> Reply:
        result = self._engine.managing.list_backends(decode(message, values.ListBackendsRequest))
        return result, encode(result, pb.ListBackendsResponse)

    def GetExperiment(self, message: pb.GetExperimentRequest, context: Context) -> Reply:
        result = self._engine.managing.get_experiment()
        return result, encode(result, pb.GetExperimentResponse)
