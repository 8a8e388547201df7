"""A paced stream's comments, headers and endings."""

import gzip
import itertools
import json
import socket
import threading
import time

import httpx
import pytest

from legato_proxy.settings import MAX_EVENT_BYTES, MIB
from tests.proxy.providers import CHAT, PROVIDERS, sse
from tests.proxy.upstream import DIE, SSE
from tests.support.llm_chunks import chat
from tests.support.redis_server import free_port, wait_for

NEVER = threading.Event()
BURST = "A burst that is long enough for the pacer to cut into many pieces. "


def read_until(lines, wanted):
    assert any(wanted in line for line in lines), wanted


def text_of(response):
    events = [json.loads(line[6:]) for line in response.text.splitlines() if line.startswith("data: {")]
    return [choice["delta"].get("content") or "" for event in events for choice in event["choices"]]


def test_uncut_events_keep_their_bytes_and_order(upstream, proxy):
    frames = [b": hello\r\n\r\n", b'id: 1\ndata:{"choices": [{"delta":\ndata: {"content": "a"}}], "n": 1.50}\n\n']
    frames += [b"data: not json\n\n", b'data: {"novel": true}\n\n', b"data: [DONE]"]
    upstream.play([bytes([byte]) for byte in b"".join(frames)])
    content = proxy.read(CHAT).content
    assert content.replace(b": thinking on\n\n", b"").replace(b": thinking off\n\n", b"") == b"".join(frames)


