"""The unary calls, against the real service."""

import inspect
import random
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from msgspec import structs

import legato
from legato import Delivery, Feedback, Latency, Profile, ProfileSource, Timeline, values
from legato.transport import wire
from legato.v1 import qoe_service_pb2

SMOOTH = Delivery(first_token_s=0.5, tokens_per_s=40, tokens=200)


def test_scoring_and_planning(client):
    prediction = client.predict(delivery=SMOOTH, explain=True)
    batch = client.batch_predict(first_token_s=[0.5, 20], tokens_per_s=[40, 40], tokens=[200, 200])
    assert batch.overall[0] == pytest.approx(prediction.scores.overall)
    assert batch.overall[1] < batch.overall[0]
    assert prediction.model_version == client.get_model().version
    stalling = client.recommend_pacing(latency=Latency(tokens_per_s=9, stalls_per_minute=10, stall_s=1.7))
    assert stalling.paced.overall > stalling.unpaced.overall
    assert client.get_mode() is legato.Mode.ON


def test_a_profiles_life(client, name):
    client.update_profile(name, Profile(mbti="intj", patience="low"))
    client.update_profile(name, clear=["patience"])
    assert client.get_profile(name).profile == Profile(mbti="INTJ")
    assert client.predict(user_id=name, delivery=SMOOTH).profile_source is ProfileSource.STORED
    client.delete_user(name)
    with pytest.raises(legato.NotFoundError):
        client.get_profile(name)


def test_recording_and_feedback(client, name):
    client.submit_feedback(user_id=name, answer_id="a1", feedback=Feedback(verdict="dislike", reasons=["wordy"]))
    arrived = Timeline(times_s=[1, 2], tokens=[5, 5])
    scores = client.record_answer(user_id=name, answer_id="a1", conversation_id="c", arrived=arrived)
    assert scores.paced == scores.unpaced
    advice = client.recommend_pacing(user_id=name, conversation_id="c").advice
    assert advice.recovery == [legato.Recovery.BE_BRIEF]


def test_bad_input_is_refused_before_it_is_sent(alone):
    with pytest.raises(legato.InvalidArgumentError, match="revise_below: 2 is outside 0 to 1"):
        alone.predict(delivery=SMOOTH, revise_below=2)
    with pytest.raises(legato.InvalidArgumentError, match="target"):
        legato.Client("http://localhost:50051")


def test_a_call_leaves_the_applications_random_numbers_alone(alone):
    before = random.getstate()
    with pytest.raises(legato.UnavailableError):
        alone.predict(delivery=SMOOTH, timeout_s=0.05)
    assert random.getstate() == before


def test_a_value_of_the_wrong_type_is_named(alone):
    with pytest.raises(legato.InvalidArgumentError, match=r"limits: must be a legato\.Limits, not dict"):
        alone.pace([], limits={"max_lag_s": 1})
    with pytest.raises(legato.InvalidArgumentError, match=r"speed: must be a legato\.Speed, not str"):
        legato.Plan(speed="fast")
    with pytest.raises(legato.InvalidArgumentError, match="tokens: must be a number, not str"):
        Delivery(tokens_per_s=1, tokens="9")


VALID = [
    *(kind() for kind in (legato.Content, legato.Feedback, legato.Judgement, legato.Latency, legato.Limits)),
    *(kind() for kind in (legato.Pause, legato.Profile, values.RecommendPacingRequest, values.ListBackendsRequest)),
    SMOOTH,
    values.PASSTHROUGH,
    values.Speed(floor_tokens_per_s=1, ceiling_tokens_per_s=2),
    values.Timeline(times_s=[1], tokens=[1]),
    values.PredictRequest(delivery=SMOOTH),
    values.BatchPredictRequest(tokens=np.ones(1), tokens_per_s=[1], pause_position=[0], pause_duration_s=[1]),
    values.RecordAnswerRequest(answer_id="a"),
    values.SubmitFeedbackRequest(answer_id="a", withdraw=True),
    values.UpdateProfileRequest("u"),
]


@pytest.mark.parametrize("value", VALID, ids=lambda value: type(value).__name__)
def test_no_field_takes_a_value_of_another_type(value):
    for name in value.__struct_fields__:
        for wrong in (object(), [object()], [[1]], 5j):
            with pytest.raises(legato.InvalidArgumentError, match=f"^{name}"):
                type(value)(**structs.asdict(value) | {name: wrong})


def test_only_the_field_at_fault_is_named():
    with pytest.raises(legato.InvalidArgumentError, match=r"^tokens\[1\]: must be a number, not NoneType"):
        values.Timeline(times_s=range(2), tokens=[np.float64(1), None], at_boundary=[0, np.True_])
    with pytest.raises(legato.InvalidArgumentError, match=r"^indicator: must be True or False, not ndarray"):
        legato.Limits(indicator=np.ones(2))


def test_text_is_not_taken_for_a_flag():
    with pytest.raises(legato.InvalidArgumentError, match="pacing_off: must be True or False, not str"):
        legato.Profile(pacing_off="no")
    assert legato.Profile(pacing_off=np.True_).pacing_off


@pytest.mark.parametrize("kind", [legato.Client, legato.AsyncClient])
def test_every_method_names_its_parameters_and_takes_a_timeout(kind):
    for name in {name for name in dir(kind) if not name.startswith("_")} - {"close"}:
        parameters = inspect.signature(getattr(kind, name)).parameters
        assert "timeout_s" in parameters, name
        assert not [p for p in parameters.values() if p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL)], name
    assert inspect.signature(legato.Client.pace).parameters.keys() == inspect.signature(kind.pace).parameters.keys()


def test_a_calls_own_timeout_replaces_the_clients(connect):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = connect(f"127.0.0.1:{silent.getsockname()[1]}", timeout_s=1000)
        with pytest.raises(legato.DeadlineExceededError):
            client.predict(delivery=SMOOTH, timeout_s=0.05)


def test_enum_values_from_a_newer_service_are_tolerated(connect, service):
    reply = wire.encode(connect(service.address).recommend_pacing(), qoe_service_pb2.RecommendPacingResponse)
    reply.mode = reply.profile_source = reply.basis.content = reply.plan.pauses.stop_at = 99
    reply.advice.recovery.extend([99, 2])
    replies = {"RecommendPacing": reply, "GetMode": qoe_service_pb2.GetModeResponse(mode=99)}
    handlers = {
        name: grpc.unary_unary_rpc_method_handler(lambda *_, reply=reply: reply.SerializeToString())
        for name, reply in replies.items()
    }
    newer = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("legato.v1.QoeService", handlers)])
    client = connect(f"127.0.0.1:{newer.add_insecure_port('127.0.0.1:0')}")
    newer.start()
    try:
        read = client.recommend_pacing()
        assert (read.mode, read.plan.pauses.stop_at, read.advice.recovery) == (None, None, [legato.Recovery.BE_BRIEF])
        assert client.get_mode() is None
    finally:
        newer.stop(0)


def test_imports_are_lazy_and_bring_nothing_of_the_servers():
    script = """
import sys, legato
legato.Profile, legato.NotFoundError, legato.Text, legato.Busy
assert "grpc" not in sys.modules
legato.Client
assert "legato.streaming" not in sys.modules
[getattr(legato, name) for name in legato.__all__]
assert not {"numpy", "redis", "legato_service", "legato_model", "openai", "opentelemetry.sdk"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
