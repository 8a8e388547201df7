"""Full load on Redis, with a mix of calls and ever-new users, reporting the server's memory over time.

python -m benchmarks.soak

The cache of profiles fills first, so memory is judged over the second half of the run.
"""

import argparse
import itertools
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from statistics import linear_regression

import grpc

from legato import values
from legato.transport import wire
from legato.v1.qoe_service_pb2 import PredictRequest
from tests.support.redis_server import RedisServer
from tests.support.replica import CALLS, Replica, direct_channel, memory_mb
from tests.support.service_inputs import DELIVERY
from tests.support.traffic import Traffic

WORKER_LIMIT_MB = 300
# Over the second half. A leak of 10 bytes a call comes to more than this in five minutes.
GROWTH_LIMIT_MB = 5
_PREDICT = wire.encode(values.PredictRequest(delivery=DELIVERY), PredictRequest).SerializeToString()


def strangers(port: int, name: str, stopping: threading.Event, failures: list[str]) -> None:
    """Predictions for users who are never erased, which keep the cache full and turning over."""
    with direct_channel(port) as channel:
        predict = channel.unary_unary("/legato.v1.QoeService/Predict")
        for index in itertools.takewhile(lambda _: not stopping.is_set(), itertools.count()):
            try:
                predict(_PREDICT + PredictRequest(user_id=f"{name}-{index}").SerializeToString(), timeout=30)
            except grpc.RpcError as error:
                failures.append(error.code().name)


def watch(replica: Replica, seconds: float) -> list[tuple[float, list[float]]]:
    """The time, and the memory of the supervisor and each worker."""
    pids, samples, started = [replica.process.pid, *replica.workers()], [], time.monotonic()
    print(f"{'seconds':>8} {'calls':>10}  MB: supervisor, workers")
    for step in range(1, 21):
        time.sleep(max(0.0, started + seconds * step / 20 - time.monotonic()))
        elapsed_s, sizes_mb = time.monotonic() - started, [memory_mb(pid) for pid in pids]
        samples.append((elapsed_s, sizes_mb))
        print(f"{elapsed_s:8.0f} {replica.metric(CALLS):10,.0f}", *(f"{mb:7.1f}" for mb in sizes_mb), flush=True)
    return samples


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    stopping, failures = threading.Event(), list[str]()
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder)) as redis,
        Replica(redis_url=redis.url, workers=args.workers) as replica,
        Traffic(replica.ready().address, threads=4) as traffic,
    ):
        callers = [threading.Thread(target=strangers, args=[replica.port, n, stopping, failures]) for n in "abcdefgh"]
        for caller in callers:
            caller.start()
        try:
            samples = watch(replica, args.seconds)
        finally:
            stopping.set()
            for caller in callers:
                caller.join()
    times_s, totals_mb = zip(*((at_s, sum(sizes_mb)) for at_s, sizes_mb in samples[9:]), strict=True)
    growth_mb = linear_regression(times_s, totals_mb).slope * (times_s[-1] - times_s[0])
    largest_mb, failed = max(max(sizes_mb) for _, sizes_mb in samples), traffic.failures + Counter(failures)
    print(f"Growth over the second half: {growth_mb:+.1f} MB (limit {GROWTH_LIMIT_MB})")
    print(f"Largest process: {largest_mb:.0f} MB (limit {WORKER_LIMIT_MB})")
    print(f"Failed calls: {failed.total()} {dict(failed) or ''}")
    return int(growth_mb > GROWTH_LIMIT_MB or largest_mb > WORKER_LIMIT_MB or bool(failed))


if __name__ == "__main__":
    sys.exit(main())
