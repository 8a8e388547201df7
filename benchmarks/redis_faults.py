"""Kills, freezes, restarts and fails over Redis under a loaded `legato serve` with the Deployment's settings.

    .venv/bin/python -m benchmarks.redis_faults [--only sentinel]

No Predict or RecommendPacing may fail, their p99 must stay under 100 ms, and the service must recover by itself.
No acknowledged write may be lost. Streams through the proxy must come whole, and each must be recorded in the end.
Takes about three minutes. Needs kubectl and redis-server.
"""

import argparse
import gc
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from redis import RedisError

from legato_service.settings import Settings
from legato_service.store import open_store
from tests.deploy.manifests import EXTERNAL
from tests.deploy.pod import HOST, LEGATO, PASSWORD, manifests_redis, pod_of
from tests.support.proxy_traffic import ProxyTraffic
from tests.support.redis_load import Load
from tests.support.redis_server import wait_for
from tests.support.redis_topologies import cluster, sentinel_set

TARGET_P99_S = 0.1
LEAD_IN_S, OUTAGE_S, LEAD_OUT_S = 1.0, 4.0, 2.0
# How long Sentinels and cluster nodes wait before they call a primary dead.
DETECTION_MS = 2000


def killed_and_restarted(server):
    server.kill()
    time.sleep(OUTAGE_S)
    assert server.start()


def frozen_and_thawed(server):
    server.freeze()
    time.sleep(OUTAGE_S)
    server.thaw()


def promoted(replica, fault):
    """Does the fault, and returns when the replica has taken over."""

    def leads():
        time.sleep(0.05)
        # A promotion hangs up on all clients.
        with suppress(RedisError):
            return replica.run("ROLE")[0] == b"master"

    fault()
    wait_for(leads, 60)


@contextmanager
def sentinels(folder):
    with sentinel_set(folder, password=PASSWORD, down_after_ms=DETECTION_MS) as made:
        made.wait_until_able_to_fail_over()
        yield made


def shards(folder):
    password = ("--requirepass", PASSWORD, "--masterauth", PASSWORD)
    return cluster(folder, *password, replicated=True, node_timeout_ms=DETECTION_MS)


def shard_fails(how):
    def fault(made):
        # Not the shard that the service polls, whose loss it would notice at no call's expense.
        polled = (made.owner("changed-users"), made.owner("control"))
        victim = next(server for server in made.primaries if server not in polled)
        promoted(made.replicas[made.primaries.index(victim)], getattr(victim, how))

    return fault


SCENARIOS = {
    "standalone, no fault": (manifests_redis, lambda _: time.sleep(OUTAGE_S)),
    "standalone, kill -9 and restart": (manifests_redis, killed_and_restarted),
    "standalone, frozen and thawed": (manifests_redis, frozen_and_thawed),
    "sentinel, primary killed": (sentinels, lambda made: promoted(made.replica, made.primary.kill)),
    "sentinel, primary frozen": (sentinels, lambda made: promoted(made.replica, made.primary.freeze)),
    "sentinel, planned failover": (
        sentinels,
        lambda made: promoted(made.replica, lambda: made.sentinels[0].run("SENTINEL FAILOVER", "legato")),
    ),
    "sentinel, replica frozen": (sentinels, lambda made: frozen_and_thawed(made.replica)),
    "cluster, a primary killed": (shards, shard_fails("kill")),
    "cluster, a primary frozen": (shards, shard_fails("freeze")),
}


@contextmanager
def loaded(folder, url, args, streams=0):
    pod = pod_of(EXTERNAL, folder, url, patient=False)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with pod.running(LEGATO, HOST, **quiet) as process, pod.client() as client:
        client.get_model()
        token_file = Path(pod.variables["LEGATO_TOKENS_DIR"], "backend")
        # A full collection of all that this process has imported takes 100 ms, which would be timed as the service's.
        gc.freeze()
        with (
            ProxyTraffic(pod.address("grpc"), streams, "--token-file", token_file) as proxied,
            Load(client, calls_per_s=args.calls_per_s, writes_per_s=args.writes_per_s) as load,
        ):
            time.sleep(LEAD_IN_S)
            yield process, load, proxied


def lost(traffic, url):
    with open_store(Settings(redis_url=url, redis_password=PASSWORD, write_timeout_s=3)) as store:
        return len(traffic.lost(store))


def try_fault(name, folder, args):
    start_redis, fault = SCENARIOS[name]
    with start_redis(folder) as redis:
        with loaded(folder, redis.url, args, args.streams) as (_, load, proxied):
            fault(redis)
            back = time.monotonic()

            def last_trouble():
                return max([back, *load.fallbacks[-1:], *load.refused[-1:]])

            wait_for(lambda: time.monotonic() - last_trouble() > LEAD_OUT_S, 30)
        missing, spoilt = lost(load, redis.url), len(proxied.failures) + lost(proxied, redis.url)
    p99_s = statistics.quantiles(load.durations_s, n=100)[-1]
    print(
        f"| {name} | {len(load.failures)} of {len(load.durations_s) + len(load.failures)} | {len(load.fallbacks)} "
        f"| {p99_s * 1000:.0f} | {max(load.durations_s) * 1000:.0f} | {last_trouble() - back:.1f} "
        f"| {missing} of {len(load.acknowledged)} | {spoilt} of {len(proxied.answer_ids)} |",
        flush=True,
    )
    return not load.failures and p99_s < TARGET_P99_S and missing == spoilt == 0


def kill_the_service(folder, args):
    with manifests_redis(folder) as redis:
        with loaded(folder, redis.url, args) as (process, load, _):
            time.sleep(OUTAGE_S)
            os.killpg(process.pid, signal.SIGKILL)
        missing = lost(load, redis.url)
    print(f"| service, kill -9 | | | | | | {missing} of {len(load.acknowledged)} | |")
    return missing == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="run the faults with this in their names")
    parser.add_argument("--calls-per-s", type=float, default=200)
    parser.add_argument("--writes-per-s", type=float, default=40)
    parser.add_argument("--streams", type=int, default=4, help="open through the proxy at once")
    args = parser.parse_args()
    print(
        "| Fault | Calls failed | On defaults | p99, ms | Slowest, ms | Recovery, s | Writes lost | Streams lost |",
        "|---" * 8 + "|",
        sep="\n",
    )
    missed = []
    for name in (name for name in (*SCENARIOS, "service, kill -9") if args.only in name):
        with tempfile.TemporaryDirectory() as folder:
            if not (try_fault(name, Path(folder), args) if name in SCENARIOS else kill_the_service(Path(folder), args)):
                missed.append(name)
    sys.exit(f"Missed a target: {'; '.join(missed)}" if missed else None)


if __name__ == "__main__":
    main()
