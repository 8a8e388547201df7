"""The gRPC edge, through raw channels, so that no client's own checks stand in the way."""

import random

import grpc
import pytest
from google.protobuf import json_format
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from legato.errors import UnavailableError
from legato.v1 import qoe_service_pb2 as pb
from legato_service.rpc.methods import SERVICE

FLOW = {"tokens_per_s": 30, "tokens": 300}
BAD = [
    ("Predict", {"delivery": {**FLOW, "first_token_s": "NaN"}}, "delivery.first_token_s: nan is outside 0 to 86,400"),
    ("Predict", {"delivery": {**FLOW, "tokens_per_s": "Infinity"}}, "delivery.tokens_per_s: inf is outside 0.001 to"),
    ("Predict", {"delivery": {**FLOW, "tokens": -1}}, "delivery.tokens: -1.0 is outside 0.25 to 1,000,000"),
    ("Predict", {"delivery": {**FLOW, "tokens": 1e300}}, "delivery.tokens: 1e+300 is outside"),
    ("Predict", {"delivery": {**FLOW, "pauses": [{}, {"position": 1.5}]}}, "delivery.pauses[1].position: 1.5 is"),
    ("Predict", {"delivery": {}}, "delivery.tokens_per_s: 0.0 is outside"),
    ("Predict", {}, "delivery: give exactly one"),
    ("Predict", {"timeline": {"times_s": [2, 1], "tokens": [1, 1]}}, "timeline.times_s[1]: 1.0 runs backwards"),
    ("Predict", {"timeline": {"times_s": [1, 2], "tokens": [1]}}, "timeline.tokens: has 1 values, but must have 2"),
    ("Predict", {"delivery": FLOW, "content": {"accuracy": 80}}, "content.accuracy: 80.0 is outside 0 to 1"),
    ("Predict", {"delivery": FLOW, "content": {"task": 9}}, "content.task: 9 is outside 0 to 4"),
    ("Predict", {"delivery": FLOW, "profile": {"mbti": "ABCD"}}, "profile.mbti: must be four letters"),
    ("Predict", {"delivery": FLOW, "user_id": "é" * 129}, "user_id: 258 bytes is outside 0 to 256"),
    ("BatchPredict", {"tokens": [1, 2], "tokens_per_s": [1]}, "tokens_per_s: has 1 values, but must have 2"),
    ("BatchPredict", {"tokens": [1, "NaN"], "tokens_per_s": [1, 1]}, "tokens[1]: nan is outside"),
    ("BatchPredict", {"tokens": [1] * 10_001, "tokens_per_s": [1] * 10_001}, "tokens: 10,001 items is outside 0 to"),
    ("RecommendPacing", {"latency": {"stall_s": "-Infinity"}}, "latency.stall_s: -inf is outside 0 to 86,400"),
    ("RecommendPacing", {"limits": {"max_lag_s": 61}}, "limits.max_lag_s: 61.0 is outside 0 to 60"),
    ("UpdateProfile", {"profile": {"mbti": "INTJ"}}, "user_id: 0 bytes is outside 1 to 256"),
    ("UpdateProfile", {"user_id": "u", "clear": ["age"]}, "clear: each must be one of mbti"),
    ("GetProfile", {}, "user_id: 0 bytes"),
    ("DeleteUser", {}, "user_id: 0 bytes"),
    ("RecordAnswer", {}, "answer_id: 0 bytes"),
    ("RecordAnswers", {"records": [{"answer_id": "a"}, {}]}, "records[1].answer_id: 0 bytes"),
    # These two are refused by their length, before the first bad item is looked at.
    ("RecordAnswers", {"records": [{}] * 257}, "records: 257 items is outside 0 to 256"),
    ("Predict", {"delivery": {**FLOW, "pauses": [{"position": 2}] * 10_001}}, "delivery.pauses: 10,001 items is"),
    ("SubmitFeedback", {"answer_id": "a", "feedback": {"overall": 6}}, "feedback.overall: 6.0 is outside 1 to 5"),
    ("SubmitFeedback", {"answer_id": "a"}, "feedback: is empty"),
    ("SetMode", {}, "mode: must be one of on, shadow, off"),
]


@pytest.fixture(scope="module")
def channel(service):
    with grpc.insecure_channel(service.address) as channel:
        yield channel


def encoded(method, fields):
    return json_format.ParseDict(fields, getattr(pb, f"{method}Request")()).SerializeToString()


def send(channel, method, data):
    return channel.unary_unary(f"/{SERVICE.full_name}/{method}")(data, timeout=30)


def refusal(channel, method, data):
    with pytest.raises(grpc.RpcError) as raised:
        send(channel, method, data)
    return raised.value.code().name, raised.value.details()


