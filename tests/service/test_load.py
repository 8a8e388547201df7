"""One server under too many calls, callers that stall, malformed calls, and connections that age."""

import threading
from contextlib import contextmanager

import grpc
import pytest

import legato
from benchmarks import malformed
from legato_service.engine import recording
from legato_service.rpc.threads import CallThreads
from tests.support.redis_server import wait_for
from tests.support.replica import direct_channel, health
from tests.support.service_inputs import DELIVERY

GET_MODEL = "/legato.v1.QoeService/GetModel"


@contextmanager
def held(monkeypatch, owner, name):
    """Makes a function wait until the block ends, and gives the list of its calls."""
    release, calls, function = threading.Event(), [], getattr(owner, name)

    def wait_first(*args):
        calls.append(args)
        release.wait()
        return function(*args)

    monkeypatch.setattr(owner, name, wait_first)
    try:
        yield calls
    finally:
        release.set()


@pytest.mark.parametrize(
    "method",
    [
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
        "/grpc.health.v1.Health/Check",
        "/grpc.health.v1.Health/Watch",
        "/legato.v1.QoeService/Predict",
    ],
)
def test_callers_that_send_nothing_starve_nobody_and_the_oldest_are_cancelled(start_service, method):
    server, finish = start_service(), threading.Event()

    def silence():
        finish.wait()
        yield from ()

    with direct_channel(server.port) as channel, legato.Client(server.address, timeout_s=30) as client:
        try:
            idle = [channel.stream_unary(method).future(silence()) for _ in range(300)]
            wait_for(lambda: sum(call.done() for call in idle) == 300 - 256)
            assert client.predict(delivery=DELIVERY).scores
            assert health(server.port) == "SERVING"
            assert {call.code().name for call in idle if call.done()} == {"CANCELLED"}
        finally:
            finish.set()


def test_writes_that_pile_up_behind_a_slow_store_are_refused_and_predictions_go_on(start_service, monkeypatch):
    server = start_service(concurrent_writes=2)
    with direct_channel(server.port) as channel, legato.Client(server.address, timeout_s=30) as client:
        record = channel.unary_unary("/legato.v1.QoeService/RecordAnswer")
        with held(monkeypatch, recording, "reader_of") as running:
            calls = [record.future(b"\x12\x01a", 60) for _ in range(300)]
            wait_for(lambda: sum(call.done() for call in calls) == 300 - 256 - 2)
            assert client.predict(delivery=DELIVERY).scores
            assert len(running) == 2
        statuses = [call.code().name for call in calls]
    assert (statuses.count("OK"), statuses.count("RESOURCE_EXHAUSTED")) == (258, 42)


def test_calls_that_a_busy_worker_cannot_accept_are_refused_by_grpc_and_logged(start_service, monkeypatch, caplog):
    server = start_service()
    with direct_channel(server.port) as channel:
        call = channel.unary_unary(GET_MODEL)
        with held(monkeypatch, CallThreads, "submit"):
            calls = [call.future(b"", 60) for _ in range(1300)]
            wait_for(lambda: sum(call.done() for call in calls) >= 290)
        statuses = [call.code().name for call in calls]
        assert set(statuses) == {"OK", "CANCELLED"}
        assert statuses.count("OK") >= 1000
        wait_for(lambda: "Overloaded" in caplog.text)
        assert call(b"", 60)


def test_malformed_requests_are_the_callers_fault(start_service):
    with direct_channel(start_service().port) as channel:
        assert set(malformed.send(channel, 1000, seed=1)) == malformed.EXPECTED


def test_an_old_connection_is_ended_so_that_clients_look_for_new_replicas(start_service):
    states = []
    with direct_channel(start_service(max_connection_age_s=1).port) as channel:
        channel.subscribe(states.append, try_to_connect=True)
        assert channel.unary_unary(GET_MODEL)(b"", 30)
        ready, idle = grpc.ChannelConnectivity.READY, grpc.ChannelConnectivity.IDLE
        wait_for(lambda: ready in states and states[-1] == idle)
        channel.unsubscribe(states.append)
        assert channel.unary_unary(GET_MODEL)(b"", 30)
