"""Offers one worker more plans than it can make, on a fixed schedule, while probing its health.

python -m benchmarks.overload
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

from legato import values
from legato.transport import wire
from legato.v1.qoe_service_pb2 import RecommendPacingRequest
from tests.support.replica import Replica, direct_channel, health
from tests.support.service_inputs import STALLING

REQUEST = wire.encode(values.RecommendPacingRequest(latency=STALLING), RecommendPacingRequest).SerializeToString()
METHOD = "/legato.v1.QoeService/RecommendPacing"
# Kubernetes' default.
PROBE_TIMEOUT_S = 1.0


def capacity_per_s(channel: grpc.Channel, calls: int = 1000) -> float:
    call, started = channel.unary_unary(METHOD), time.perf_counter()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, [REQUEST] * calls))
    return calls / (time.perf_counter() - started)


def offer(channel: grpc.Channel, per_s: float, seconds: float) -> tuple[dict[str, list[float]], float]:
    """Each call's seconds by its status, and the rate that was really offered."""
    call, took_s, count = channel.unary_unary(METHOD), defaultdict(list), int(per_s * seconds)
    started = time.perf_counter()
    for index in range(count):
        if (early_s := started + index / per_s - time.perf_counter()) > 0:
            time.sleep(early_s)
        sent = time.perf_counter()
        call.future(REQUEST, timeout=10).add_done_callback(
            lambda done, sent=sent: took_s[done.code().name].append(time.perf_counter() - sent)
        )
    offered = count / (time.perf_counter() - started)
    while sum(map(len, list(took_s.values()))) < count:
        time.sleep(0.01)
    return took_s, offered


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--loads", type=float, nargs="+", default=[0.5, 2, 4, 0.5], help="as multiples of capacity")
    parser.add_argument("--seconds", type=float, default=10, help="at each load")
    args = parser.parse_args()
    probes: Counter[str] = Counter()
    with Replica() as replica, direct_channel(replica.ready().port) as channel, ThreadPoolExecutor(1) as pool:
        capacity = capacity_per_s(channel)
        print(f"Capacity: {capacity:,.0f} plans a second")
        for load in args.loads:
            running = pool.submit(offer, channel, load * capacity, args.seconds)
            while not running.done():
                probes.update(health(replica.probe_port, name, PROBE_TIMEOUT_S) for name in ("", "liveness"))
                time.sleep(0.2)
            took_s, offered = running.result()
            print(f"Offered {offered:,.0f} a second ({offered / capacity:.1f} times capacity)")
            for status, times_s in sorted(took_s.items()):
                p50_ms, p99_ms = np.percentile(times_s, [50, 99]) * 1000
                print(f"  {status:<19} {len(times_s):>7,} calls  p50 {p50_ms:4.0f} ms  p99 {p99_ms:4.0f} ms")
    print(f"Probes: {dict(probes)}")
    return int(set(probes) != {"SERVING"})


if __name__ == "__main__":
    sys.exit(main())