@pytest.mark.parametrize(("method", "fields", "message"), BAD, ids=[message for *_, message in BAD])
def test_bad_input_names_the_field_and_the_range(channel, method, fields, message):
    code, details = refusal(channel, method, encoded(method, fields))
    assert (code, details[: len(message)]) == ("INVALID_ARGUMENT", message)


@pytest.mark.parametrize(("given", "stored"), [("intj", "INTJ"), ("INTJ-A", "INTJ"), ("IxxJ", "IxxJ")])
def test_mbti_as_people_write_it(channel, given, stored):
    send(channel, "UpdateProfile", encoded("UpdateProfile", {"user_id": given, "profile": {"mbti": given}}))
    reply = send(channel, "GetProfile", encoded("GetProfile", {"user_id": given}))
    assert pb.GetProfileResponse.FromString(reply).profile.mbti == stored


def test_an_oversize_message_is_refused(channel):
    code, details = refusal(channel, "Predict", encoded("Predict", {"user_id": "x" * 2**24}))
    assert code == "RESOURCE_EXHAUSTED"
    assert str(2**24) in details


@pytest.mark.parametrize("data", [b"\xff\xff\xff", b"\x0a\x02\xc3\x28"], ids=["cut off", "not UTF-8"])
def test_malformed_bytes_are_the_callers_fault(channel, data):
    assert refusal(channel, "Predict", data) == ("INVALID_ARGUMENT", "request: is not a valid legato.v1.PredictRequest")


def test_no_corruption_of_a_request_is_an_internal_error(start_service):
    timeline = {"times_s": [0.5, 1, 4], "tokens": [3, 4, 5], "busy_s": [0, 0, 1]}
    requests = {
        "Predict": {"delivery": {**FLOW, "pauses": [{"position": 0.5, "duration_s": 5}]}, "explain": True},
        "BatchPredict": {"tokens": [9, 8], "tokens_per_s": [1, 2], "task": [1, 2], "mbti": ["intj", ""]},
        "RecommendPacing": {
            "latency": {**FLOW, "stalls_per_minute": 9, "stall_s": 2},
            "so_far": timeline,
            "backend": "b",
        },
        "RecordAnswer": {"user_id": "u", "answer_id": "a", "backend": "b", "arrived": timeline, "started_unix_s": 1e9},
        "SubmitFeedback": {"user_id": "u", "answer_id": "a", "feedback": {"reasons": [4], "measures": {"m": 1}}},
    }
    chance, codes = random.Random(0), set()
    with grpc.insecure_channel(start_service().address) as channel:
        for method, fields in list(requests.items()) * 150:
            data = bytearray(encoded(method, fields))
            data[chance.randrange(len(data))] = chance.randrange(256)
            try:
                send(channel, method, bytes(data))
                codes.add("OK")
            except grpc.RpcError as error:
                codes.add(error.code().name)
    assert codes == {"OK", "INVALID_ARGUMENT"}


def test_an_unexpected_error_reaches_neither_caller_nor_log_as_text(channel, monkeypatch, caplog):
    def fail(stored, inline):
        raise KeyError(inline.mbti)

    monkeypatch.setattr("legato_service.engine.scoring.reader_of", fail)
    code, details = refusal(channel, "Predict", encoded("Predict", {"delivery": FLOW, "profile": {"mbti": "ENFP"}}))
    assert code == "INTERNAL"
    assert "Predict failed with KeyError" in caplog.text
    assert "ENFP" not in details + caplog.text


def test_reflection_describes_the_service(channel):
    described = ProtoReflectionDescriptorDatabase(channel)
    assert SERVICE.full_name in described.get_services()
    assert described.FindFileContainingSymbol(SERVICE.full_name).name == "legato/v1/qoe_service.proto"


def test_a_draining_server_reports_not_serving_but_answers(start_service):
    server = start_service(drain_s=0)
    with grpc.insecure_channel(server.address) as channel:

        def statuses():
            checks = (health_pb2.HealthCheckRequest(service=name) for name in ("", SERVICE.full_name))
            return {health_pb2_grpc.HealthStub(channel).Check(check).status for check in checks}

        assert statuses() == {health_pb2.HealthCheckResponse.SERVING}
        server.drain()
        assert statuses() == {health_pb2.HealthCheckResponse.NOT_SERVING}
        assert pb.GetModelResponse.FromString(send(channel, "GetModel", b"")).version


def test_a_second_server_on_the_port_fails(service, start_service):
    with pytest.raises(UnavailableError, match=f"cannot listen on {service.address}: the port is in use"):
        start_service(port=service.port)
