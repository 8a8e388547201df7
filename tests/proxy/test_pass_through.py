"""All that is not a stream for a person goes both ways unchanged."""

import gzip
import json
import threading

import httpx
import pytest

from tests.proxy.providers import CHAT, PROVIDERS
from tests.proxy.upstream import DIE, JSON, SSE
from tests.support.redis_server import wait_for

BURST = CHAT.stream(["A burst that is long enough for the pacer to cut into many pieces, were it to pace it."])
TEXT = "It is twelve."
WHOLE_REPLIES = {
    "chat": {"choices": [{"index": 0, "message": {"role": "assistant", "content": TEXT}, "finish_reason": "stop"}]},
    "completions": {"object": "text_completion", "choices": [{"index": 0, "text": TEXT, "finish_reason": "stop"}]},
    "responses": {
        "status": "completed",
        "output": [{"type": "reasoning"}, {"type": "message", "content": [{"type": "output_text", "text": TEXT}]}],
    },
    "anthropic": {
        "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": TEXT}],
        "stop_reason": "end_turn",
    },
    "ollama-chat": {"model": "m", "message": {"content": TEXT}, "done": True, "done_reason": "stop"},
    "ollama-generate": {"model": "m", "response": TEXT, "done": True, "done_reason": "stop"},
    "gemini": {"candidates": [{"content": {"parts": [{"text": TEXT}]}, "finishReason": "STOP"}]},
}


def ask_for_whole_reply(proxy, name="chat"):
    provider = PROVIDERS[name]
    return proxy.post(provider.path.replace("streamG", "g"), json=provider.body | {"stream": False})


def test_an_upload_and_its_reply_pass_unchanged(upstream, proxy):
    upload, packed = bytes(range(256)) * 8000, gzip.compress(b"stored")
    headers = {"Content-Encoding": "gzip", "Content-Length": str(len(packed)), "X-Request-Id": "r1"}
    upstream.play([packed], headers, 201)
    sent = {"Authorization": "Bearer sk-1", "Content-Encoding": "br", "X-Legato-User": "u", "Expect": "100-continue"}
    with proxy.stream("PUT", "/v1/files/a%2Fb%0A?x=%2B+1&x=2", content=iter([upload]), headers=sent) as response:
        assert (response.status_code, b"".join(response.iter_raw())) == (201, packed)
    assert all(response.headers[name] == value for name, value in headers.items())
    [request] = upstream.requests
    assert (request.method, request.path, request.body) == ("PUT", "/v1/files/a%2Fb%0A?x=%2B+1&x=2", upload)
    assert [request.headers[name] for name in sent] == ["Bearer sk-1", "br", None, None]


@pytest.mark.parametrize(
    ("base", "path", "expected"),
    [
        ("/openai/", "/v1/chat/completions", "/openai/v1/chat/completions"),
        ("/api/v1", "/chat/completions", "/api/v1/chat/completions"),
        ("/api/v1", "/v1/chat/completions", "/api/v1/chat/completions"),
    ],
)
def test_the_upstreams_url_may_carry_a_path(base, path, expected, upstream, start_proxy):
    upstream.play(CHAT.stream(["Hi."]))
    response = start_proxy(upstream=upstream.url + base).post(path, json=CHAT.body)
    assert upstream.requests[0].path == expected
    assert "X-Legato-Answer-Id" in response.headers


def test_whole_replies_do_not_inform_the_plans_for_streams(upstream, start_proxy, service, record_of, user):
    proxy = start_proxy(name=user)
    upstream.play(CHAT.stream(["Hi."]))
    backend = record_of(proxy.read(CHAT)).backend
    upstream.play([json.dumps(WHOLE_REPLIES["chat"]).encode()], JSON)
    assert record_of(ask_for_whole_reply(proxy)).backend == f"{backend} (not streamed)"
    assert len(wait_for(lambda: service.engine.store.backends.recent(backend))) == 1


