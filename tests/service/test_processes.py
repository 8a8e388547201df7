"""The supervisor and its workers, as real processes. The `service` fixture has filled the kernels' cache."""

import os
import signal
import socket
from contextlib import suppress
from pathlib import Path

import grpc
import psutil
import pytest
from google.protobuf.wrappers_pb2 import BytesValue

from benchmarks.rollout import roll
from legato.errors import UnavailableError
from legato.values.ranges import MAX_MESSAGE_BYTES
from legato_service.processes import pool
from legato_service.settings import Settings
from legato_service.telemetry.tally import MetricTotals
from tests.support.redis_server import wait_for
from tests.support.replica import CALLS, Replica, direct_channel, eventually, health, is_running
from tests.support.traffic import Traffic

pytestmark = [
    pytest.mark.usefixtures("service"),
    pytest.mark.skipif(not Path("/proc/self").exists(), reason="finds workers through /proc"),
]
PATIENT = {"lookup_timeout_s": 10, "write_timeout_s": 10, "max_wait_s": 600}


def get_model(port, request=b"", compression=None):
    with direct_channel(port) as channel:
        channel.unary_unary("/legato.v1.QoeService/GetModel")(request, timeout=30, compression=compression)


def cores_of(*pids):
    """Each set of cores that a thread of theirs may run on."""
    found = set()
    for thread in (thread for pid in pids for thread in Path(f"/proc/{pid}/task").iterdir()):
        with suppress(ProcessLookupError):
            found.add(tuple(sorted(os.sched_getaffinity(int(thread.name)))))
    return found


def test_two_workers_from_start_to_a_killed_supervisor(start_service):
    cores = sorted(os.sched_getaffinity(0))[:2]
    a_core_each = {(cores[0],), (cores[-1],)}
    with Replica(["taskset", "-c", ",".join(map(str, cores))], workers=2, **PATIENT) as replica:
        first, second = replica.ready().workers()
        assert cores_of(first, second) == a_core_each

        # Each connection goes to either worker, and one scrape counts the calls of both.
        for _ in range(40):
            get_model(replica.port)
        eventually(lambda: replica.metric(CALLS) == 40)

        with Replica(workers=2, port=replica.port) as rival:
            assert rival.process.wait(60) == 2
            assert f"cannot listen on {replica.address}: the port is in use" in rival.log()
        with pytest.raises(UnavailableError, match="the port is in use"):
            start_service(port=replica.port)

        with Traffic(replica.address, threads=4) as traffic:
            wait_for(lambda: traffic.succeeded > 20)
            os.kill(first, signal.SIGKILL)
            eventually(lambda: replica.metric("legato_worker_restarts_total") == 1)
            assert health(replica.probe_port) == "SERVING"
        assert not traffic.failures
        eventually(lambda: replica.metric("legato_workers") == 2)
        assert replica.metric(CALLS, rpc_method="legato.v1.QoeService/GetModel") == 40

        workers = replica.workers()
        assert second in workers
        assert cores_of(*workers) == a_core_each
        replica.process.kill()
        wait_for(lambda: not any(map(is_running, workers)))


def test_probes_need_neither_redis_nor_the_workers_and_follow_a_shutdown(redis_server):
    redis_server.kill()
    with socket.socket() as silent:
        # A collector that takes connections and never answers must not hold up the exit.
        silent.bind(("127.0.0.1", 0))
        silent.listen()
        variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_TIMEOUT": 600,
            "OTEL_METRICS_EXPORTER": "otlp",
        }
        with Replica(redis_url=redis_server.url, drain_s=0, grace_s=60, **variables) as replica:
            [worker] = replica.ready().workers()
            get_model(replica.port)
            os.kill(worker, signal.SIGSTOP)
            try:
                assert health(replica.probe_port) == health(replica.probe_port, "liveness") == "SERVING"
                replica.process.terminate()
                eventually(lambda: health(replica.probe_port) == "NOT_SERVING")
                assert health(replica.probe_port, "liveness") == "SERVING"
            finally:
                os.kill(worker, signal.SIGCONT)
            assert replica.process.wait(50) == 0
            assert not is_running(worker)


def test_a_worker_decompresses_requests_and_limits_their_size():
    """A worker's gRPC filters are fused, unlike those of a server in this process."""
    with Replica(**PATIENT) as replica:
        get_model(replica.ready().port, BytesValue(value=bytes(10_000)).SerializeToString(), grpc.Compression.Gzip)
        # gRPC checks the size after each KiB that it decompresses, except the last.
        for compression, excess in ((None, 1), (grpc.Compression.Gzip, 2048)):
            with pytest.raises(grpc.RpcError, match=r"(?s)RESOURCE_EXHAUSTED.*larger than max"):
                get_model(replica.port, bytes(MAX_MESSAGE_BYTES + excess), compression)


def test_a_hung_worker_is_killed(tmp_path, monkeypatch, caplog):
    others = set(psutil.Process().children())
    workers = pool.Pool(Settings(port=0, redis_url=None, sqlite_path=tmp_path / "store"), MetricTotals())
    try:
        wait_for(lambda: workers.poll() or workers.reports, 200)
        [worker] = set(psutil.Process().children()) - others
        worker.suspend()
        monkeypatch.setattr(pool, "HUNG_AFTER_S", 0.2)
        wait_for(lambda: workers.poll() or not workers.reports)
        assert not worker.is_running()
        assert "has hung" in caplog.text
    finally:
        workers.stop(signal.SIGKILL, 10)


def test_a_worker_that_cannot_start_says_why_and_ends_the_service(tmp_path):
    with Replica(model=tmp_path / "absent") as replica:
        assert replica.process.wait(100) == 2
        assert replica.log().splitlines()[-1].startswith(f"legato: {tmp_path / 'absent'}")


def test_no_call_fails_in_a_rolling_restart(redis_url):
    result = roll(redis_url, rounds=1, kills=0, threads=3, calls_between=20, pause_s=0.02, drain_s=0.2, **PATIENT)
    assert (result.failures, result.exit_statuses) == ({}, [0, 0, 0])
    assert min(result.served) >= 20


def test_a_missing_openmp_library_is_named(tmp_path):
    (tmp_path / "lightgbm.py").write_text("raise OSError('Library not loaded: @rpath/libomp.dylib')")
    with Replica(PYTHONPATH=tmp_path) as replica:
        assert replica.process.wait(100) == 2
        assert replica.log().splitlines()[-1].startswith("legato: LightGBM needs the OpenMP library")
