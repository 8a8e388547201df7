"""Records, feedback, recovery and erasure, on both stores."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from legato.errors import InvalidArgumentError, NotFoundError
from legato.pacing.plans import light_plan
from legato.values import Content, Feedback, Outcome, Profile, Reason, Recovery, Scores, Verdict
from legato_service.stored_answer import StoredAnswer
from tests.support.redis_server import wait_for
from tests.support.service_inputs import STALLING, stream

LIKE = Feedback(verdict=Verdict.LIKE)
WRONG = Feedback(verdict=Verdict.DISLIKE, reasons=[Reason.WRONG])


@pytest.fixture
def served(connect_service, store_fields):
    return connect_service(**store_fields)


@pytest.mark.parametrize("user_id", ["u", ""])
@pytest.mark.parametrize("order", ["rf", "fr", "frfr"])
def test_record_and_feedback_make_one_row(served, user_id, order):
    client, store = served
    names = {"user_id": user_id, "answer_id": "a"}
    for step in order:
        if step == "f":
            client.submit_feedback(**names, feedback=Feedback(overall=4, accuracy=0.7, measures={"judge": 8}))
            continue
        scores = client.record_answer(
            **names,
            conversation_id="c",
            backend="b",
            profile=Profile(mbti="intj"),
            content=Content(accuracy=1),
            arrived=stream(stalls=2),
            shown=stream(stalls=1),
            plan=light_plan(),
            outcome=Outcome.STOPPED,
        )
    assert scores.paced.overall > scores.unpaced.overall
    assert scores.hidden_stall_s == pytest.approx(1.25)
    [row] = store.answers.rated()
    assert (row.user_id, row.answer_id, row.conversation_id, row.backend, row.mbti) == (user_id, "a", "c", "b", "INTJ")
    assert (row.overall_rating, row.accuracy, row.measures, row.plan) == (4, 0.7, {"judge": 8}, light_plan())
    assert (row.features["tokens"], row.features["stall_count"], row.stopped) == (200, 1, True)
    assert len(store.backends.recent("b")) == 1


def test_racing_retries_feed_the_backend_once(served):
    client, store = served
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda _: client.record_answer(answer_id="a", backend="b", arrived=stream()), range(6)))
    assert len(store.backends.recent("b")) == 1
    assert not list(store.answers.rated())


def test_a_failed_answer_with_no_text_scores_one_and_feeds_no_state(served):
    client, store = served
    scores = client.record_answer(answer_id="a", backend="b", outcome=Outcome.FAILED)
    assert (scores.paced, scores.unpaced, store.backends.recent("b")) == (Scores(1, 1, 1), Scores(1, 1, 1), [])


def test_the_latest_verdict_wins_and_can_be_withdrawn(served):
    client, store = served
    now = time.time()

    def say(ago_s, feedback=None):
        client.submit_feedback(answer_id="a", feedback=feedback, withdraw=not feedback, given_unix_s=now - ago_s)
        return [(row.verdict, row.reasons) for row in store.answers.rated()]

    assert say(30, WRONG) == [("dislike", ("wrong",))]
    assert say(20, LIKE) == [("like", ())]
    assert say(30, WRONG) == [("like", ())]
    assert say(10) == []
    assert say(20, LIKE) == []
    assert say(-1e6, LIKE) == [("like", ())]
    assert say(-60, WRONG) == [("dislike", ("wrong",))]


feedbacks = st.builds(
    Feedback,
    overall=st.none() | st.sampled_from([1.0, 5.0]),
    verdict=st.none() | st.sampled_from(Verdict),
    reasons=st.lists(st.sampled_from(Reason), max_size=2),
    skipped=st.none() | st.booleans(),
    accuracy=st.none() | st.sampled_from([0.0, 1.0]),
    measures=st.dictionaries(st.sampled_from(["overall", "m"]), st.sampled_from([0.0, 2.0])),
)


@given(st.lists(st.tuples(feedbacks, st.booleans()), max_size=5), st.randoms(use_true_random=False))
def test_neither_order_nor_repetition_of_feedback_matters(said, chance):
    def merged(calls):
        return reduce(lambda answer, call: answer.with_feedback(*call), calls, StoredAnswer())

    calls = [(feedback, withdraw, float(at)) for at, (feedback, withdraw) in enumerate(said)]
    assert merged(chance.sample(calls * 2, 2 * len(calls))) == merged(calls)


def test_measures_cannot_pile_up_past_their_limit(served):
    client, _ = served
    client.submit_feedback(answer_id="a", feedback=Feedback(measures={str(i): 0 for i in range(64)}))
    with pytest.raises(InvalidArgumentError, match="measures: 65 items"):
        client.submit_feedback(answer_id="a", feedback=Feedback(measures={"more": 0}))


def test_unrated_and_rated_answers_have_their_own_retention(connect_service, store_fields):
    instant = 0.02 / 86_400
    forgetful, store = connect_service(**store_fields, unrated_retention_days=instant)
    forgetful.submit_feedback(user_id="u", answer_id="rated", feedback=LIKE)
    for answer_id in ("rated", "unrated"):
        forgetful.record_answer(user_id="u", answer_id=answer_id, arrived=stream())
    time.sleep(0.05)
    forgetful.submit_feedback(user_id="u", answer_id="unrated", feedback=LIKE)
    assert {row.answer_id: bool(row.features) for row in store.answers.rated()} == {"rated": True, "unrated": False}
    brief, _ = connect_service(**store_fields, rated_retention_days=instant)
    brief.submit_feedback(user_id="u", answer_id="rated", feedback=WRONG)
    wait_for(lambda: [row.answer_id for row in store.answers.rated()] == ["unrated"])


@pytest.mark.parametrize("user_id", ["u", ""])
def test_a_dislike_is_advised_on_until_a_later_answer(connect_service, store_fields, user_id):
    (here, _), (there, _) = connect_service(**store_fields), connect_service(**store_fields)

    def record(answer_id, **fields):
        here.record_answer(user_id=user_id, answer_id=answer_id, conversation_id="c", arrived=stream(), **fields)

    def recovery(user_id=user_id, conversation_id="c"):
        return list(there.recommend_pacing(user_id=user_id, conversation_id=conversation_id).advice.recovery)

    here.submit_feedback(user_id=user_id, answer_id="1", feedback=WRONG)
    record("1")
    assert recovery() == recovery() == [Recovery.VERIFY_AND_CORRECT]
    assert recovery(user_id="another") == recovery(conversation_id="another") == []
    record("asked before the dislike", started_unix_s=time.time() - 100)
    assert recovery() == [Recovery.VERIFY_AND_CORRECT]
    record("2")
    record("1")
    assert recovery() == []
    here.submit_feedback(user_id=user_id, answer_id="1", feedback=Feedback(verdict=Verdict.DISLIKE))
    assert recovery() == [Recovery.ASK]
    here.submit_feedback(user_id=user_id, answer_id="1", withdraw=True)
    assert recovery() == []


def test_the_plan_follows_a_complaint_of_slowness(served):
    client, _ = served
    client.record_answer(answer_id="a", conversation_id="c", arrived=stream())
    client.submit_feedback(answer_id="a", feedback=Feedback(verdict=Verdict.DISLIKE, reasons=[Reason.SLOW]))
    after = client.recommend_pacing(latency=STALLING, conversation_id="c")
    assert after.mean_lag_s < client.recommend_pacing(latency=STALLING).mean_lag_s


def test_erasure_is_for_good_and_the_user_can_come_back(served):
    client, store = served
    earlier = time.time() - 10

    def answer(user_id, answer_id, started_unix_s):
        names = {"user_id": user_id, "answer_id": answer_id}
        client.submit_feedback(**names, feedback=Feedback(verdict=Verdict.DISLIKE, reasons=[Reason.CHOPPY]))
        client.record_answer(**names, conversation_id="c", arrived=stream(), started_unix_s=started_unix_s)

    client.update_profile("u", Profile(mbti="INTJ"))
    answer("u", "old", earlier)
    answer("another", "theirs", earlier)
    client.delete_user("u")
    answer("u", "old", earlier)
    answer("u", "in flight", earlier)
    client.submit_feedback(user_id="u", answer_id="old", feedback=LIKE)
    assert [row.answer_id for row in store.answers.rated()] == ["theirs"]
    result = client.recommend_pacing(user_id="u", conversation_id="c")
    assert (result.profile_source, list(result.advice.recovery)) == ("default", [])
    with pytest.raises(NotFoundError):
        client.get_profile("u")

    client.update_profile("u", Profile(language="fr"))
    answer("u", "new", time.time())
    assert {row.answer_id: row.verdict for row in store.answers.rated()} == {"theirs": "dislike", "new": "dislike"}
    assert client.get_profile("u").profile == Profile(language="fr")


@pytest.mark.parametrize(
    "write",
    [
        lambda client: client.update_profile("u", Profile(mbti="INTJ")),
        lambda client: client.submit_feedback(user_id="u", answer_id="a", feedback=Feedback(skipped=True)),
        lambda client: client.record_answer(user_id="u", answer_id="a", arrived=stream(), skipped=True),
    ],
    ids=["profile", "feedback", "record"],
)
def test_an_erasure_between_a_writes_read_and_its_commit_wins(served, monkeypatch, write):
    client, store = served
    commit = store.database.write

    def erase_first(*arguments):
        monkeypatch.undo()
        client.delete_user("u")
        return commit(*arguments)

    monkeypatch.setattr(store.database, "write", erase_first)
    write(client)
    assert (store.users.get("u"), list(store.answers.rated())) == (None, [])
