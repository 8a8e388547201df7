"""The queue of records and the client's back-off, against a real channel to a service that fails on demand."""

import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from opentelemetry.context import Context

import legato
from legato.transport import calls
from legato.transport.connection import Connection
from legato.v1 import qoe_service_pb2 as pb
from legato.v1 import qoe_service_pb2_grpc as stubs
from tests.support.redis_server import wait_for


class Service(stubs.QoeServiceServicer):
    def __init__(self):
        self.stored, self.batches, self.plans = set(), [], 0
        self.status, self.takes_batches, self.open = None, True, threading.Event()
        self.open.set()

    def RecordAnswer(self, request, context):  # noqa: N802
        return self._store([request], context)[0]

    def RecordAnswers(self, request, context):  # noqa: N802
        if not self.takes_batches:
            context.abort(grpc.StatusCode.UNIMPLEMENTED, "Method not found!")
        self.batches.append(len(request.records))
        return pb.RecordAnswersResponse(scores=self._store(request.records, context))

    def RecommendPacing(self, request, context):  # noqa: N802
        self.plans += 1
        context.abort(self.status or grpc.StatusCode.NOT_FOUND, "")

    def _store(self, requests, context):
        self.open.wait(60)
        if self.status:
            context.abort(self.status, "because")
        for request in requests:
            if request.answer_id in grpc.StatusCode.__members__:
                context.abort(grpc.StatusCode[request.answer_id], "this record")
            self.stored.add(request.answer_id)
        return [pb.RecordAnswerResponse(model_version=request.answer_id) for request in requests]


@pytest.fixture
def peer():
    server, service = grpc.server(ThreadPoolExecutor(4)), Service()
    stubs.add_QoeServiceServicer_to_server(service, server)
    service.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield service
    service.open.set()
    server.stop(0)


@pytest.fixture
def link(peer):
    connection = Connection(peer.address, 60, None, None)
    yield connection
    connection.close()


def send(link, names):
    return [link.record(calls.record_answer(answer_id=name), Context()) for name in names]


NAMES = [str(number) for number in range(300)]


@pytest.mark.parametrize("takes_batches", [True, False], ids=["this release", "0.1"])
def test_records_that_pile_up_are_all_stored_and_get_their_own_scores(peer, link, takes_batches):
    peer.takes_batches = takes_batches
    peer.open.clear()
    futures = send(link, NAMES)
    peer.open.set()
    link.close()
    assert [future.result(0).model_version for future in futures] == NAMES
    assert max(peer.batches, default=0) >= 16 * takes_batches


@pytest.mark.parametrize("status", [grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED])
def test_records_outlast_an_outage_or_an_overload(peer, link, status):
    peer.status = status
    futures = send(link, NAMES)
    assert isinstance(futures[0].exception(60), legato.LegatoError)
    peer.status = None
    wait_for(lambda: peer.stored == set(NAMES))


def test_a_record_that_is_refused_takes_no_other_with_it(peer, link, caplog):
    peer.open.clear()
    futures = send(link, [*NAMES[:150], "INVALID_ARGUMENT", *NAMES[150:]])
    peer.open.set()
    link.close()
    assert peer.stored == set(NAMES)
    assert [index for index, future in enumerate(futures) if future.exception()] == [150]
    assert "dropped 1 records" in caplog.text


def test_a_record_that_can_never_be_stored_holds_up_no_other(peer):
    link = Connection(peer.address, 1, None, None)
    send(link, ["UNAVAILABLE", *NAMES])
    wait_for(lambda: peer.stored == set(NAMES))
    link.close()


def test_the_queue_is_bounded_and_what_it_drops_is_counted(peer, link, caplog):
    peer.status = grpc.StatusCode.UNAVAILABLE
    futures = send(link, map(str, range(21_000)))
    assert "queue of records is full" in str(futures[-1].exception(0))
    link.close()
    wait_for(lambda: all(future.done() for future in futures))
    assert "closed while the service was away" in caplog.text


def test_records_far_behind_hold_no_answer_in_memory_and_are_still_stored(peer, link):
    peer.open.clear()
    burst = send(link, map(str, range(600)))
    time.sleep(0.6)
    [late] = send(link, ["late"])
    assert "will be sent later" in str(late.exception(0))
    late = weakref.ref(late)
    assert late() is None
    peer.open.set()
    link.close()
    assert len(peer.stored) == 601
    assert burst[500].result(0).model_version == "500"


def test_a_client_sends_fewer_calls_while_it_is_refused_and_then_all_again(peer):
    def attempts(count):
        before = peer.plans
        for _ in range(count):
            with pytest.raises(legato.LegatoError) as raised:
                client.recommend_pacing()
        return peer.plans - before, raised.value

    with legato.Client(peer.address, timeout_s=60) as client:
        peer.status = grpc.StatusCode.CANCELLED
        with ThreadPoolExecutor(64) as threads:
            errors = [error for _, error in threads.map(attempts, [1] * 400)]
        assert all(isinstance(error, legato.ResourceExhaustedError) for error in errors)
        assert any("was not sent" in str(error) for error in errors)
        peer.status = None
        wait_for(lambda: attempts(50)[0] == 50)
