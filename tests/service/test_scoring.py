"""Predictions and plans, and how profiles, the mode, the holdout and backends bear on them."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec import structs

from legato.errors import NotFoundError
from legato.values import PASSTHROUGH, Content, Feedback, Latency, Mode, Profile
from legato_controller.forecast import HEALTHY, POOLED_STREAMS
from legato_model.rows import answer_row
from legato_service.engine.readers import arm_of
from legato_service.settings import Settings
from tests.support.redis_server import wait_for
from tests.support.service_inputs import DELIVERY, STALLING, stream

HASTY = Profile(mbti="ENFP", patience="low")


def test_predict_and_batch_predict_give_the_models_scores(connect_service, shipped_model):
    client, _ = connect_service()
    content = Content(accuracy=0.4)
    single = client.predict(content=content, delivery=DELIVERY, profile=HASTY, explain=True)
    assert (
        list(structs.astuple(single.scores))
        == shipped_model.score(answer_row(DELIVERY, content, HASTY)[None])[0].tolist()
    )
    assert (single.revise, single.model_version, single.store_unavailable) == (True, shipped_model.version, False)
    assert single.points_lost.stalls > 0
    batch = client.batch_predict(
        profile=HASTY,
        accuracy=[0.4, 1],
        first_token_s=[1.2, 500],
        tokens_per_s=[30, 30],
        tokens=[300, 300],
        pause_position=[0.5, 0.5],
        pause_duration_s=[5, 5],
    )
    assert (batch.overall[0], batch.out_of_range_rows) == (single.scores.overall, [1])
    assert not client.batch_predict(tokens=[], tokens_per_s=[]).overall


def test_stored_inline_and_default_profiles(connect_service, store_fields):
    client, _ = connect_service(**store_fields)
    default = client.predict(user_id="u", delivery=DELIVERY)
    client.update_profile("u", HASTY)
    stored = client.predict(user_id="u", delivery=DELIVERY)
    inline = client.predict(user_id="u", profile=Profile(patience="high"), delivery=DELIVERY)
    assert [each.profile_source for each in (default, stored, inline)] == ["default", "stored", "inline"]
    assert stored.scores.overall < default.scores.overall
    assert inline.scores == client.predict(profile=Profile(mbti="ENFP", patience="high"), delivery=DELIVERY).scores


def test_racing_updates_keep_each_others_fields(connect_service, store_fields):
    clients = [connect_service(**store_fields)[0] for _ in range(2)]
    fields = {"mbti": "INTJ", "patience": "high", "words_per_minute": 300, "language": "fr", "pacing_off": False}
    with pytest.raises(NotFoundError):
        clients[0].get_profile("u")
    with ThreadPoolExecutor(5) as threads:
        profiles = [Profile(**{name: value}) for name, value in fields.items()]
        list(threads.map(lambda client, profile: client.update_profile("u", profile), clients * 3, profiles))
    assert clients[1].get_profile("u").profile == Profile(**fields)
    clients[0].update_profile("u", Profile(), clear=["mbti"])
    assert clients[1].get_profile("u").profile == Profile(**fields | {"mbti": None})


def test_the_mode_reaches_every_replica(connect_service, store_fields):
    (here, _), (there, _) = connect_service(**store_fields), connect_service(**store_fields)
    assert not here.recommend_pacing(latency=STALLING).plan.passthrough
    here.set_mode(Mode.SHADOW)
    result = here.recommend_pacing(latency=STALLING)
    assert (result.plan, result.mode, result.exempt, there.get_mode()) == (PASSTHROUGH, "shadow", False, "shadow")
    wait_for(lambda: there.recommend_pacing(latency=STALLING).plan == PASSTHROUGH)


def test_a_user_who_turned_pacing_off_is_exempt(connect_service):
    client, _ = connect_service()
    client.update_profile("u", Profile(pacing_off=True))
    result = client.recommend_pacing(user_id="u", latency=STALLING)
    assert (result.plan, result.exempt) == (PASSTHROUGH, True)


def test_the_holdout_is_its_share_and_only_grows_with_it():
    def held_out(**fields):
        settings = Settings(**fields)
        return {user for user in range(5000) if arm_of(str(user), settings) == "holdout"}

    tenth = held_out(holdout_share=0.1)
    assert 430 < len(tenth) < 570
    assert tenth < held_out(holdout_share=0.2)
    assert len(tenth & held_out(holdout_share=0.1, holdout_salt="again")) < 90
    assert not held_out()


def test_holdout_users_get_passthrough_and_their_records_say_so(connect_service):
    client, store = connect_service(holdout_share=0.5)
    results = {user: client.recommend_pacing(user_id=user, latency=STALLING) for user in "abcdefgh"}
    assert {(r.exempt, r.plan == PASSTHROUGH) for r in results.values()} == {(True, True), (False, False)}
    for user in [*results, "", "in shadow"]:
        client.set_mode(Mode.SHADOW if user == "in shadow" else Mode.ON)
        client.record_answer(user_id=user, answer_id="a", arrived=stream())
        client.submit_feedback(user_id=user, answer_id="a", feedback=Feedback(overall=3))
    arms = {user: "holdout" if result.exempt else "paced" for user, result in results.items()}
    assert {answer.user_id: answer.arm for answer in store.answers.rated()} == arms | {"": None, "in shadow": None}


def test_the_pooled_state_follows_a_backend_on_every_replica(connect_service, store_fields):
    (here, _), (there, _) = connect_service(**store_fields), connect_service(**store_fields)
    assert there.recommend_pacing(backend="b").forecast == HEALTHY
    for answer in range(POOLED_STREAMS):
        here.record_answer(answer_id=f"bad{answer}", backend="b", arrived=stream(10, stalls=3))
    bad = here.recommend_pacing(backend="b").forecast
    assert (bad.stall_s, bad.tokens_per_s) == pytest.approx((2, 10), rel=0.05)
    wait_for(lambda: there.recommend_pacing(backend="b").forecast == bad)
    assert here.recommend_pacing(backend="b", latency=Latency(stall_s=7)).forecast.stall_s == 7
    assert here.recommend_pacing(backend="another").forecast == HEALTHY
    for answer in range(POOLED_STREAMS):
        there.record_answer(answer_id=f"good{answer}", backend="b", arrived=stream())
    assert there.recommend_pacing(backend="b").forecast.stalls_per_minute == 0


def test_an_idle_backend_is_forgotten(connect_service):
    client, _ = connect_service(backend_idle_s=0.05)
    client.record_answer(answer_id="a", backend="b", arrived=stream(10, stalls=3))
    wait_for(lambda: client.recommend_pacing(backend="b").forecast == HEALTHY)


def test_the_stream_so_far_moves_the_forecast(connect_service):
    client, _ = connect_service()
    assert client.recommend_pacing(so_far=stream(10, stalls=3)).forecast.stalls_per_minute > 3
