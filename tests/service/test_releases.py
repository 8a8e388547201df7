"""Publishing, swapping and rolling back models."""

import pytest

from legato.errors import InvalidArgumentError, NotFoundError
from legato.values import Origin
from legato_service import releases
from legato_service.engine.models import describe
from legato_service.releases import objections, publish, roll_back
from legato_service.settings import Settings
from legato_service.store import open_store
from legato_service.store.base import Put
from legato_service.store.documents import pack
from tests.support.redis_server import RedisServer, wait_for
from tests.support.service import PATIENT
from tests.support.service_inputs import DELIVERY, model_scoring, model_with


@pytest.fixture
def store(store_fields):
    with open_store(Settings(**store_fields)) as store:
        yield store


def test_every_replica_swaps_with_no_failed_call(connect_service, store_fields, store, shipped_model):
    clients = [connect_service(**store_fields)[0] for _ in range(2)]

    def serving():
        return {client.predict(delivery=DELIVERY).model_version for client in clients}

    model = model_scoring(0.9)
    publish(store, model)
    wait_for(lambda: serving() == {model.version})
    assert clients[0].get_model() == describe(model)
    roll_back(store)
    wait_for(lambda: serving() == {shipped_model.version})


def test_rollback_steps_back_and_can_be_undone(store):
    first, second = model_scoring(0.9), model_scoring(0.8)
    for model in (first, second, second):
        publish(store, model)
    assert [roll_back(store), roll_back(store)] == [first.version, None]
    with pytest.raises(NotFoundError, match="nothing to roll back"):
        roll_back(store)
    with pytest.raises(NotFoundError, match="is not kept"):
        roll_back(store, "unknown")
    assert roll_back(store, second.version) == store.control.switches().model_version == second.version


def test_old_models_are_dropped(store, monkeypatch):
    monkeypatch.setattr(releases, "KEPT_MODELS", 2)
    models = [model_scoring(rmse) for rmse in (0.9, 0.8, 0.7)]
    for model in models:
        publish(store, model)
    assert store.control.releases().trail == (models[1].version, models[2].version)
    assert len(list(store.database.scan("files:"))) == 2


def test_a_worse_model_needs_force(store):
    good, worse = model_scoring(0.8), model_scoring(0.9)
    publish(store, good)
    with pytest.raises(InvalidArgumentError, match=r"overall.rmse is 0.900 against 0.800.*--force"):
        publish(store, worse)
    assert store.control.releases().current == good.version
    publish(store, worse, force=True)
    assert store.control.releases().current == worse.version


@pytest.mark.parametrize(
    ("metrics", "shipped", "objection"),
    [
        ({"overall.rmse": 1.1, "prior.overall.rmse": 1.5}, False, None),
        ({"overall.rmse": 0.5, "prior.overall.rmse": 0.52}, False, "scaled by the prior"),
        ({"overall.rmse": 0.9}, False, "perhaps on different ratings"),
        ({"overall.rmse": 0.7}, False, None),
        ({"like.log_loss": 0.5, "shipped.like.log_loss": 0.6}, True, None),
        ({"like.log_loss": 0.7, "shipped.like.log_loss": 0.6}, True, "same held-out ratings"),
        ({"like.log_loss": 0.5, "shipped.like.log_loss": 0.6}, False, "no validation figure"),
        ({"overall.rmse": 0.7, "shipped.overall.rmse": 1, "overall.srcc": 0.02}, True, "SRCC of 0.02"),
        ({"overall.rmse": 0.7, "overall.srcc": 0.3}, False, "under 0.40"),
        ({"overall.rmse": 0.7, "overall.srcc": 0.3, "content.srcc": 0.0}, True, None),
        ({}, True, "no validation figure"),
    ],
)
def test_models_are_compared_on_common_ground(metrics, shipped, objection):
    current = model_with({**model_scoring(0.8).manifest.metrics, "overall.srcc": 0.8})
    found = list(objections(describe(model_with(metrics)), describe(current), current_is_shipped=shipped))
    assert [objection in each for each in found] == ([True] if objection else [])


def test_a_model_of_simulated_ratings_needs_force(store):
    with pytest.raises(InvalidArgumentError, match="simulated ratings"):
        publish(store, model_scoring(0.1, origin=Origin.SIMULATED_RATINGS))


def test_a_model_damaged_in_the_store_is_refused_until_mended(connect_service, caplog):
    client, store = connect_service()
    old, new = model_scoring(0.9), model_scoring(0.8)
    publish(store, old)
    wait_for(lambda: client.get_model().version == old.version)
    damaged = {"version": Put(pack(new.version)), f"files:{new.version}": Put(pack({"model.json": "{"}))}
    store.database.write("control", damaged, {})
    wait_for(lambda: f"Model {new.version} is refused" in caplog.text)
    assert client.predict(delivery=DELIVERY).model_version == old.version
    publish(store, new)
    wait_for(lambda: client.get_model().version == new.version)


def test_a_replica_that_starts_without_redis_catches_up(connect_service, tmp_path, shipped_model):
    model = model_scoring(0.9)
    with RedisServer(tmp_path) as redis:
        with open_store(Settings(**PATIENT, redis_url=redis.url)) as store, redis.client() as admin:
            publish(store, model)
            admin.save()
        redis.kill()
        client, _ = connect_service(redis_url=redis.url)
        info = client.get_model()
        assert (info.version, info.store_unavailable) == (shipped_model.version, True)
        redis.start()
        wait_for(lambda: client.get_model() == describe(model))


def test_a_model_folder_beats_what_is_published(connect_service, store_fields, store, tmp_path):
    pinned, published = model_scoring(0.9), model_scoring(0.8)
    pinned.save(tmp_path / "model")
    publish(store, published)
    assert connect_service(**store_fields)[0].get_model().version == published.version
    assert connect_service(**store_fields, model=tmp_path / "model")[0].get_model().version == pinned.version
