"""A judge's figures and complaints in the service: they count, and stay apart from the caller's and people's."""

import json

import pytest
from msgspec import structs

from legato.errors import InvalidArgumentError
from legato.values import Complaint, Content, Delivery, Feedback, Judgement, Reason, Recovery, Verdict
from legato_cli.main import main
from legato_lab.training.answers import from_rated
from tests.support.redis_server import wait_for
from tests.support.service_inputs import stream

POOR = Judgement(judge="j", accuracy=0.1, density=0.5)
CORRECTION, REPEAT = Judgement(complaint=Complaint.CORRECTION), Judgement(complaint=Complaint.REPEAT)
LIKE = Feedback(verdict=Verdict.LIKE)


@pytest.fixture
def served(connect_service, store_fields):
    return connect_service(**store_fields)


def advice(client):
    return list(client.recommend_pacing(user_id="u", conversation_id="c").advice.recovery)


def record(client, answer_id, **fields):
    return client.record_answer(user_id="u", answer_id=answer_id, conversation_id="c", arrived=stream(), **fields)


def test_live_figures_follow_a_judge_only_where_the_caller_gave_no_figure(served):
    client, _ = served
    expected = {}
    for backend, own, scored_as in (
        ("late", Content(), POOR.content),
        ("early", Content(), POOR.content),
        ("own", Content(accuracy=1), Content(accuracy=1, density=0.5)),
    ):
        if backend == "early":
            client.submit_feedback(user_id="u", answer_id=backend, judgement=POOR)
        record(client, backend, backend=backend, content=own)
        client.submit_feedback(user_id="u", answer_id=backend, judgement=POOR)
        expected[backend] = client.predict(content=scored_as, timeline=stream()).scores.overall
    assert expected["late"] < expected["own"] - 0.5
    wait_for(
        lambda: (
            {b.name: b.figures.shown.mean for b in client.list_backends().backends} == pytest.approx(expected, abs=0.01)
        )
    )


def test_a_judgement_is_exported_apart_and_is_not_trained_on(served):
    client, store = served
    record(client, "a", content=POOR.content)
    client.submit_feedback(user_id="u", answer_id="a", judgement=CORRECTION)
    assert list(store.answers.rated()) == []
    client.submit_feedback(user_id="u", answer_id="a", feedback=Feedback(overall=2), withdraw=True)
    [row] = store.answers.rated()
    assert row.judgement == Judgement(judge="j", accuracy=0.1, density=0.5, complaint=Complaint.CORRECTION)
    assert (row.accuracy, row.density, row.verdict, row.reasons) == (None, None, None, ())
    assert str(from_rated(row, "")) == str(from_rated(structs.replace(row, judgement=None), ""))


def test_export_adds_answers_with_only_a_judgement_when_asked_and_erasure_covers_them(connect_service, tmp_path, capfd):
    client, _ = connect_service()

    def exported(*options):
        main(["export", "--sqlite-path", str(tmp_path / "store.sqlite3"), *options])
        return [json.loads(line)["judgement"] for line in capfd.readouterr().out.splitlines()]

    record(client, "unjudged")
    client.submit_feedback(user_id="u", answer_id="a", judgement=POOR)
    assert (exported(), exported("--judged")) == ([], [{"judge": "j", "accuracy": 0.1, "density": 0.5}])
    client.delete_user("u")
    client.submit_feedback(user_id="u", answer_id="a", judgement=POOR)
    assert exported("--judged") == []


def test_a_complaint_gives_advice_until_the_next_answer(served):
    client, _ = served
    client.submit_feedback(user_id="u", conversation_id="c", judgement=CORRECTION)
    assert advice(client) == []
    record(client, "first")
    client.submit_feedback(user_id="u", conversation_id="c", judgement=CORRECTION)
    assert advice(client) == [Recovery.VERIFY_AND_CORRECT]
    record(client, "second")
    assert advice(client) == []
    client.submit_feedback(user_id="u", answer_id="second", judgement=REPEAT)
    assert advice(client) == [Recovery.ASK]


def test_a_complaint_that_comes_after_the_next_record_still_finds_its_answer(served):
    client, store = served
    record(client, "first")
    record(client, "second")
    client.submit_feedback(user_id="u", conversation_id="c", judgement=CORRECTION, next_answer_id="second")
    assert ([row.answer_id for row in store.answers.judged_only()], advice(client)) == (["first"], [])


@pytest.mark.parametrize(
    ("feedback", "recovery"),
    [(LIKE, []), (Feedback(verdict=Verdict.DISLIKE, reasons=[Reason.WORDY]), [Recovery.BE_BRIEF])],
)
def test_what_the_user_then_says_overrules_an_inferred_complaint(connect_service, feedback, recovery):
    client, _ = connect_service()
    record(client, "a")
    client.submit_feedback(user_id="u", answer_id="a", judgement=CORRECTION)
    client.submit_feedback(user_id="u", answer_id="a", feedback=feedback)
    assert advice(client) == recovery


def test_only_a_judgement_may_name_its_answer_by_conversation(connect_service):
    client, _ = connect_service()
    with pytest.raises(InvalidArgumentError, match="conversation_id: stands in for answer_id"):
        client.submit_feedback(conversation_id="c", feedback=LIKE)
    assert client.predict(content=POOR.content, delivery=Delivery(tokens=50, tokens_per_s=30)).revise