def test_an_error_passes_unchanged_and_is_recorded_as_a_failure(upstream, proxy, record_of):
    body = b'{"error":  {"message": "Slow down."}}'
    upstream.play([body], JSON | {"Retry-After": "7", "X-Request-Id": "r1"}, 429)
    response = proxy.read(CHAT)
    assert (response.status_code, response.content) == (429, body)
    assert (response.headers["Retry-After"], response.headers["X-Request-Id"]) == ("7", "r1")
    assert record_of(response).outcome == "failed"


@pytest.mark.parametrize("name", WHOLE_REPLIES)
def test_a_whole_reply_passes_unchanged_and_is_recorded(name, upstream, proxy, record_of):
    body = json.dumps(WHOLE_REPLIES[name], indent=1).encode()
    upstream.play([0.3, body[:9], body[9:]], JSON | {"Content-Length": str(len(body))})
    response = ask_for_whole_reply(proxy, name)
    assert (response.content, response.headers["Content-Length"]) == (body, str(len(body)))
    record = record_of(response)
    assert (record.outcome, record.features["tokens"]) == ("complete", len(TEXT) / 4)
    assert record.features["wait_s"] >= 0.3


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b'{"error": {"message": "No."}}', b'{"choices": []}'])
def test_a_reply_with_no_answer_in_it_is_no_success(body, upstream, proxy, record_of):
    upstream.play([body], JSON)
    response = ask_for_whole_reply(proxy)
    assert response.content == body
    assert record_of(response).outcome == "failed"


@pytest.mark.parametrize(
    ("name", "fields", "headers"),
    [
        ("chat", {}, {"X-Legato-Pacing": "Off"}),
        ("chat", {"response_format": {"type": "json_object"}}, {}),
        ("chat", {"structured_outputs": {"regex": "a+"}}, {}),
        ("completions", {"suffix": "}"}, {}),
        ("responses", {"text": {"format": {"type": "json_schema"}}}, {}),
        ("responses", {"background": True, "stream": False}, {}),
        ("anthropic", {"output_config": {"format": {"type": "json_schema"}}}, {}),
        ("ollama-chat", {"format": "json"}, {}),
        ("ollama-generate", {"prompt": "", "keep_alive": 0}, {}),
        ("gemini", {"generationConfig": {"responseMimeType": "application/json"}}, {}),
    ],
)
def test_what_no_person_reads_is_neither_paced_nor_recorded(name, fields, headers, upstream, proxy):
    upstream.play(BURST)
    response = proxy.read(PROVIDERS[name], headers, **fields)
    assert response.content == b"".join(BURST)
    assert "X-Legato-Answer-Id" not in response.headers


def test_asking_for_plain_text_is_not_structured_output(upstream, proxy):
    upstream.play(BURST)
    response = proxy.read(CHAT, response_format={"type": "text"}, format="", text={"verbosity": "low"})
    assert "X-Legato-Answer-Id" in response.headers


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff", b'{"model": "\xff"}', b'{"user":' + b"[" * 100_000])
def test_the_upstream_judges_a_malformed_request(body, upstream, proxy):
    upstream.play([b"no"], JSON, 400)
    assert proxy.post(CHAT.path, content=body).content == b"no"
    assert upstream.requests[0].body == body


def test_a_passed_stream_is_not_held_and_its_break_is_passed_on(upstream, proxy):
    seen = threading.Event()
    upstream.play([b"first", seen, b"second", DIE], SSE)
    with proxy.stream("POST", "/api/pull", json={}) as response:
        pieces = response.iter_raw()
        assert next(pieces) == b"first"
        seen.set()
        assert next(pieces) == b"second"
        with pytest.raises(httpx.RemoteProtocolError):
            next(pieces)


@pytest.mark.parametrize("content", [rb"\ud83d", "é".encode("latin-1")])
def test_a_broken_character_in_the_prompt_does_not_stop_pacing(content, upstream, proxy):
    upstream.play(BURST)
    body = b'{"stream": true, "user": "u", "messages": [{"content": "%b"}]}' % content
    response = proxy.post(CHAT.path, content=body, headers={"X-OpenWebUI-User-Name": b"Zo\xeb"})
    assert "X-Legato-Answer-Id" in response.headers
    assert upstream.requests[0].body == body
