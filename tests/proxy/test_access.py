"""What a caller cannot make the proxy do."""

import http.client
import socket

import pytest

from legato_proxy.settings import MAX_REQUEST_BYTES
from tests.proxy.providers import CHAT
from tests.proxy.upstream import JSON, Upstream


def send_verbatim(proxy, target, method="GET", headers=None):
    connection = http.client.HTTPConnection(proxy.url.removeprefix("http://"), timeout=30)
    connection.request(method, target, headers=headers or {})
    with connection.getresponse() as response:
        connection.close()
        return response.status


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({"Host": "localhost:8484", "Origin": "http://localhost:3000"}, True),
        ({"Host": "[::1]:8484", "Origin": "app://desktop"}, True),
        ({"Host": "host.docker.internal:8484"}, True),
        ({"Host": "Chat.Example", "Origin": "https://chat.example"}, True),
        ({"Host": "rebound.example:8484"}, False),
        ({"Host": "localhost.rebound.example"}, False),
        ({"Host": "[::1"}, False),
        ({"Origin": "https://page.example"}, False),
        ({"Origin": "http://localhost.page.example"}, False),
        ({"Origin": "http://192.0.2.1"}, False),
        ({"Origin": "null"}, False),
    ],
)
def test_a_strangers_page_does_not_reach_the_upstream(headers, allowed, upstream, start_proxy):
    proxy = start_proxy(allowed_hosts=frozenset({"chat.example"}))
    upstream.play([b"{}"], JSON)
    assert proxy.get("/api/tags", headers=headers).status_code == (200 if allowed else 403)
    assert [request.headers["Origin"] for request in upstream.requests] == [headers.get("Origin")] * allowed
    assert proxy.get("/legato/users/nobody", headers=headers).status_code == (404 if allowed else 403)


def test_no_request_chooses_the_host_and_no_redirect_is_followed(upstream, proxy):
    with Upstream() as other:
        address = other.url.removeprefix("http://")
        for target in (f"{other.url}/a", f"//{address}/a", f"/@{address}/a"):
            upstream.play([b"{}"], JSON)
            assert send_verbatim(proxy, target, headers={"Host": address, "X-Forwarded-Host": address}) == 200
        assert send_verbatim(proxy, address, "CONNECT") >= 400
        upstream.play([], {"Location": other.url}, 307)
        assert proxy.read(CHAT).headers["Location"] == other.url
        assert (len(upstream.requests), other.requests) == (4, [])


@pytest.mark.parametrize("target", ["/../admin", "/a/%2e%2E/%2e./admin", "/..%2fadmin", "/a/..", "/..%5cadmin"])
def test_no_request_leaves_the_upstreams_path(target, upstream, start_proxy):
    assert send_verbatim(start_proxy(upstream=f"{upstream.url}/v1"), target) == 400
    assert not upstream.requests


def test_one_callers_cookie_is_not_sent_for_another(upstream, start_proxy):
    proxy = start_proxy(upstream=upstream.url.replace("127.0.0.1", "localhost"))
    upstream.play([b"{}"], JSON | {"Set-Cookie": "session=1"})
    upstream.play([b"{}"], JSON)
    assert proxy.get("/").headers["Set-Cookie"] == "session=1"
    send_verbatim(proxy, "/")
    assert upstream.requests[1].headers["Cookie"] is None


def test_a_large_image_passes_and_too_large_a_body_is_refused_unread(upstream, proxy):
    upstream.play(CHAT.stream(["A cat."]))
    assert "X-Legato-Answer-Id" in proxy.read(CHAT, messages=["x" * 30_000_000]).headers
    assert send_verbatim(proxy, CHAT.path, "POST", {"Content-Length": str(MAX_REQUEST_BYTES + 1)}) == 413
    assert len(upstream.requests) == 1


def test_a_form_cannot_post_feedback(proxy):
    body = b'{"answer_id": "a", "verdict": "like"}'
    assert proxy.post("/legato/feedback", content=body, headers={"Content-Type": "text/plain"}).status_code == 415


def test_the_endpoints_never_borrow_the_proxys_own_token(start_proxy, start_service, tmp_path):
    for role in ("backend", "admin"):
        (tmp_path / role).write_text(f"{role}-token")
    proxy = start_proxy(target=start_service(tokens_dir=tmp_path).address, token=lambda: "admin-token")
    for token, changing, reading in (("", 401, 401), ("backend-token", 204, 403), ("admin-token", 204, 200)):
        headers = {"X-Legato-Token": token}
        assert proxy.patch("/legato/users/u", json={"mbti": "INTJ"}, headers=headers).status_code == changing
        assert proxy.get("/legato/users/u", headers=headers).status_code == reading


@pytest.mark.parametrize(
    ("header", "status"), [(b"Expect: 100-continue", b"100"), (b"Expect: \xff", b"200"), (b"No colon", b"400")]
)
def test_an_odd_header_is_no_error_of_the_proxys(proxy, caplog, header, status):
    with socket.create_connection(("127.0.0.1", proxy.base_url.port), 30) as connection:
        connection.sendall(b"GET /legato/health HTTP/1.1\r\nHost: localhost\r\n%s\r\n\r\n" % header)
        assert connection.recv(12).endswith(status)
    assert "ERROR" not in caplog.text


def test_a_header_that_cannot_be_passed_on_is_the_upstreams_failure(proxy, upstream):
    upstream.play([b"{}"], JSON | {"X-Odd": "a\x07b"})
    assert proxy.read(CHAT).status_code == 502
