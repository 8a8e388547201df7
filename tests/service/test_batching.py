"""Concurrent Predict calls are answered in batches, and each must get what it would have got alone."""

import random
import threading

import grpc
import pytest

import legato
from legato.transport import wire
from legato.v1 import qoe_service_pb2 as pb
from legato.values import PredictRequest
from legato_service.rpc.batching import Batcher
from legato_service.store.base import Put
from legato_service.store.users import PROFILE, user_space
from tests.support.replica import direct_channel, eventually


def outcome_of(future):
    return future.result() if future.code() == grpc.StatusCode.OK else (future.code(), future.details())


@pytest.mark.parametrize("cached_users", [0, 1000])
def test_calls_made_together_get_the_replies_that_they_get_alone(start_service, store_fields, cached_users):
    server, draw = start_service(**store_fields, cached_users=cached_users), random.Random(0)
    store = server.engine.store
    for user, mbti in enumerate(("INTJ", "ESFP", "ENTP")):
        store.users.update(f"user-{user}", legato.Profile(mbti=mbti, words_per_minute=100 * (user + 1)))
    store.database.write(user_space("damaged"), {PROFILE: Put(b"\x01\xc1")}, {})
    requests = [b"\xff", pb.PredictRequest(user_id="user-0").SerializeToString()]
    for _ in range(300):
        request = PredictRequest(
            user_id=draw.choice(["", "user-0", "user-1", "user-2", "unknown", "damaged"]),
            delivery=legato.Delivery(first_token_s=draw.uniform(0, 9), tokens_per_s=draw.uniform(2, 20), tokens=200),
        )
        requests.append(wire.encode(request, pb.PredictRequest).SerializeToString())
    draw.shuffle(requests)

    with direct_channel(server.port) as channel:
        predict = channel.unary_unary("/legato.v1.QoeService/Predict")
        together = [outcome_of(call) for call in [predict.future(request) for request in requests]]
        alone = [outcome_of(predict.future(request)) for request in requests]

    assert together == alone
    assert sum(isinstance(outcome, tuple) for outcome in alone) == 2


def test_a_bug_in_a_batch_is_logged_and_fails_no_call(start_service, monkeypatch, caplog):
    server = start_service()
    monkeypatch.setattr(server.engine.scoring, "predict_together", lambda requests: 1 / 0)
    request = pb.PredictRequest(delivery={"tokens_per_s": 20, "tokens": 200}).SerializeToString()

    with direct_channel(server.port) as channel:
        predict = channel.unary_unary("/legato.v1.QoeService/Predict")

        def burst_was_batched():
            assert {call.code() for call in [predict.future(request) for _ in range(100)]} == {grpc.StatusCode.OK}
            return "A batch of Predict failed with ZeroDivisionError" in caplog.text

        eventually(burst_was_batched)


def test_the_engine_leaves_out_only_the_users_that_it_cannot_read(start_service, store_fields):
    engine = start_service(**store_fields).engine
    engine.store.users.update("known", legato.Profile(patience="low"))
    engine.store.database.write(user_space("damaged"), {PROFILE: Put(b"\x01\xc1")}, {})
    delivery = legato.Delivery(first_token_s=5, tokens_per_s=5, tokens=200)
    requests = [PredictRequest(user_id=user, delivery=delivery) for user in ("known", "", "unknown", "damaged")]

    assert engine.scoring.predict_together(requests) == [*map(engine.scoring.predict, requests[:3]), None]


def test_the_first_call_answers_all_that_wait_but_not_the_large_or_the_withdrawn():
    batches = []
    batcher = Batcher(lambda batch: batches.append(batch) or [data.upper() for data in batch])
    queued = [batcher.enqueue(data) for data in (b"a", b"b", b"large" * 1000, b"traced", b"c")]
    batcher.withdraw(queued[3])

    assert [batcher.reply_to(each) for each in queued] == [b"A", b"B", None, None, b"C"]
    assert batches == [[b"a", b"b", b"c"]]


def test_the_requests_of_cancelled_calls_do_not_pile_up():
    batches = []
    batcher = Batcher(lambda batch: batches.append(batch) or batch)
    first, *_, last = (batcher.enqueue(b"%d" % number) for number in range(1000))

    assert (batcher.reply_to(last), batcher.reply_to(first)) == (b"999", None)
    assert len(batches[0]) == 64


def test_a_slow_batch_holds_its_own_calls_and_no_later_one():
    started, release, replies = threading.Event(), threading.Event(), {}

    def answer_all(batch):
        if b"slow" in batch:
            started.set()
            release.wait()
        return batch

    def call(queued):
        replies[queued.data] = batcher.reply_to(queued)

    batcher = Batcher(answer_all)
    threads = [threading.Thread(target=call, args=[batcher.enqueue(data)]) for data in (b"slow", b"beside")]
    for thread in threads:
        thread.start()
    started.wait()
    for queued in [batcher.enqueue(b"x"), batcher.enqueue(b"y")]:
        call(queued)
    assert replies == {b"x": b"x", b"y": b"y"}

    release.set()
    for thread in threads:
        thread.join()
    assert (replies[b"slow"], replies[b"beside"]) == (b"slow", b"beside")
