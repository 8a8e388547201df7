"""Restarts three replicas in turn, then kills a worker of each, all under load.

python -m benchmarks.rollout

No call may fail at the client. Streams through the proxy must come whole, and each must be recorded.
"""

import argparse
import os
import signal
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import NamedTuple

from legato_service.settings import Settings
from legato_service.store import open_store
from tests.support.proxy_traffic import ProxyTraffic
from tests.support.redis_server import RedisServer
from tests.support.replica import CALLS, Replica, eventually
from tests.support.traffic import Traffic


class Result(NamedTuple):
    succeeded: int
    failures: Counter[str]
    exit_statuses: list[int]
    # By each replica since its last start.
    served: list[int]
    proxied: ProxyTraffic | None


def roll(
    redis_url: str,
    *,
    rounds: int,
    kills: int,
    threads: int,
    calls_between: int,
    pause_s: float = 0,
    streams: int = 0,
    **settings: object,
) -> Result:
    with ExitStack() as stack:
        replicas = [stack.enter_context(Replica(redis_url=redis_url, **settings)) for _ in range(3)]
        target = "ipv4:" + ",".join(replica.ready().address for replica in replicas)
        statuses, proxied = [], ProxyTraffic(target, streams) if streams else None
        with proxied or nullcontext(), Traffic(target, threads, pause_s) as traffic:

            def settle(replica: Replica) -> None:
                enough = replica.metric(CALLS) + calls_between
                eventually(lambda: replica.metric(CALLS) >= enough, 120)
                print(f"{replica.address} has traffic; {traffic.succeeded:,} calls so far", file=sys.stderr)

            settle(replicas[0])
            for replica in replicas * rounds:
                statuses.append(replica.stop())
                replica.start()
                settle(replica.ready())
            for replica in replicas[:kills]:
                _kill_a_worker(replica)
                settle(replica)
        served = [int(each.metric(CALLS)) for each in replicas]
        return Result(traffic.succeeded, traffic.failures, statuses, served, proxied)


def _kill_a_worker(replica: Replica) -> None:
    """Returns when it has been replaced."""
    workers = replica.workers()
    os.kill(workers[0], signal.SIGKILL)
    eventually(lambda: replica.metric("legato_worker_restarts_total"))
    eventually(lambda: replica.metric("legato_workers") == len(workers), 120)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=2, help="in each replica")
    parser.add_argument("--threads", type=int, default=16, help="callers")
    parser.add_argument("--streams", type=int, default=16, help="open through the proxy at once")
    parser.add_argument("--connection-age-s", type=float, default=60)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        settings = {"workers": args.workers, "max_connection_age_s": args.connection_age_s, "holdout_share": 0.5}
        result = roll(
            redis.url,
            rounds=args.rounds,
            kills=3,
            threads=args.threads,
            calls_between=500,
            streams=args.streams,
            **settings,
        )
        with open_store(Settings(redis_url=redis.url)) as store:
            proxied, lost = result.proxied, len(result.proxied.lost(store))
    print(f"{len(result.exit_statuses)} restarts, with exit statuses {set(result.exit_statuses)}")
    print("3 workers killed")
    print(f"{result.succeeded:,} calls succeeded, and {result.failures.total()} failed {dict(result.failures) or ''}")
    print(f"Calls served by each replica since its last start: {result.served}")
    print(
        f"Through the proxy: {len(proxied.answer_ids):,} streams, {len(proxied.failures)} failed, {lost} not recorded"
    )
    return int(bool(result.failures or proxied.failures or lost) or any(result.exit_statuses))


if __name__ == "__main__":
    sys.exit(main())
