"""The command: its own service, its workers, signals and options."""

import json
import os
import signal
import threading

import httpx
import psutil
import pytest

from legato_cli.main import main
from tests.proxy.process import running
from tests.proxy.providers import CHAT, sse
from tests.proxy.upstream import JSON
from tests.support.llm_chunks import chat
from tests.support.redis_server import free_port, wait_for
from tests.support.replica import is_running


def test_it_runs_a_service_of_its_own_and_ctrl_c_lets_an_answer_finish(upstream, tmp_path):
    store, go_on = tmp_path / "store.sqlite3", threading.Event()
    (tmp_path / "backend").write_text("token-1\n")
    options = ("--upstream", upstream.url, "--service-port", 0, "--sqlite-path", store, "--tokens-dir", tmp_path)
    with running(*options) as (process, caller):
        family = psutil.Process(process.pid).children(recursive=True)
        assert caller.post(CHAT.path, json=CHAT.body).status_code == 401
        assert caller.get("/legato/health").status_code == 200
        (tmp_path / "admin").write_text("token-2\n")
        caller.headers["X-Legato-Token"] = "token-2"
        wait_for(lambda: caller.get("/legato/users/nobody").status_code == 404)

        upstream.play([sse(chat("Hello, ")), go_on, *CHAT.stream(["world."])])
        with caller.stream("POST", CHAT.path, json=CHAT.body) as response:
            like = {"answer_id": response.headers["X-Legato-Answer-Id"], "verdict": "like"}
            assert caller.post("/legato/feedback", json=like).status_code == 204
            os.killpg(process.pid, signal.SIGINT)
            wait_for(lambda: refuses(caller))
            go_on.set()
            assert b"[DONE]" in response.read()
        assert process.wait(60) == 0
    assert not any(is_running(member.pid) for member in family)
    assert upstream.requests[0].headers["X-Legato-Token"] is None
    assert main(["export", "--sqlite-path", str(store), "--out", str(tmp_path / "out.jsonl")]) == 0
    record = json.loads((tmp_path / "out.jsonl").read_text())
    assert (record["verdict"], record["backend"]) == ("like", f"{upstream.url.removeprefix('http://')}/m")
    assert record["features"]["tokens"] == len("Hello, world.") / 4


def refuses(caller):
    try:
        caller.get("/legato/health")
    except httpx.TransportError:
        return True
    return False


def test_workers_share_their_counts_are_replaced_and_end_with_their_supervisor(upstream, service):
    with running("--upstream", upstream.url, "--target", service.address, "--workers", 2) as (process, caller):
        upstream.play([b"{}"], JSON)
        caller.get("/v1/models", headers={"Connection": "close"})
        supervisor = psutil.Process(process.pid)
        first_workers = supervisor.children()
        for worker in first_workers:
            worker.kill()
        wait_for(lambda: len(set(supervisor.children()) - set(first_workers)) == 2)
        assert 'legato_proxy_responses_total{status="2xx"} 1.0' in caller.get("/legato/metrics").text
        workers = supervisor.children()
        process.kill()
        wait_for(lambda: not any(is_running(worker.pid) for worker in workers))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--upstream: give"),
        (["--upstream", "localhost:11434"], "must be a URL"),
        (["--upstream", "https://me:secret@a.example"], "must have no password"),
        (["--upstream", "http://a.example", "--workers", "0"], "--workers"),
        (["--upstream", "http://a.example", "--target", "http://a.example:1"], "target: must be HOST:PORT"),
        (["--upstream", "http://a.example", "--target", "a.example:1", "--sqlite-path", "x"], "its own store"),
        (["--upstream", "http://a.example", "--host", "0.0.0.0", "--port", "0"], "--allow-unauthenticated"),
    ],
)
def test_bad_options_are_refused_with_their_cause(options, cause, capsys):
    assert main(["proxy", *options]) == 2
    error = capsys.readouterr().err
    assert cause in " ".join(error.split())
    assert "secret" not in error


def test_it_refuses_to_be_its_own_upstream(capsys):
    port = free_port()
    assert main(["proxy", "--upstream", f"http://localhost:{port}", "--port", str(port)]) == 2
    assert "own address" in capsys.readouterr().err
