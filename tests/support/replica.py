"""`legato serve` as real processes on loopback, seen as an operator sees them: by probes, scrapes, logs and /proc."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from tests.support.redis_server import free_port, wait_for

CALLS = "rpc_server_call_duration_seconds_count"


def eventually(condition, timeout_s=60):
    """For conditions that are dear to check."""
    return wait_for(lambda: condition() or time.sleep(0.1), timeout_s)


def direct_channel(port):
    """With a connection of its own, and so perhaps a worker of its own."""
    options = {"grpc.use_local_subchannel_pool": 1, "grpc.enable_http_proxy": 0, "grpc.max_reconnect_backoff_ms": 100}
    return grpc.insecure_channel(f"127.0.0.1:{port}", list(options.items()))


def health(port, service="", timeout_s=10):
    """The status that it reports, or that of the failed call."""
    with direct_channel(port) as channel:
        try:
            reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service), timeout_s)
        except grpc.RpcError as error:
            return error.code().name
    return health_pb2.HealthCheckResponse.ServingStatus.Name(reply.status)


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def memory_mb(pid, field="VmRSS"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


class Replica:
    """Keywords in lower case are Settings' fields, and those in capitals are variables."""

    def __init__(self, prefix=(), python=sys.executable, **settings):
        self._folder, self._prefix, self.python = tempfile.TemporaryDirectory(), prefix, python
        self._log = Path(self._folder.name, "log")
        self.port, self.probe_port, self._metrics_port = settings.get("port") or free_port(), free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        settings = {
            "port": self.port,
            "probe_port": self.probe_port,
            "sqlite_path": Path(self._folder.name, "store.sqlite3"),
            "OTEL_METRICS_EXPORTER": "prometheus",
            "OTEL_EXPORTER_PROMETHEUS_PORT": self._metrics_port,
            **settings,
        }
        self._environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("LEGATO", "OTEL"))
        }
        for name, value in settings.items():
            self._environment[name if name.isupper() else f"LEGATO_{name.upper()}"] = str(value)
        self.start()

    def start(self):
        with self._log.open("a") as log:
            command = [*self._prefix, self.python, "-m", "legato_cli", "serve"]
            self.process = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)

    def ready(self):
        eventually(lambda: self.process.poll() is not None or health(self.probe_port) == "SERVING", 200)
        assert self.process.poll() is None, self.log()
        return self

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def log(self):
        return self._log.read_text()

    def workers(self):
        pid = self.process.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def scrape(self):
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{self._metrics_port}/metrics", timeout=30) as reply:
            return reply.read().decode()

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        # Parsing is slow, and would starve the callers in this process.
        lines = "\n".join(line for line in self.scrape().splitlines() if line.startswith(name))
        samples = (sample for family in text_string_to_metric_families(lines) for sample in family.samples)
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()
