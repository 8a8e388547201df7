"""What users stored with any release opens whole in this one. scripts/stored_sample.py writes the samples."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from legato.values import Content, Profile, Timeline
from legato_lab.training.answers import from_rated
from legato_model.model import Model
from legato_model.rows import answer_row
from legato_service.rated import RatedAnswer
from legato_service.settings import Settings
from legato_service.store import open_store
from tests.stored.contents import contents, scores_of

samples = pytest.mark.parametrize("sample", sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name)


def expected(sample):
    """What the sample held when it was written, with what the migrations add."""
    held = json.loads((sample / "expected.json").read_text())
    for answer in (*held["sqlite"]["answers"], *held["redis"]["answers"]):
        if answer["format_version"] == 1:
            answer["format_version"] = 2
            answer["features"]["felt_pace_s_per_token"] = pytest.approx((5 + 20 / 60 + 3.15) / 110)
    return held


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
        assert (store.users.get("u1"), [answer.user_id for answer in store.answers.rated()]) == (None, [""])


@samples
def test_a_model_folder_scores_as_it_did(sample):
    assert scores_of(Model.load(sample / "model")) == expected(sample)["sqlite"]["scores"]


@samples
def test_an_exported_answer_trains_as_the_same_answer_recorded_today(sample):
    line = json.loads((sample / "expected.json").read_text())["sqlite"]["answers"][0]
    today = answer_row(Timeline(times_s=[1, 1.1, 5], tokens=[20, 20, 20]), Content(), Profile())
    assert from_rated(msgspec.convert(line, RatedAnswer), "here").row == pytest.approx(today, nan_ok=True)
