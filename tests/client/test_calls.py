"""The unary calls, against the real service."""

import subprocess
import sys

import pytest

import legato
from legato import Delivery, Feedback, Latency, Profile, ProfileSource, Timeline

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
