"""Erasures and feedback keep their true order, whatever the callers' clocks say."""

import time
from types import SimpleNamespace

import grpc
import pytest

import legato
from legato.errors import NotFoundError
from legato.transport import connection
from legato.v1 import qoe_service_pb2 as pb
from legato.v1.qoe_service_pb2_grpc import QoeServiceStub
from legato.values import Feedback, Profile, Timeline, Verdict

LIKE = Feedback(verdict=Verdict.LIKE)
BRIEF = Timeline(times_s=[0.001], tokens=[5])


@pytest.fixture
def served(start_service):
    server = start_service()
    with legato.Client(server.address, timeout_s=9) as client, grpc.insecure_channel(server.address) as channel:
        yield client, QoeServiceStub(channel), lambda: [row.answer_id for row in server.engine.store.answers.rated()]


@pytest.fixture(params=[-3600, -5, -0.05, 0, 5, 3600])
def caller_time(request, monkeypatch):
    clock = SimpleNamespace(time=lambda: time.time() + request.param)
    monkeypatch.setattr(connection, "time", clock)
    return clock.time


def test_an_erasure_stops_earlier_answers_and_no_later_writes(served, caller_time):
    client, _, rated = served
    earlier = caller_time() - 2
    client.delete_user("u")
    client.update_profile("u", Profile(mbti="INTJ"))
    assert client.get_profile("u").profile.mbti == "INTJ"
    client.record_answer(user_id="u", answer_id="before", arrived=BRIEF, skipped=True, started_unix_s=earlier)
    time.sleep(0.25)
    client.record_answer(user_id="u", answer_id="after", arrived=BRIEF, skipped=True, started_unix_s=caller_time())
    assert rated() == ["after"]


def test_a_verdict_keeps_its_place_among_those_of_other_callers(served, caller_time):
    client, other, rated = served
    liked = caller_time() - 2
    client.submit_feedback(answer_id="a", feedback=LIKE, given_unix_s=liked)
    other.SubmitFeedback(pb.SubmitFeedbackRequest(answer_id="a", withdraw=True))
    client.submit_feedback(answer_id="a", feedback=LIKE, given_unix_s=liked)
    assert rated() == []
    client.submit_feedback(answer_id="a", feedback=LIKE)
    assert rated() == ["a"]


def test_a_fast_clock_gains_nothing_for_a_caller_that_does_not_send_it(served):
    client, fast, rated = served
    fast.SubmitFeedback(pb.SubmitFeedbackRequest(answer_id="a", feedback={"verdict": 1}, given_unix_s=time.time() + 30))
    client.submit_feedback(answer_id="a", withdraw=True)
    client.delete_user("u")
    eight_seconds = {"arrived": {"times_s": [8], "tokens": [5]}, "started_unix_s": time.time() - 8 + 5}
    fast.RecordAnswer(pb.RecordAnswerRequest(user_id="u", answer_id="b", skipped=True, **eight_seconds))
    assert rated() == []


def test_a_slow_retry_cannot_bring_an_erased_profile_back(served):
    client, raw, _ = served
    client.delete_user("u")
    # As gRPC would repeat a call that began 3 s ago: with the same headers, and less time left.
    headers = [("legato-clock-unix-s", str(time.time() - 3)), ("legato-timeout-s", "9")]
    raw.UpdateProfile(pb.UpdateProfileRequest(user_id="u", profile={"mbti": "INTJ"}), timeout=6, metadata=headers)
    raw.UpdateProfile(pb.UpdateProfileRequest(user_id="u", profile={"mbti": "INTJ"}, given_unix_s=time.time() - 3))
    with pytest.raises(NotFoundError):
        client.get_profile("u")


@pytest.mark.parametrize("reading", ["soon", "nan", "-1"])
def test_a_clock_header_that_is_no_time_is_named(served, reading):
    with pytest.raises(grpc.RpcError, match="header legato-clock-unix-s: must be a number"):
        served[1].UpdateProfile(pb.UpdateProfileRequest(user_id="u"), metadata=[("legato-clock-unix-s", reading)])
