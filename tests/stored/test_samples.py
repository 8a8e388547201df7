"""What users stored with any release opens whole in this one. scripts/stored_sample.py writes the samples."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from legato_model.model import Model
from legato_service.settings import Settings
from legato_service.store import open_store
from tests.stored.contents import contents, scores_of

samples = pytest.mark.parametrize("sample", sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)


def expected(sample):
    return json.loads((sample / "expected.json").read_text())


@samples
def test_a_sqlite_store_opens_whole(sample, tmp_path):
    with closing(sqlite3.connect(tmp_path / "store")) as database:
        database.executescript((sample / "sqlite.sql").read_text())
    with open_store(Settings(redis_url=None, sqlite_path=tmp_path / "store")) as store:
        assert contents(store) == expected(sample)["sqlite"]


@samples
def test_redis_records_open_whole_and_can_still_be_erased(sample, redis_server):
    client = redis_server.client()
    for key, held in json.loads((sample / "redis.json").read_text()).items():
        if isinstance(held, str):
            client.set(key, bytes.fromhex(held))
        else:
            client.zadd(key, held)
    with open_store(Settings(redis_url=redis_server.url, lookup_timeout_s=10)) as store:
        assert contents(store) == expected(sample)["redis"]
        store.users.erase("u1")
        assert (store.users.get("u1"), [answer.user_id for answer in store.rated_answers()]) == (None, [""])


@samples
def test_a_model_folder_scores_as_it_did(sample):
    assert scores_of(Model.load(sample / "model")) == expected(sample)["sqlite"]["scores"]
