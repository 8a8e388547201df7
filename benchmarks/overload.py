"""Offers one worker on one core more calls than it can answer, from h2load on another core.

    python -m benchmarks.overload

h2load sends on a fixed schedule and never backs off. Exits with 1 if a target is missed.
"""

import argparse
import os
import re
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import grpc

from legato import values
from legato.transport import wire
from legato.v1 import qoe_service_pb2 as pb
from tests.support.replica import Replica, direct_channel, health
from tests.support.service_inputs import DELIVERY, STALLING

REQUESTS = {
    "RecommendPacing": wire.encode(values.RecommendPacingRequest(latency=STALLING), pb.RecommendPacingRequest),
    "Predict": wire.encode(values.PredictRequest(delivery=DELIVERY), pb.PredictRequest),
}
# The share of capacity that must be served at each multiple of it.
TARGETS = {2: 0.7, 4: 0.5}
RECOVERY_S = 2.0
# Kubernetes' default.
PROBE_TIMEOUT_S = 1.0
CONNECTIONS = 4


class Load:
    def __init__(self, replica: Replica, channel: grpc.Channel, method: str, seconds: int) -> None:
        self._replica, self._seconds = replica, seconds
        self._path, self._request = f"/legato.v1.QoeService/{method}", REQUESTS[method].SerializeToString()
        self._call = channel.unary_unary(self._path)
        self._reply_bytes = 5 + len(self._call(self._request))
        self.probes: Counter[str] = Counter()

    def capacity_per_s(self) -> float:
        return self._h2load(2, "-m", 4)[1]

    def offer(self, per_s: float) -> tuple[float, float, list[float]]:
        """Calls a second that ended and that were served, and the seconds that sampled calls took if served."""
        took_s = []
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self._h2load, self._seconds, "-m", 10_000, "--rps", per_s / CONNECTIONS)
            while not running.done():
                self.probes[health(self._replica.probe_port, "", PROBE_TIMEOUT_S)] += 1
                took_s += filter(None, (self._timed_call() for _ in range(2)))
                time.sleep(0.05)
        return *running.result(), took_s

    def recovery_s(self) -> float:
        """Until twenty calls in a row are each served within 50 ms."""
        started, streak = time.perf_counter(), 0
        while streak < 20 and time.perf_counter() - started < 30:
            streak = streak + 1 if (self._timed_call() or 1) < 0.05 else 0
        return time.perf_counter() - started

    def _timed_call(self) -> float | None:
        started = time.perf_counter()
        try:
            self._call(self._request, timeout=5)
        except grpc.RpcError:
            return None
        return time.perf_counter() - started

    def _h2load(self, seconds: int, *options: object) -> tuple[float, float]:
        with tempfile.NamedTemporaryFile() as body:
            body.write(struct.pack(">BI", 0, len(self._request)) + self._request)
            body.flush()
            headers = ("-H", "content-type: application/grpc", "-H", "te: trailers", "-H", "grpc-timeout: 5S")
            url = f"http://{self._replica.address}{self._path}"
            command = ("h2load", *headers, "-c", CONNECTIONS, "-D", seconds, *options, "-d", body.name, url)
            report = subprocess.check_output(list(map(str, command)), text=True)
        # h2load cannot see a gRPC status, but only a call that is served has a body.
        [ended], [received] = re.findall(r"(\d+) done", report), re.findall(r"\((\d+)\) data", report)
        return int(ended) / seconds, int(received) / self._reply_bytes / seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--methods", nargs="+", choices=REQUESTS, default=list(REQUESTS))
    parser.add_argument("--seconds", type=int, default=8, help="at each load")
    args = parser.parse_args()
    server_core, load_core = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, {load_core})
    print("| Call | Capacity/s | Offered | Served | Target | Median wait | Recovery | Target |\n|---|" + "--:|" * 7)
    met = True
    with Replica(["taskset", "-c", str(server_core)]) as replica, direct_channel(replica.ready().port) as channel:
        for method in args.methods:
            load = Load(replica, channel, method, args.seconds)
            for multiple, target in TARGETS.items():
                capacity = load.capacity_per_s()
                offered, served, took_s = load.offer(multiple * capacity)
                recovery_s = load.recovery_s()
                print(
                    f"| `{method}` | {capacity:,.0f} | {offered / capacity:.1f} times | {served / capacity:.0%} "
                    f"| ≥ {target:.0%} | {median(took_s or [float('nan')]):.2f} s | {recovery_s:.2f} s "
                    f"| ≤ {RECOVERY_S:g} s |",
                    flush=True,
                )
                # A run that did not reach its load proves nothing.
                met &= offered >= 0.9 * multiple * capacity and served >= target * capacity and recovery_s <= RECOVERY_S
            if set(load.probes) != {"SERVING"}:
                met = False
                print(f"Probes failed: {dict(load.probes)}")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