def test_a_caller_on_http_1_0_gets_no_chunked_framing(upstream, proxy):
    """nginx speaks it to its upstreams by default."""
    frames = CHAT.stream(["a", "b"])
    upstream.play(frames)
    body = json.dumps(CHAT.body).encode()
    with socket.create_connection(("127.0.0.1", proxy.base_url.port), 30) as connection:
        connection.sendall(b"POST %b HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (CHAT.path.encode(), len(body), body))
        content = connection.makefile("rb").read().partition(b"\r\n\r\n")[2]
    assert content.replace(b": thinking on\n\n", b"").replace(b": thinking off\n\n", b"") == b"".join(frames)


def test_the_indicator_and_heartbeats_are_comments(upstream, start_proxy):
    go_on = threading.Event()
    upstream.play([sse(chat("", role="assistant")), go_on, *CHAT.stream(["Hello."])])
    with start_proxy(heartbeat_s=0.05).ask(CHAT) as response:
        lines = response.iter_lines()
        read_until(lines, ": thinking on")
        read_until(lines, ": heartbeat")
        go_on.set()
        read_until(lines, ": thinking off")
        read_until(lines, "[DONE]")
    assert response.headers["X-Accel-Buffering"] == "no"
    assert "no-transform" in response.headers["Cache-Control"]


@pytest.mark.parametrize("name", ["chat", "completions", "responses", "anthropic"])
def test_the_indicator_stops_before_the_last_event_at_which_callers_stop_reading(upstream, proxy, name):
    provider, go_on, close = PROVIDERS[name], threading.Event(), threading.Event()
    *frames, last = provider.stream(["Hi"])
    upstream.play([b": hello\n\n", go_on, *frames, last, close])
    with proxy.ask(provider) as response:
        lines = response.iter_lines()
        read_until(lines, ": thinking on")
        go_on.set()
        before_last = list(itertools.takewhile(last.decode().splitlines()[0].__ne__, lines))
        close.set()
        assert before_last.count(": thinking off") == 1 + before_last.count(": thinking on")
        after_last = list(lines)
    assert after_last.count(": thinking off") == after_last.count(": thinking on")


@pytest.mark.parametrize(("name", "shows"), [("chat", True), ("ollama-chat", False), ("gemini", False)])
def test_only_a_stream_that_carries_the_indicator_is_planned_with_one(name, shows, upstream, proxy, record_of):
    provider = PROVIDERS[name]
    upstream.play([1.0, *provider.stream(["Hello."])], provider.headers)
    assert (record_of(proxy.read(provider)).plan.indicator is not None) == shows


def test_no_comment_follows_a_last_event_that_lacks_its_blank_line(upstream, proxy):
    last = sse({"novel": True}).rstrip()
    upstream.play([sse(chat("", role="assistant")), 0.6, last])
    assert proxy.read(CHAT).content.endswith(last)


def test_a_stream_whose_headers_never_come_is_given_up(upstream, start_proxy):
    reply = upstream.play([NEVER])
    response = start_proxy(give_up_after_s=0.5).read(CHAT)
    assert response.status_code == 502
    assert "Timeout" in response.json()["error"]["message"]
    assert reply.caller_left.wait(20)


def test_a_compressed_stream_with_a_length_is_paced(upstream, proxy):
    packed = gzip.compress(b"".join([sse(chat(BURST)), sse(chat(finish="stop"))]))
    upstream.play([packed], SSE | {"Content-Encoding": "gzip", "Content-Length": str(len(packed))})
    pieces = text_of(proxy.read(CHAT))
    assert "".join(pieces) == BURST
    assert len(pieces) > 2


def test_hanging_up_stops_the_answer_and_closes_the_upstream(upstream, proxy, record_of):
    reply = upstream.play([sse(chat("Hello, ")), NEVER])
    with proxy.ask(CHAT) as response:
        read_until(response.iter_lines(), "Hel")
    assert reply.caller_left.wait(20)
    assert record_of(response).outcome == "stopped"
    wait_for(lambda: proxy.metric("open_requests") == 0)


def test_hanging_up_before_the_headers_closes_the_upstream(upstream, proxy):
    reply = upstream.play([NEVER])
    with pytest.raises(httpx.ReadTimeout):
        proxy.post(CHAT.path, json=CHAT.body, timeout=0.5)
    assert reply.caller_left.wait(20)


@pytest.mark.parametrize(("name", "last"), [("completions", "[DONE]"), ("ollama-generate", "done_reason")])
def test_hanging_up_after_the_last_event_is_no_stop(name, last, upstream, proxy, record_of):
    provider = PROVIDERS[name]
    upstream.play([*provider.stream(["Hello."]), NEVER], provider.headers)
    with proxy.ask(provider) as response:
        read_until(response.iter_lines(), last)
    assert record_of(response).outcome == "complete"


def test_a_death_breaks_the_connection_and_is_recorded_as_a_failure(upstream, proxy, record_of):
    upstream.play([sse(chat("Hello")), DIE])
    with pytest.raises(httpx.RemoteProtocolError), proxy.ask(CHAT) as response:
        response.read()
    assert record_of(response).outcome == "failed"
    assert proxy.metric('upstream_failures_total{stage="body"}') == 1


def test_the_upstreams_own_error_event_passes_and_is_recorded_as_a_failure(upstream, proxy, record_of):
    error = sse({"error": {"message": "Overloaded."}})
    upstream.play([sse(chat("Hello")), error])
    response = proxy.read(CHAT)
    assert error in response.content
    assert record_of(response).outcome == "failed"


def test_a_stream_that_only_keeps_alive_is_given_up(upstream, start_proxy, record_of):
    reply = upstream.play(itertools.chain([sse(chat("Hello"))], itertools.cycle([b": alive\n\n", 0.05])))
    with start_proxy(give_up_after_s=0.5).ask(CHAT) as response:
        read_until(response.iter_lines(), "Legato proxy: the upstream made no progress")
    assert reply.caller_left.wait(20)
    assert record_of(response).outcome == "failed"


def test_an_endless_event_fails_the_answer(upstream, proxy):
    reply = upstream.play(itertools.chain([sse(chat("Hello")), b"data: "], itertools.repeat(b"x" * MIB)))
    with proxy.ask(CHAT) as response:
        read_until(response.iter_lines(), "an event of more than 64 MiB")
    assert reply.caller_left.wait(20)
    assert reply.sent_bytes < 2 * MAX_EVENT_BYTES


def test_a_slow_reader_holds_the_upstream_back_and_loses_nothing(upstream, proxy):
    image, count = sse({"image": "x" * MIB}), 64
    reply = upstream.play([sse(chat("Look:")), *[image] * count, sse(chat("!")), DIE])
    with proxy.ask(CHAT) as response:
        sent = None
        while sent != (sent := reply.sent_bytes):
            time.sleep(0.3)
        # Nearly all of this is in the kernel's buffers.
        assert sent < count * MIB / 2
        received = bytearray()
        with pytest.raises(httpx.RemoteProtocolError):  # noqa: PT012
            for piece in response.iter_raw():
                received += piece
    assert received.count(image) == count
    assert received.index(b'"!"') < received.index(b"broke off")


def test_with_the_service_down_text_flows_on_the_light_plan(upstream, start_proxy):
    proxy = start_proxy(target=f"127.0.0.1:{free_port()}")
    upstream.play([sse(chat(BURST)), sse(chat(finish="stop"))])
    pieces = text_of(proxy.read(CHAT))
    assert "".join(pieces) == BURST
    assert len(pieces) > 2
    assert proxy.metric('fallbacks_total{api="chat"}') == 1
    assert proxy.get("/legato/health").status_code == 200
    assert proxy.post("/legato/feedback", json={"answer_id": "a", "verdict": "like"}).status_code == 503


def test_with_redis_down_text_flows(upstream, start_proxy, start_service, redis_server):
    proxy = start_proxy(target=start_service(redis_url=redis_server.url).address)
    redis_server.kill()
    upstream.play([sse(chat(BURST)), sse(chat(finish="stop"))])
    assert "".join(text_of(proxy.read(CHAT))) == BURST


def test_an_answer_that_outlasts_the_grace_fails_and_is_no_stop(upstream, start_proxy, record_of):
    proxy = start_proxy(grace_s=0.1, drain_s=0.5)
    upstream.play([sse(chat("Hello")), NEVER])
    with proxy.ask(CHAT) as response:
        proxy.stop(wait=False)
        wait_for(lambda: proxy.get("/legato/health").status_code == 503)
        read_until(response.iter_lines(), "Legato proxy")
    assert record_of(response).outcome == "failed"
