"""A real redis-server on a free loopback port, which a test may kill, freeze and restart."""

import os
import shutil
import signal
import socket
import subprocess
import time

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

_HOW = "redis-server is not on PATH; get it with `apt-get install redis-server` or conda-forge's redis-server"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, timeout_s=20.0):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {timeout_s} s"
        time.sleep(0.01)
    return value


class RedisServer:
    def __init__(self, folder, *options):
        if shutil.which("redis-server") is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(_HOW)
        self._folder, self._options = folder, options
        # Another process can take a free port before Redis does.
        for _ in range(5):
            self.port = free_port()
            if self.start():
                self.url = f"redis://127.0.0.1:{self.port}"
                return
        pytest.fail(f"redis-server did not start; see {folder / 'redis.log'}")

    def start(self):
        """Whether it came up."""
        log = self._folder / "redis.log"
        log.write_text("")
        where = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", self._folder, "--logfile", log]
        self.process = subprocess.Popen(["redis-server", *where, "--save", "", *self._options])
        wait_for(lambda: self.process.poll() is not None or "Ready to accept connections" in log.read_text())
        return self.process.poll() is None

    def client(self):
        return redis.Redis("127.0.0.1", self.port, retry=Retry(NoBackoff(), 0))

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
