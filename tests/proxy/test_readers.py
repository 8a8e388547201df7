"""Who is reading, what they say of an answer, and what is kept of them."""

import logging

import msgspec
import pytest

from legato_proxy.identity import MAX_MODELS, MAX_UNCONFIRMED_MODELS, BackendNames, stored_id
from tests.proxy.providers import CHAT
from tests.proxy.upstream import JSON
from tests.support.redis_server import wait_for

HI = CHAT.stream(["Hi."])


@pytest.fixture
def ask(upstream, proxy):
    def ask(headers=None, **fields):
        upstream.play(HI)
        return proxy.read(CHAT, headers, **fields)

    return ask


@pytest.mark.parametrize(
    ("headers", "fields", "conversation"),
    [
        ({"X-Legato-User": "u-1", "X-Legato-Conversation": "c-1", "X-OpenWebUI-User-Id": "x"}, {"user": "x"}, "c-1"),
        ({"X-OpenWebUI-User-Id": "u-1", "X-OpenWebUI-Chat-Id": "c-1"}, {"user": "x"}, "c-1"),
        ({"x-litellm-end-user-id": "u-1", "x-litellm-session-id": "c-1"}, {}, "c-1"),
        ({"x-litellm-customer-id": "u-1"}, {}, ""),
        ({}, {"safety_identifier": "u-1", "user": "x"}, ""),
        ({"X-Legato-User": ""}, {"user": "u-1"}, ""),
        ({}, {"user": {"id": "u-1", "name": "Ada Example", "email": "ada@a.example"}}, ""),
        ({}, {"metadata": {"user_id": "u-1"}}, ""),
    ],
)
def test_each_way_of_naming_the_reader(headers, fields, conversation, ask, record_of):
    assert record_of(ask(headers, **fields), "u-1").conversation_id == conversation


@pytest.mark.parametrize("given", ["ada@a.example", "Ada Example", "ada_example", "sk-secret1", "hf_1", "é", "x" * 999])
def test_nothing_personal_is_stored_or_logged(given, ask, record_of, caplog):
    caplog.set_level(logging.INFO, "legato_proxy")
    response = ask({"Authorization": "Bearer sk-secret", "X-OpenWebUI-User-Name": "Ada Example"}, user=given)
    kept = msgspec.json.encode(record_of(response, stored_id(given))).decode() + caplog.text
    assert not [each for each in (given, "Ada", "secret", "Hello?", "Hi.") if each in kept]


def test_mistyped_models_do_not_crowd_out_real_ones():
    backends = BackendNames("up")
    names = {backends.name(f"typo-{number}") for number in range(1000)}
    assert len(names) == MAX_UNCONFIRMED_MODELS + 1
    for number in range(1000):
        backends.confirm(f"real-{number}")
        names.add(backends.name(f"real-{number}"))
    assert len(names) == MAX_UNCONFIRMED_MODELS + 1 + MAX_MODELS
    assert backends.name("real-0") == "up/real-0"
    assert {BackendNames("up").name(odd) for odd in ("", "a\nb", "x" * 999)} == {"up"}


def test_the_same_messages_again_mark_the_earlier_answer_as_regenerated(ask, upstream, proxy, record_of, user):
    upstream.play([b"{}"], JSON, 429)
    retried = proxy.read(CHAT, user=user)
    first, anonymous = ask(user=user), ask()
    others = [
        ask(user=user, model="other"),
        ask(user=user, messages=[]),
        ask({"X-Legato-Conversation": "c-1"}, user=user),
    ]
    ask(user=f"not-{user}")
    ask()
    assert not record_of(first, user).regenerated

    second = ask(user=user, temperature=1)
    wait_for(lambda: record_of(first, user).regenerated)
    assert not any(record_of(response, user).regenerated for response in (retried, second, *others))
    assert not record_of(anonymous).regenerated


def test_feedback_reaches_the_answer(ask, proxy, record_of, user):
    address = f"{user}@a.example"
    response = ask(user=address)
    answer = {"answer_id": response.headers["X-Legato-Answer-Id"]}
    said = answer | {"user_id": address, "verdict": "dislike", "reasons": ["slow"], "overall": 2}
    assert proxy.post("/legato/feedback", json=said).status_code == 204
    record = record_of(response, stored_id(address))
    assert (record.verdict, record.reasons, record.overall_rating) == ("dislike", ("slow",), 2)

    proxy.post("/legato/feedback", json=answer | {"withdraw": True}, headers={"X-Legato-User": address})
    assert record_of(response, stored_id(address)).verdict is None


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"verdict": "like"}, "answer_id"),
        ({"answer_id": 1, "verdict": "like"}, "answer_id"),
        ({"answer_id": "a"}, "feedback: is empty"),
        ({"answer_id": "a", "verdict": "meh"}, "verdict"),
        ({"answer_id": "a", "overall": 9}, "overall: 9.0 is outside 1 to 5"),
        ({"answer_id": "a", "verdikt": "like"}, "verdikt: is not one of"),
        ({"answer_id": "a", "withdraw": "false"}, "withdraw"),
        ([], "must be a JSON object"),
    ],
)
def test_bad_feedback_is_refused_with_its_cause(body, cause, proxy):
    response = proxy.post("/legato/feedback", json=body)
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]


def test_a_profile_is_set_followed_and_erased(upstream, proxy, user):
    path, burst = f"/legato/users/{user}", CHAT.stream(["A burst that the pacer would cut into many pieces."])
    assert proxy.get(path).status_code == 404
    assert proxy.patch(path, json={"mbti": "enfp", "patience": "low", "pacing_off": True}).status_code == 204
    assert proxy.patch(path, json={"patience": None}).status_code == 204
    assert proxy.get(path).json() == {"mbti": "ENFP", "pacing_off": True}
    upstream.play(burst)
    assert proxy.read(CHAT, user=user).content == b"".join(burst)
    assert proxy.delete(path).status_code == 204
    assert proxy.get(path).status_code == 404
