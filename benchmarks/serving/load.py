"""Loads a gRPC server on one core with h2load from the other, and reads the server's cost from /proc."""

import os
import re
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import quantiles
from typing import NamedTuple

import grpc

from tests.support.redis_server import free_port

SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]
_CONNECTIONS, _STREAMS = 2, 8


class Server(NamedTuple):
    pid: int
    port: int

    def call(self, method: str, requests: Sequence[bytes]) -> list[bytes]:
        with grpc.insecure_channel(f"127.0.0.1:{self.port}") as channel:
            return [channel.unary_unary(method)(request, timeout=60) for request in requests]

    def processes(self) -> list[int]:
        children = Path(f"/proc/{self.pid}/task").glob("*/children")
        return [self.pid, *(int(pid) for path in children for pid in path.read_text().split())]

    def cpu_s(self) -> float:
        stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in self.processes())
        return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")

    def largest_rss_mb(self) -> float:
        pages = (int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in self.processes())
        return max(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6


class Workload(NamedTuple):
    server: Server
    method: str
    requests: Sequence[bytes]
    # Already checked to be right.
    replies: Sequence[bytes]


@contextmanager
def serving(*command: object, cores: Sequence[int] = (SERVER_CORE,), **variables: str) -> Iterator[Server]:
    """Runs the command with a free port as its last argument."""
    port = free_port()
    pinned = ["taskset", "-c", ",".join(map(str, cores)), *map(str, command), str(port)]
    with subprocess.Popen(pinned, env=os.environ | variables, stdout=subprocess.DEVNULL) as process:
        try:
            quick = [("grpc.max_reconnect_backoff_ms", 200)]
            with grpc.insecure_channel(f"127.0.0.1:{port}", quick) as channel:
                grpc.channel_ready_future(channel).result(180)
            yield Server(process.pid, port)
        finally:
            process.terminate()


def saturate(
    work: Workload, calls: int, connections: int = _CONNECTIONS, streams: int = _STREAMS
) -> tuple[float, float]:
    """Requests a second and the server's CPU seconds per request. Each connection repeats one of the requests."""
    each = max(calls // len(work.requests), streams)
    cpu_s, started = work.server.cpu_s(), time.perf_counter()
    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(lambda index: _h2load(work, index, each, streams), range(len(work.requests))))
    total = each * len(work.requests)
    return total / (time.perf_counter() - started), (work.server.cpu_s() - cpu_s) / total


def latency_us(work: Workload, calls: int) -> tuple[float, float]:
    """p50 and p99 with one request in flight. The first on each connection pays for opening it, and is left out."""
    each = max(calls // len(work.requests), 4)
    cuts = quantiles((us for index in range(len(work.requests)) for us in _h2load(work, index, each, 1)[1:]), n=100)
    return cuts[49], cuts[98]


def _h2load(work: Workload, index: int, calls: int, streams: int) -> list[int]:
    request = work.requests[index]
    with tempfile.TemporaryDirectory() as folder:
        body, log = Path(folder, "body"), Path(folder, "log")
        body.write_bytes(struct.pack(">BI", 0, len(request)) + request)
        headers = ["-H", "content-type: application/grpc", "-H", "te: trailers"]
        counts = ["-n", str(calls), "-m", str(streams), *(["--log-file", str(log)] if streams == 1 else [])]
        url = f"http://127.0.0.1:{work.server.port}{work.method}"
        report = subprocess.check_output(["h2load", *headers, *counts, "-d", str(body), url], text=True)
        # h2load cannot see a gRPC status, but a failed call has no body.
        received, expected = int(re.findall(r"\((\d+)\) data", report)[0]), calls * (5 + len(work.replies[index]))
        if received != expected:
            raise RuntimeError(f"{work.method}: {received} bytes of replies, not {expected}; some calls failed")
        return [int(line.split()[2]) for line in log.read_text().splitlines()] if streams == 1 else []
