"""Personal learning, from made-up and simulated feedback."""

import random

import pytest

from legato.errors import NotFoundError
from legato.values import Content, Feedback, Profile, Reason, Sensitivity, Verdict
from legato_model.columns import NAMES, Column
from legato_model.rows import answer_row
from legato_service.engine.learning import learn_sensitivity
from legato_service.rated import RatedAnswer
from tests.support.service_inputs import STALLING, stream

CHOPPY = Feedback(verdict=Verdict.DISLIKE, reasons=[Reason.CHOPPY])


def rated(timeline, **said):
    features = dict(zip(NAMES, answer_row(timeline, Content()).tolist(), strict=True))
    delivery = {name: features[name] for name in NAMES[Column.TOKENS :]}
    return RatedAnswer(format_version=1, answer_id="a", started_unix_s=0, features=delivery, **said)


def learnt_from_simulated(model, truth, bias):
    """The mean over ten raters who each rate 40 answers of mixed speed and stalls."""
    chance, learnt = random.Random(0), []
    for _ in range(10):
        history = []
        for _ in range(40):
            timeline = stream(chance.choice([10, 20, 60]), stalls=chance.choice([0, 0, 1, 3]))
            overall, _, responsiveness = model.score(answer_row(timeline, Content(), Profile(), truth)[None])[0]
            given = [min(max(round(chance.gauss(mean + bias, 0.7)), 1), 5) for mean in (overall, responsiveness)]
            history.append(rated(timeline, overall_rating=given[0], responsiveness_rating=given[1]))
        learnt.append(learn_sensitivity(model, history))
    return sum(each.stall for each in learnt) / 10, sum(each.speed for each in learnt) / 10


@pytest.mark.parametrize(
    ("truth", "bias", "stall", "speed"),
    [
        (Sensitivity(stall=3), 0, (1.8, 3.3), (0.75, 1.35)),
        (Sensitivity(stall=0.3), 0, (0.25, 0.7), (0.7, 1.3)),
        (Sensitivity(speed=3), 0, (0.7, 1.4), (1.6, 3.3)),
        (Sensitivity(), -0.7, (0.75, 1.35), (0.75, 1.35)),
    ],
    ids=["minds stalls", "ignores stalls", "minds slowness", "is merely harsh"],
)
def test_ratings_reveal_what_a_rater_minds(prior_model, truth, bias, stall, speed):
    learnt_stall, learnt_speed = learnt_from_simulated(prior_model, truth, bias)
    assert stall[0] < learnt_stall < stall[1]
    assert speed[0] < learnt_speed < speed[1]


def test_thumbs_alone_move_it_a_little_at_a_time(prior_model):
    pair = [rated(stream(stalls=3), verdict=Verdict.DISLIKE), rated(stream(), verdict=Verdict.LIKE)]
    few, many = (learn_sensitivity(prior_model, pair * count).stall for count in (1, 20))
    assert 1 < few < 1.4 < 2 < many


@pytest.mark.parametrize(
    "said",
    [{"reasons": (reason,)} for reason in (Reason.WRONG, Reason.WORDY, Reason.INCOMPLETE)]
    + [{"content_rating": 1}, {"accuracy": 0.1}],
)
def test_complaints_about_content_teach_nothing(prior_model, said):
    answer = rated(stream(10, stalls=3), verdict=Verdict.DISLIKE, overall_rating=1, **said)
    assert learn_sensitivity(prior_model, [answer] * 10) is None


def test_retries_add_nothing_and_a_withdrawal_undoes_it(connect_service, store_fields):
    client, _ = connect_service(**store_fields)
    client.record_answer(user_id="u", answer_id="a", arrived=stream(stalls=3))
    client.submit_feedback(user_id="u", answer_id="a", feedback=CHOPPY)
    once = client.get_profile("u").sensitivity
    client.submit_feedback(user_id="u", answer_id="a", feedback=CHOPPY)
    assert client.get_profile("u").sensitivity == once
    assert once.stall > 1
    client.submit_feedback(user_id="u", answer_id="a", withdraw=True)
    with pytest.raises(NotFoundError):
        client.get_profile("u")


def test_plans_follow_what_users_of_one_type_do(connect_service):
    client, _ = connect_service()
    users = ("skips", "silent", "complains")
    for user in users:
        client.update_profile(user, Profile(mbti="ENFP"))
    for answer_id in "abcdefgh":
        client.record_answer(user_id="skips", answer_id=answer_id, arrived=stream(), skipped=True)
        client.record_answer(user_id="complains", answer_id=answer_id, arrived=stream(stalls=3))
        client.submit_feedback(user_id="complains", answer_id=answer_id, feedback=CHOPPY)
    skips, silent, complains = (client.recommend_pacing(user_id=user, latency=STALLING).mean_lag_s for user in users)
    assert skips < silent < complains
