"""One server under too many calls, malformed calls, and connections that age."""

import threading
import time

import grpc

from benchmarks import malformed, overload
from legato_service.engine import scoring
from tests.support.redis_server import wait_for
from tests.support.replica import direct_channel, health


def test_calls_that_waited_too_long_are_shed_but_health_is_not(start_service, monkeypatch):
    server, release, running = start_service(threads=2, max_wait_s=0.05), threading.Event(), []
    reader_of = scoring.reader_of

    def stuck(*args):
        running.append(args)
        release.wait()
        return reader_of(*args)

    monkeypatch.setattr(scoring, "reader_of", stuck)
    with direct_channel(server.port) as channel:
        plan = channel.unary_unary(overload.METHOD)
        try:
            first = [plan.future(overload.REQUEST, 60) for _ in range(2)]
            wait_for(lambda: len(running) == 2)
            check = channel.unary_unary("/grpc.health.v1.Health/Check").future(b"", 60)
            queued = [plan.future(overload.REQUEST, 60) for _ in range(50)]
            time.sleep(1)
        finally:
            release.set()
        assert {call.code().name for call in (*first, check)} == {"OK"}
        shed = [call for call in queued if call.code().name == "RESOURCE_EXHAUSTED"]
        assert len(shed) > 25
        assert "overloaded" in shed[0].details()
        assert len(running) == 52 - len(shed)
        assert plan(overload.REQUEST, 60)
    assert health(server.port) == "SERVING"


def test_malformed_requests_are_the_callers_fault(start_service):
    with direct_channel(start_service().port) as channel:
        assert set(malformed.send(channel, 1000, seed=1)) == malformed.EXPECTED


def test_an_old_connection_is_ended_so_that_clients_look_for_new_replicas(start_service):
    states = []
    with direct_channel(start_service(max_connection_age_s=1).port) as channel:
        channel.subscribe(states.append, try_to_connect=True)
        assert channel.unary_unary(overload.METHOD)(overload.REQUEST, 30)
        ready, idle = grpc.ChannelConnectivity.READY, grpc.ChannelConnectivity.IDLE
        wait_for(lambda: ready in states and states[-1] == idle)
        channel.unsubscribe(states.append)
        assert channel.unary_unary(overload.METHOD)(overload.REQUEST, 30)
