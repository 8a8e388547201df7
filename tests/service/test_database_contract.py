"""What every Database must do."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from legato_service.settings import Settings
from legato_service.store import open_store
from legato_service.store.base import Put
from legato_service.store.documents import UnreadableRecordError, transact, unpack
from tests.support.redis_server import wait_for
from tests.support.redis_topologies import cluster, sentinel_set, tls_options
from tests.support.service import PATIENT


@pytest.fixture(scope="module")
def cluster_over_tls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    options, query = tls_options(folder)
    with cluster(folder, *options, "--requirepass", "s3cret") as made:
        yield made.url.replace("redis", "rediss") + query, made.primaries


@pytest.fixture(scope="module")
def sentinels(tmp_path_factory):
    with sentinel_set(tmp_path_factory.mktemp("sentinels"), password="s3cret") as made:
        yield made.url + "/2", [made.primary]


@pytest.fixture(params=["sqlite", "redis", "sentinels", "cluster_over_tls"])
def store_fields(request, tmp_path):
    if request.param in ("sqlite", "redis"):
        url = request.getfixturevalue("redis_url") if request.param == "redis" else None
        return {**PATIENT, "redis_url": url, "sqlite_path": tmp_path / "store.sqlite3"}
    url, primaries = request.getfixturevalue(request.param)
    for primary in primaries:
        primary.run("FLUSHALL")
    return {**PATIENT, "redis_url": url, "redis_password": "s3cret"}


@pytest.fixture
def database(store_fields):
    with open_store(Settings(**store_fields)) as store:
        yield store.database


def test_spaces_read_together_give_what_each_holds_or_nothing_on_a_cluster(database):
    database.write("s", {"a": Put(b"1"), "b": Put(b"2")}, {})
    database.write("t", {"b": Put(b"3")}, {})
    held = {"s": [b"1", b"2"], "none": [None, None], "t": [None, b"3"]}
    assert database.read_many(list(held), ["a", "b"]) == ({} if "Cluster" in database.description else held)


def test_values_are_kept_by_space_and_name(database):
    database.write("s", {"a": Put(b"\x00\xff"), "b": Put(b"2")}, {})
    database.write("s", {"b": Put(None)}, {})
    assert database.read("s", ["b", "a", "c"]) == [None, b"\x00\xff", None]
    assert database.read("t", ["a"], quick=True) == [None]


@pytest.mark.parametrize("expected", [{"a": None}, {"a": b"other"}, {"a": b"1", "absent": b"1"}])
def test_a_write_whose_expectation_fails_changes_nothing(database, expected):
    assert database.write("s", {"a": Put(b"1")}, {"a": None})
    assert not database.write("s", {"a": Put(b"2"), "b": Put(b"2")}, expected)
    assert database.read("s", ["a", "b"]) == [b"1", None]


def test_racing_transactions_from_two_openings_lose_nothing(database, store_fields):
    def add_one(opened):
        transact(opened, "s", ["n"], lambda t: t.put("n", (t.get("n", int) or 0) + 1))

    with open_store(Settings(**store_fields)) as other, ThreadPoolExecutor(4) as threads:
        list(threads.map(add_one, [database, other.database] * 20))
    assert unpack(*database.read("s", ["n"]), int) == 40


def test_values_expire_and_a_rewrite_sets_the_expiry_anew(database):
    database.write("s", {"kept": Put(b"1", 0.05, personal=True)}, {})
    database.write("s", {"kept": Put(b"1", personal=True), "brief": Put(b"2", 0.1, personal=True)}, {})
    wait_for(lambda: database.read("s", ["brief"]) == [None])
    assert list(database.scan("brief")) == []
    database.sweep()
    assert database.read("s", ["kept"]) == [b"1"]
    database.erase("s")
    assert database.read("s", ["kept"]) == [None]


def test_erase_removes_every_personal_value_of_one_space(database):
    database.write("s", {f"n{i}": Put(b"s", 600, personal=True) for i in range(1200)} | {"n": Put(b"mark")}, {})
    database.write("t", {"n0": Put(b"t", personal=True)}, {})
    database.erase("s")
    assert sorted(database.scan("n")) == [b"mark", b"t"]


def test_scan_gives_each_match_once(database):
    for space in "abc":
        database.write(space, {f"r:{i}": Put(f"{space}{i}".encode()) for i in range(450)} | {"ur:1": Put(b"no")}, {})
    assert sorted(database.scan("r:")) == sorted(f"{space}{i}".encode() for space in "abc" for i in range(450))


def test_a_log_keeps_its_last_items(database):
    for item in b"abcde":
        database.append("log", bytes([item]), keep=3, ttl_s=600)
    entries = database.tail("log", 10)
    assert [entry.item for entry in entries] == [b"e", b"d", b"c"]
    assert database.tail("log", 1) == entries[:1]
    assert database.tail("log", 10, since=entries[1].id) == entries[:2]
    assert database.tail("another", 10) == []


def test_an_idle_log_starts_afresh(database):
    database.append("log", b"old", keep=3, ttl_s=0.02)
    time.sleep(0.05)
    assert database.tail("log", 10) == []
    database.append("log", b"new", keep=3, ttl_s=600)
    assert [entry.item for entry in database.tail("log", 10)] == [b"new"]


@pytest.mark.parametrize(("data", "cause"), [(b"\x02\x01", "format 1"), (b"\x01\xc1", "damaged")])
def test_an_unreadable_record_is_never_overwritten(database, data, cause):
    database.write("s", {"n": Put(data)}, {})
    with pytest.raises(UnreadableRecordError, match=cause):
        transact(database, "s", ["n"], lambda t: t.put("n", t.get("n", int)))
    assert database.read("s", ["n"]) == [data]
