"""What must survive, and what must not, when a store evicts, fills up, fails over or goes back in time."""

import logging
import socket
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from functools import partial

import pytest

from legato.errors import InvalidArgumentError, UnavailableError
from legato.values import Feedback, Judgement, Mode, Profile
from legato_service.settings import Settings
from legato_service.store import open_store
from legato_service.store.base import Put
from legato_service.store.documents import pack
from tests.support.redis_server import RedisServer, wait_for
from tests.support.redis_topologies import cluster
from tests.support.service import PATIENT
from tests.support.service_inputs import stream

INTJ = Profile(mbti="INTJ")


def opened(url):
    return open_store(Settings(**PATIENT, redis_url=url))


def rate(client, user_id):
    client.record_answer(user_id=user_id, answer_id="a", conversation_id="c", arrived=stream())
    client.submit_feedback(user_id=user_id, answer_id="a", feedback=Feedback(overall=2))


def key_names(server):
    return sorted(key.decode().split(":")[2] for key in server.run("KEYS", "legato:*"))


def test_erasure_is_whole_when_redis_evicts_keys_that_expire(redis_server):
    with opened(redis_server.url) as store:
        database, users = store.database, [f"user{n}" for n in range(200)]
        redis_server.run("CONFIG", "SET", "maxmemory-policy", "volatile-lru")
        for user in users:
            database.write(user, {f"rated:{n}": Put(b"x" * 2000, 600, personal=True) for n in range(3)}, {})
        redis_server.run("CONFIG", "SET", "maxmemory", redis_server.run("INFO")["used_memory"] - 600_000)
        wait_for(lambda: 0 < len(list(database.scan("rated:"))) < 500)
        for user in users:
            database.erase(user)
        assert list(database.scan("rated:")) == []


def test_what_redis_may_not_evict_is_expired_by_the_sweep(redis_server):
    with opened(redis_server.url) as store:
        store.database.write("s", {"a": Put(b"1", 0.01, personal=True), "marker": Put(b"1", 0.01, urgent=True)}, {})
        store.database.write("t", {"b": Put(b"1", 600, personal=True), "kept": Put(b"1", 600, urgent=True)}, {})
        assert redis_server.run("TTL", "legato:{t}:kept") == redis_server.run("TTL", "legato:{t}:personal") == -1
        wait_for(lambda: store.database.sweep() or key_names(redis_server) == ["b", "expiring", "kept", "personal"])


def test_erasure_leaves_no_judgement_or_holdout_count_and_late_ones_name_nobody(connect_service, redis_server):
    client, store = connect_service(redis_url=redis_server.url, holdout_share=0.5)
    judged = {"user_id": "ada-lovelace", "judgement": Judgement(judge="j", accuracy=0.2, complaint="correction")}
    record = {"user_id": "ada-lovelace", "answer_id": "a", "conversation_id": "c", "started_unix_s": time.time() - 60}
    client.record_answer(**record, arrived=stream())
    client.submit_feedback(**judged, answer_id="a")
    assert len([*store.experiments.participants(), *store.answers.judged_only()]) == 2
    client.delete_user("ada-lovelace")
    # As from a client's queue, and from a slow judge.
    client.record_answer(**record, arrived=stream())
    client.submit_feedback(**judged, answer_id="a")
    client.submit_feedback(**judged, conversation_id="c", next_answer_id="b")
    assert [*store.experiments.participants(), *store.answers.judged_only()] == []
    assert not any(
        b"ada-lovelace" in value for prefix in ("rated:", "unrated:") for value in store.database.scan(prefix)
    )


def test_the_sweep_rebuilds_an_index_that_was_evicted_before_the_upgrade(connect_service, redis_server):
    client, store = connect_service(redis_url=redis_server.url, holdout_share=0.5)
    rate(client, "")
    rate(client, "u")
    [index] = redis_server.run("KEYS", "*:personal")
    redis_server.run("DEL", index)
    store.database.sweep()
    assert redis_server.run("KEYS", "*:personal") == [index]
    client.delete_user("u")
    left = redis_server.run("KEYS", index.replace(b"personal", b"*"))
    assert sorted(key.rpartition(b":")[2] for key in left) == [b"erased", b"expiring"]


