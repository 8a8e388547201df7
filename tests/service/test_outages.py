"""Caches, and a Redis that is down or hanging. Reads are counted, not timed."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from legato.errors import UnavailableError
from legato.values import Feedback, Mode, Profile
from legato_service.engine.cache import Cache
from legato_service.engine.store_cache import Lookups, StoreCache
from legato_service.releases import publish, roll_back
from legato_service.settings import Settings
from legato_service.store import open_store
from legato_service.store.base import Put
from legato_service.store.users import PROFILE, user_space
from tests.support.redis_server import wait_for
from tests.support.service_inputs import DELIVERY, model_scoring, stream

INTJ, ENFP = Profile(mbti="INTJ"), Profile(mbti="ENFP")


@pytest.fixture
def cached(store_fields, monkeypatch):
    """Syncs only when told to, and on a clock that the test moves."""
    clock = type("Clock", (), {"now": 1000.0, "monotonic": lambda self: self.now})()
    for module in ("store_cache", "cache"):
        monkeypatch.setattr(f"legato_service.engine.{module}.time", clock)
    settings = Settings(**store_fields, cached_users=10)
    with open_store(settings) as store:
        store.users.update("u", INTJ)
        cached = StoreCache(store, settings)
        cached.clock = clock
        cached.sync()
        yield cached


def test_repeated_calls_do_not_read_the_store(cached, monkeypatch):
    def look():
        lookups = Lookups(cached)
        return lookups.user("u"), lookups.user("has no profile"), lookups.backend("b")

    first = look()
    cached.store.users.update("another", ENFP)
    cached.sync()
    monkeypatch.setattr(cached.store.database, "read", None)
    monkeypatch.setattr(cached.store.database, "tail", None)
    assert look() == first


@pytest.mark.parametrize("how", ["a sync", "a second with no sync", "a sync after thousands of other changes"])
def test_another_replicas_change_is_seen_after(cached, how):
    assert Lookups(cached).user("u").profile == INTJ
    cached.store.users.update("u", ENFP)
    assert Lookups(cached).user("u").profile == INTJ
    if how == "a sync after thousands of other changes":
        for _ in range(2500):
            cached.store.users.invalidate_caches("another")
    if how == "a second with no sync":
        cached.clock.now += 1
    else:
        cached.sync()
    assert Lookups(cached).user("u").profile == ENFP


def test_the_cache_is_bounded(cached):
    for user in range(50):
        Lookups(cached).user(str(user))
    assert len(cached.users) == 10


def test_slow_lookups_share_one_budget(cached, monkeypatch):
    read = cached.store.database.read

    def slow(*arguments, **options):
        cached.clock.now += 1.01 * cached.lookup_budget_s
        return read(*arguments, **options)

    monkeypatch.setattr(cached.store.database, "read", slow)
    monkeypatch.setattr(cached.store.database, "tail", None)
    lookups = Lookups(cached)
    assert lookups.user("u").profile == INTJ
    lookups.backend("b")
    assert lookups.unavailable


def test_one_damaged_record_does_not_cut_off_other_users(cached):
    cached.store.database.write(user_space("damaged"), {PROFILE: Put(b"?")}, {})
    lookups = Lookups(cached)
    assert (lookups.user("damaged"), lookups.unavailable) == (None, True)
    assert Lookups(cached).user("u").profile == INTJ


def test_a_value_that_changed_while_it_was_read_is_not_kept():
    cache = Cache(10, 60)
    assert cache.get("k", lambda: cache.forget(["k"]) or "old") == "old"
    assert cache.get("k", lambda: "new") == "new"


def test_an_erasure_reaches_another_replica(connect_service, store_fields):
    (here, _), (there, _) = connect_service(**store_fields), connect_service(**store_fields)
    here.update_profile("u", INTJ)
    assert there.predict(user_id="u", delivery=DELIVERY).profile_source == "stored"
    here.delete_user("u")
    assert here.predict(user_id="u", delivery=DELIVERY).profile_source == "default"
    wait_for(lambda: there.predict(user_id="u", delivery=DELIVERY).profile_source == "default")


@pytest.mark.parametrize(("fail", "mend"), [("kill", "start"), ("freeze", "thaw")])
def test_the_main_calls_outlive_redis_and_writes_fail(connect_service, redis_server, fail, mend):
    steady, _ = connect_service(redis_url=redis_server.url)
    steady.set_mode(Mode.SHADOW)
    client, _ = connect_service(redis_url=redis_server.url, lookup_timeout_s=0.05, write_timeout_s=0.1)
    wait_for(lambda: client.recommend_pacing().mode == Mode.SHADOW)
    getattr(redis_server, fail)()

    plan = client.recommend_pacing(user_id="u", backend="b", conversation_id="c")
    single = client.predict(user_id="u", delivery=DELIVERY)
    batch = client.batch_predict(user_id="u", tokens=[9], tokens_per_s=[9])
    assert {(each.store_unavailable, each.profile_source) for each in (plan, single, batch)} == {(True, "default")}
    assert (plan.mode, client.get_model().store_unavailable) == (Mode.SHADOW, True)
    calls = (
        lambda: client.update_profile("u", INTJ),
        lambda: client.delete_user("u"),
        lambda: client.get_profile("u"),
        lambda: client.set_mode(Mode.SHADOW),
        lambda: client.record_answer(answer_id="a", arrived=stream()),
        lambda: client.submit_feedback(answer_id="a", feedback=Feedback(overall=1)),
    )
    with ThreadPoolExecutor(len(calls)) as threads:
        errors = [future.exception() for future in [threads.submit(call) for call in calls]]
    assert all(type(error) is UnavailableError and "Redis did not answer" in str(error) for error in errors), errors

    getattr(redis_server, mend)()
    steady.update_profile("back", INTJ)
    wait_for(lambda: client.predict(user_id="back", delivery=DELIVERY).profile_source == "stored")


def test_a_full_redis_still_lets_the_operator_switch_off_erase_and_roll_back(connect_service, redis_server):
    client, store = connect_service(redis_url=redis_server.url)
    client.update_profile("u", Profile(mbti="INTJ"))
    for rmse in (0.9, 0.8):
        publish(store, model_scoring(rmse))
    redis_server.run("CONFIG", "SET", "maxmemory", 1)

    client.set_mode(Mode.OFF)
    client.delete_user("u")
    version = roll_back(store)
    assert store.control.switches() == (Mode.OFF, version)
    assert store.users.get("u") is None
    with pytest.raises(UnavailableError, match="is out of memory"):
        client.update_profile("v", Profile(mbti="INTJ"))
    with pytest.raises(UnavailableError, match="is out of memory"):
        client.record_answer(answer_id="a", arrived=stream())
