"""A judge beside `client.pace`, with a real service."""

import asyncio
import logging
import threading
import uuid

import pytest
from langchain_core.documents import Document

import legato as library
from legato.values import Complaint, Recovery
from legato_judge import Endpoint, Judge
from tests.support.judging import FAITHFUL, INVENTED, QUESTION, SOURCES, completion
from tests.support.redis_server import wait_for


@pytest.fixture
def user():
    return uuid.uuid4().hex


@pytest.fixture
def client(service):
    with library.Client(service.address, timeout_s=30) as connected:
        yield connected


@pytest.fixture
def judged(service, user):
    """The user's stored judgements, by answer."""
    return lambda: {a.answer_id: a.judgement for a in service.engine.store.answers.judged_only() if a.user_id == user}


def test_the_figures_reach_the_record_and_the_live_score_by_the_time_the_client_closes(service, judge, user, judged):
    async def answer():
        yield INVENTED

    async def converse():
        async with library.AsyncClient(service.address, timeout_s=30) as client:
            names = {"user_id": user, "backend": user, "answer_id": "a"}
            async with client.pace(answer(), judge=judge, question=QUESTION, sources=SOURCES, **names) as paced:
                assert "".join([text async for text in paced.chunks()]) == INVENTED
            return (await paced.result()).scores.paced.overall

    unjudged_score = asyncio.run(converse())
    assert judged() == {"a": judge.judge(question=QUESTION, answer=INVENTED, sources=SOURCES)}
    with library.Client(service.address, timeout_s=30) as client:

        def scores():
            return [b.figures.shown.mean for b in client.list_backends().backends if b.name == user]

        wait_for(lambda: scores() and scores()[0] < unjudged_score - 1)


@pytest.mark.parametrize("question", [QUESTION, [{"role": "user", "content": QUESTION}]], ids=["text", "messages"])
@pytest.mark.parametrize(
    "sources",
    [lambda: SOURCES[0], lambda: {"text": SOURCES[0]}, lambda: iter(SOURCES), lambda: None],
    ids=["one", "dict", "iterator", "none"],
)
def test_pace_takes_whatever_the_judge_takes(client, judge, user, judged, question, sources):
    list(client.pace([INVENTED], user_id=user, answer_id="a", judge=judge, question=question, sources=sources()))
    client.close()
    assert judged() == {"a": judge.judge(question=question, answer=INVENTED, sources=sources())}


def test_a_complaint_marks_the_previous_answer_and_advises_this_one(client, judge, user, judged):
    def turn(answer_id, question):
        def answer():
            wait_for(lambda: paced.recommendation)
            yield FAITHFUL

        paced = client.pace(
            answer, user_id=user, conversation_id="c", answer_id=answer_id, judge=judge, question=question
        )
        list(paced)
        return list(paced.recommendation.advice.recovery)

    advice = [turn(*pair) for pair in zip("abcd", (QUESTION, QUESTION, "That's wrong.", "Thanks!"), strict=True)]
    assert advice == [[], [Recovery.ASK], [Recovery.VERIFY_AND_CORRECT], []]
    client.close()
    assert {name: found.complaint for name, found in judged().items()} == {
        "a": Complaint.REPEAT,
        "b": Complaint.CORRECTION,
        "c": None,
        "d": None,
    }


def test_neither_text_nor_result_waits_for_a_slow_judge(client, grader, user, judged):
    release = threading.Event()
    grader.reply = lambda _: release.wait() and (200, completion({"accuracy": 1, "density": 5, "like": 1}))
    with Judge(Endpoint(grader.url, "grader", checked=False)) as judge:
        with client.pace([FAITHFUL], user_id=user, answer_id="a", judge=judge) as paced:
            assert "".join(paced.chunks()) == FAITHFUL
        assert (paced.result().scores is not None, judged()) == (True, {})
        release.set()
        assert wait_for(judged)["a"].accuracy == 0


def test_closing_the_judge_before_the_client_loses_no_figures(client, grader, user, judged):
    release = threading.Event()
    grader.reply = lambda _: release.wait() and (200, completion({"accuracy": 1, "density": 5, "like": 1}))
    with Judge(Endpoint(grader.url, "grader", checked=False, concurrency=1)) as judge:
        for answer_id in "ab":
            list(client.pace([FAITHFUL], user_id=user, answer_id=answer_id, judge=judge))
    release.set()
    client.close()
    assert set(judged()) == {"a", "b"}


def test_sources_may_be_retrieved_while_the_answer_streams(client, judge, user, judged):
    documents = []

    def chain():
        documents.extend(map(Document, SOURCES))
        yield INVENTED

    list(client.pace(chain, user_id=user, answer_id="a", judge=judge, sources=documents))
    assert wait_for(judged)["a"].accuracy < 0.2


def test_a_judge_that_fails_costs_only_its_figures(client, grader, user, judged, caplog):
    grader.reply = lambda _: (200, completion("Five stars!"))
    closed = Judge()
    closed.close()
    with Judge(Endpoint(grader.url, "grader", checked=False)) as unparsed, caplog.at_level(logging.WARNING):
        for judge in (unparsed, closed):
            with client.pace([FAITHFUL], user_id=user, conversation_id="c", judge=judge, question=QUESTION) as paced:
                assert "".join(paced.chunks()) == FAITHFUL
            assert paced.result().scores is not None
        client.close()
    assert (judged(), "judge failed" in caplog.text, FAITHFUL in caplog.text) == ({}, True, False)


def test_something_else_is_refused_as_a_judge(client):
    with pytest.raises(library.InvalidArgumentError, match=r"judge: must be a legato_judge\.Judge\(\), not bool"):
        client.pace([FAITHFUL], judge=True)
