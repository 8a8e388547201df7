"""Failovers and moving slots. benchmarks/redis_faults.py does the same at length, and times it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from redis.crc import key_slot

from legato.errors import UnavailableError
from legato_service.settings import Settings
from legato_service.store import open_store
from legato_service.store.base import Put
from tests.support.redis_load import Load
from tests.support.redis_server import wait_for
from tests.support.redis_topologies import cluster, sentinel_set
from tests.support.service import PATIENT


def wait_for_more(events, count=10):
    enough = len(events) + count
    wait_for(lambda: len(events) >= enough, 90)


def test_the_service_follows_sentinels_to_a_new_primary(connect_service, tmp_path):
    with sentinel_set(tmp_path) as made:
        client, _ = connect_service(redis_url=made.url, lookup_timeout_s=0.5, write_timeout_s=0.5)
        made.wait_until_able_to_fail_over()
        with Load(client, calls_per_s=40, writes_per_s=10) as load:
            wait_for_more(load.acknowledged, 3)
            # The Sentinel that the service has been asking goes too.
            made.sentinels[0].freeze()
            made.primary.freeze()
            wait_for_more(load.fallbacks)
            made.sentinels[1].run("SENTINEL FAILOVER", "legato")
            wait_for_more(load.acknowledged)
        assert load.failures == []
        assert made.replica.run("ROLE")[0] == b"master"


def test_a_planned_failover_loses_no_acknowledged_write(connect_service, tmp_path):
    with sentinel_set(tmp_path, sentinels=1) as made:
        made.wait_until_able_to_fail_over()
        client, store = connect_service(redis_url=made.url, lookup_timeout_s=0.1)
        with Load(client, calls_per_s=10, writes_per_s=30) as load:
            wait_for_more(load.acknowledged, 3)
            made.sentinels[0].run("SENTINEL FAILOVER", "legato")
            wait_for(lambda: made.sentinels[0].run("SENTINEL MASTER", "legato")["port"] == made.replica.port)
            wait_for_more(load.acknowledged)
        assert (load.failures, load.lost(store)) == ([], [])


def test_writes_go_on_without_a_dead_replica(tmp_path):
    with sentinel_set(tmp_path, sentinels=1) as made:
        made.wait_until_able_to_fail_over()
        with open_store(Settings(redis_url=made.url, write_timeout_s=10)) as store:
            wait_for(lambda: answers(store.database, "a"))
            made.replica.kill()
            wait_for(lambda: answers(store.database, "b"))


def test_the_service_follows_a_cluster_to_a_promoted_replica(connect_service, tmp_path):
    with cluster(tmp_path, replicated=True) as made:
        # It knows of one node only, and that is the one to die.
        client, store = connect_service(redis_url=made.url.partition(",")[0], lookup_timeout_s=0.2)
        with Load(client, calls_per_s=40, writes_per_s=10) as load:
            wait_for_more(load.acknowledged, 3)
            # The cluster lists a replica once it has heard that it holds data.
            wait_for(lambda: all(answers(store.database, space) for space in "abc"))
            made.introduce(made.replicas)
            wait_for(lambda: all(len(slots) == 4 for slots in made.primaries[0].run("CLUSTER", "SLOTS")))
            # What a replica lacks would die with its primary, so it is not acknowledged.
            made.replicas[0].freeze()
            wait_for(lambda: not answers(store.database, "b"))
            made.replicas[0].thaw()
            wait_for(lambda: answers(store.database, "b"))
            made.replicas[1].kill()
            made.primaries[0].kill()
            wait_for_more(load.fallbacks)
            made.replicas[0].run("CLUSTER", "FAILOVER", "TAKEOVER")
            wait_for(lambda: all(answers(store.database, space) for space in "abc"))
            wait_for_more(load.acknowledged)
        assert (load.failures, load.lost(store)) == ([], [])


def answers(database, space):
    """b, c and a fall in the three thirds of the slots."""
    try:
        return database.write(space, {"n": Put(b"1")}, {})
    except UnavailableError:
        return False


def test_the_primary_stays_in_use_while_no_sentinel_answers(tmp_path):
    with sentinel_set(tmp_path, sentinels=1) as made, open_store(Settings(**PATIENT, redis_url=made.url)) as store:
        assert answers(store.database, "a")
        made.sentinels[0].kill()
        # A listing insists on a fresh layout.
        with pytest.raises(UnavailableError, match="Sentinel did not answer"):
            list(store.database.scan("n"))
        assert answers(store.database, "a")
        with open_store(Settings(**PATIENT, redis_url=made.url)) as late:
            assert not answers(late.database, "a")
            assert made.sentinels[0].start()
            wait_for(lambda: answers(late.database, "a"))


def test_a_slot_moves_under_calls_and_a_listing_says_so(tmp_path):
    with cluster(tmp_path) as made, open_store(Settings(**PATIENT, redis_url=made.url)) as store:
        database, slot, source = store.database, key_slot(b"a"), made.owner("a")
        target = next(server for server in made.primaries if server is not source)
        for space in "abc":
            database.write(space, {"n": Put(space.encode())}, {})
        assert [server.run("DBSIZE") for server in made.primaries] == [1, 1, 1]
        listing = database.scan("n")
        next(listing)

        target.run("CLUSTER", "SETSLOT", slot, "IMPORTING", source.run("CLUSTER", "MYID"))
        source.run("CLUSTER", "SETSLOT", slot, "MIGRATING", target.run("CLUSTER", "MYID"))
        source.run("MIGRATE", "127.0.0.1", target.port, "legato:{a}:n", 0, 10_000)
        assert database.read("a", ["n"], quick=True) == [b"a"]
        # Redis puts off a command on several keys unless all of them are on one side.
        with pytest.raises(UnavailableError, match="moving"):
            database.read("a", ["n", "absent"], quick=True)
        with ThreadPoolExecutor(1) as threads:
            write = threads.submit(database.write, "a", {"n": Put(b"new")}, {"n": b"a"})
            for server in (target, *made.primaries):
                server.run("CLUSTER", "SETSLOT", slot, "NODE", target.run("CLUSTER", "MYID"))
            assert write.result()

        assert database.read("a", ["n"]) == [b"new"]
        with pytest.raises(UnavailableError, match="moved keys"):
            list(listing)
        assert sorted(database.scan("n")) == [b"b", b"c", b"new"]