def test_the_start_says_what_redis_may_lose_and_refuses_to_lose_profiles(start_service, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with RedisServer(tmp_path, "--maxmemory-policy", "allkeys-lru", config='rename-command CONFIG ""') as server:
        with pytest.raises(InvalidArgumentError, match=r"allkeys-lru.*LEGATO_ALLOW_EVICTION"):
            start_service(redis_url=server.url)
        start_service(redis_url=server.url, allow_eviction=True).stop()
    assert "since its last snapshot" in caplog.text
    assert "may evict profiles" in caplog.text


@pytest.mark.parametrize("set_by", ["this release", "0.1"])
def test_the_mode_holds_when_redis_comes_back_from_an_older_snapshot(redis_server, set_by):
    with opened(redis_server.url) as replica, opened(redis_server.url) as operator:
        operator.control.set_mode(Mode.ON)
        redis_server.run("SAVE")
        if set_by == "0.1":
            redis_server.run("SET", "legato:{control}:mode", pack(Mode.OFF))
        else:
            operator.control.set_mode(Mode.OFF)
        assert replica.control.switches().mode == Mode.OFF
        redis_server.kill()
        redis_server.start()
        assert replica.control.switches().mode == Mode.OFF
        with opened(redis_server.url) as newcomer:
            assert newcomer.control.switches().mode == Mode.OFF
            newcomer.control.set_mode(Mode.SHADOW)
        assert replica.control.switches().mode == Mode.SHADOW


def test_the_mode_holds_when_redis_and_every_replica_stop_together(tmp_path):
    def saving():
        return server.run("INFO")["rdb_bgsave_in_progress"]

    with RedisServer(tmp_path, config="save 3600 1") as server:
        with opened(server.url) as store:
            # The first snapshot is still being written when the mode changes again.
            server.run("CONFIG", "SET", "rdb-key-save-delay", 200_000)
            store.control.set_mode(Mode.SHADOW)
            store.control.set_mode(Mode.OFF)
            wait_for(lambda: not saving())
            store.database.sweep()
            wait_for(lambda: not saving())
        server.kill()
        server.start()
        with opened(server.url) as store:
            assert store.control.switches().mode == Mode.OFF


@pytest.mark.parametrize("config", ['save ""', 'save 3600 1\nrename-command CONFIG ""', "save 3600 1\nappendonly yes"])
def test_a_change_of_mode_starts_no_snapshot_unless_redis_relies_on_them(tmp_path, config):
    with RedisServer(tmp_path, config=config) as server, opened(server.url) as store:
        store.control.set_mode(Mode.OFF)
        wait_for(lambda: not server.run("INFO")["rdb_bgsave_in_progress"])
    assert not (tmp_path / "dump.rdb").exists()


def test_an_erasure_that_a_sqlite_reader_holds_up_says_so_and_is_completed_later(connect_service, tmp_path):
    client, store = connect_service(write_timeout_s=0.2)
    rate(client, "ada-lovelace")

    def found():
        # In a child: closing a database's file in this process would drop SQLite's locks on it.
        return b"ada-lovelace" in subprocess.check_output(["cat", *tmp_path.glob("store.sqlite3*")])

    with closing(sqlite3.connect(tmp_path / "store.sqlite3")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM items").fetchall()
        with pytest.raises(UnavailableError, match="until another program stops reading"):
            client.delete_user("ada-lovelace")
        client.update_profile("another", INTJ)
        assert found()
    wait_for(lambda: store.database.sweep() or not found())


def test_a_full_sqlite_store_is_logged(connect_service, monkeypatch, caplog):
    class SmallDisk(sqlite3.Connection):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.execute("PRAGMA max_page_count = 16")

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=SmallDisk))
    client, _ = connect_service()
    with pytest.raises(UnavailableError, match="SQLite is full"):
        [rate(client, f"user{n}") for n in range(100)]
    assert caplog.text.count("SQLite is full") == 1


@contextmanager
def endpoint(ports):
    """Like a managed Redis's address: each new connection goes to `ports[0]`, and open ones stay where they are."""

    def copy(source, sink):
        with suppress(OSError), source:
            while data := source.recv(65_536):
                sink.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", ports[0]))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=copy, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"redis://127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


def test_writes_and_lookups_follow_a_plain_endpoint_that_fails_over(redis_server, tmp_path):
    ports = [redis_server.port]
    with RedisServer(tmp_path) as promoted, endpoint(ports) as url, opened(url) as store:
        store.users.update("before", INTJ)
        assert store.users.get("before", quick=True)
        # It follows itself, so that it never gets the new primary's data.
        redis_server.run("REPLICAOF", "127.0.0.1", redis_server.port)
        ports[0] = promoted.port
        store.users.update("after", INTJ)
        assert store.users.get("after", quick=True).profile == INTJ


def test_a_cluster_that_denies_role_and_wait_takes_writes_and_names_both(tmp_path, caplog):
    with cluster(tmp_path, "--repl-ping-replica-period", 1, replicated=True) as made:

        def replicas_are_listed():
            made.introduce(made.replicas)
            time.sleep(0.2)
            return all(len(shard) == 4 for server in made.primaries for shard in server.run("CLUSTER", "SLOTS"))

        wait_for(replicas_are_listed)
        for server in made.primaries:
            server.run("ACL", "SETUSER", "default", "-role", "-wait")
        with opened(made.url) as store:
            store.users.update("u", INTJ)
            assert store.users.get("u").profile == INTJ
            for server in made.primaries:
                server.run("ACL", "SETUSER", "default", "-eval")
            with pytest.raises(UnavailableError, match="does not allow the command EVAL"):
                store.users.update("v", INTJ)
    assert [caplog.text.count(f"allow the command {name}") for name in ("ROLE", "WAIT")] == [1, 1]
