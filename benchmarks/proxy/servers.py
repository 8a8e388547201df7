"""The processes under test, each on one core. The traffic, the service and Redis have the other."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
import yaml

from benchmarks.proxy.traffic import KEY, SHAPES
from tests.support.redis_server import free_port, wait_for

SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("LEGATO_", "OTEL_"))}
LEGATO = (sys.executable, "-m", "legato_cli")


class Server(NamedTuple):
    port: int
    process: psutil.Process

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def cpu_s(self):
        """From each process's CPU clock, which counts threads that have ended and is finer than a tick."""
        return sum(time.clock_gettime(~process.pid << 3 | 2) for process in self.family())

    def memory_mb(self):
        """The largest process's resident memory, and what each other one holds alone."""
        *others, largest = sorted((each.memory_full_info() for each in self.family()), key=lambda memory: memory.rss)
        return (largest.rss + sum(each.uss for each in others)) / 1e6


@contextmanager
def _running(command, port, core=SERVER_CORE, **variables):
    pinned = ["taskset", "--cpu-list", str(core), *map(str, command)]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(pinned, env=ENVIRONMENT | variables, stdout=log, stderr=log) as process,
    ):
        try:
            wait_for(lambda: process.poll() is not None or _listens(port), 200)
            assert process.poll() is None, log.seek(0) or log.read()
            yield Server(port, psutil.Process(process.pid))
        finally:
            process.terminate()


def _listens(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def service(redis_url, idle):
    """If `idle`, it runs only when the traffic, whose every delay is being timed, does not need their core."""
    port = free_port()
    command = [*["chrt", "--idle", 0] * idle, *LEGATO, "serve", "--port", port, "--redis-url", redis_url]
    return _running(command, port, LOAD_CORE, LEGATO_PIN_CORES="false")


def legato_proxy(upstream, service):
    port, target = free_port(), f"127.0.0.1:{service.port}"
    return _running([*LEGATO, "proxy", "--upstream", upstream, "--target", target, "--port", port], port)


def relay(upstream):
    port = free_port()
    return _running([sys.executable, Path(__file__).with_name("relay.py"), port, upstream], port)


def litellm(upstream, program, folder):
    """With no database or callbacks. It still checks a key and routes, which the others do not."""
    parameters = {"api_base": f"{upstream}/v1", "api_key": "none"}
    models = [{"model_name": name, "litellm_params": {"model": f"openai/{name}", **parameters}} for name in SHAPES]
    config, port = folder / "litellm.yaml", free_port()
    config.write_text(yaml.safe_dump({"model_list": models}))
    command = [program, "--config", config, "--host", "127.0.0.1", "--port", port]
    return _running(command, port, LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_LOG="ERROR", LITELLM_MASTER_KEY=KEY)


def adopt(redis):
    return Server(redis.port, psutil.Process(redis.process.pid))
