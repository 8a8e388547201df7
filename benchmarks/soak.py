"""Full load on Redis, with a mix of calls and ever-new users, reporting the server's and proxy's memory.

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
from legato.v1.qoe_service_pb2 import PredictRequest, RecordAnswerRequest, RecordAnswersRequest
from legato_service.settings import Settings
from legato_service.store import open_store
from tests.support.proxy_traffic import ProxyTraffic
from tests.support.redis_server import RedisServer
from tests.support.replica import CALLS, Replica, direct_channel, memory_mb
from tests.support.service_inputs import DELIVERY, stream
from tests.support.traffic import Traffic

WORKER_LIMIT_MB = 300
# Over the second half. A leak of 10 bytes a call comes to more than this in five minutes.
GROWTH_LIMIT_MB = 5
_PREDICT = wire.encode(values.PredictRequest(delivery=DELIVERY), PredictRequest).SerializeToString()
_RECORD = wire.encode(values.RecordAnswerRequest(answer_id="a", backend="b", arrived=stream()), RecordAnswerRequest)


def strangers(port: int, name: str, stopping: threading.Event, failures: list[str]) -> None:
    """Users who are never erased: their predictions keep the cache turning over, and their records grow the holdout."""
    with direct_channel(port) as channel:
        predict = channel.unary_unary("/legato.v1.QoeService/Predict")
        record = channel.unary_unary("/legato.v1.QoeService/RecordAnswers")
        for index in itertools.takewhile(lambda _: not stopping.is_set(), itertools.count()):
            try:
                predict(_PREDICT + PredictRequest(user_id=f"{name}-{index}").SerializeToString(), timeout=30)
                if index % 200 == 0:
                    batch = RecordAnswersRequest(records=[_RECORD] * 8)
                    for number, each in enumerate(batch.records):
                        each.user_id = f"{name}-{index + number}"
                    record(batch.SerializeToString(), timeout=30)
            except grpc.RpcError as error:
                failures.append(error.code().name)


def watch(replica: Replica, proxy_pid: int, seconds: float) -> list[tuple[float, list[float]]]:
    """The time, and the memory of the proxy, the supervisor and each worker."""
    pids, samples, started = [proxy_pid, replica.process.pid, *replica.workers()], [], time.monotonic()
    print(f"{'seconds':>8} {'calls':>10}  MB: proxy, supervisor, workers")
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
        Replica(redis_url=redis.url, workers=args.workers, holdout_share=0.5) as replica,
    ):
        callers = [threading.Thread(target=strangers, args=[replica.port, n, stopping, failures]) for n in "abcdefgh"]
        with (
            ProxyTraffic(replica.ready().address, threads=8) as proxied,
            Traffic(replica.address, threads=4) as traffic,
        ):
            for caller in callers:
                caller.start()
            try:
                samples = watch(replica, proxied.process.pid, args.seconds)
            finally:
                stopping.set()
                for caller in callers:
                    caller.join()
        with open_store(Settings(redis_url=redis.url)) as store:
            lost = len(proxied.lost(store))
    times_s, totals_mb = zip(*((at_s, sum(sizes_mb)) for at_s, sizes_mb in samples[9:]), strict=True)
    growth_mb = linear_regression(times_s, totals_mb).slope * (times_s[-1] - times_s[0])
    largest_mb, failed = max(max(sizes_mb) for _, sizes_mb in samples), traffic.failures + Counter(failures)
    print(f"Growth over the second half: {growth_mb:+.1f} MB (limit {GROWTH_LIMIT_MB})")
    print(f"Largest process: {largest_mb:.0f} MB (limit {WORKER_LIMIT_MB})")
    print(f"Failed calls: {failed.total()} {dict(failed) or ''}")
    print(
        f"Through the proxy: {len(proxied.answer_ids):,} streams, {len(proxied.failures)} failed, {lost} not recorded"
    )
    return int(growth_mb > GROWTH_LIMIT_MB or largest_mb > WORKER_LIMIT_MB or bool(failed or proxied.failures or lost))


if __name__ == "__main__":
    sys.exit(main())
