"""A real redis-server on a free loopback port, which a test may kill, freeze and restart."""

import os
import shutil
import signal
import socket
import subprocess
import time
from collections import deque
from itertools import pairwise

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

_recent_ports = deque(maxlen=100)


def require(program):
    """Skips the test if the program is missing, except in CI."""
    if shutil.which(program) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not on PATH: scripts/tools.sh {program}")


def free_port():
    """None of the last hundred, which may not have been bound yet."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            if (port := probe.getsockname()[1]) not in _recent_ports:
                _recent_ports.append(port)
                return port


def wait_for(condition, timeout_s=20.0):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {timeout_s} s"
        time.sleep(0.01)
    return value


class RedisServer:
    def __init__(self, folder, *options, config="", sentinel=False):
        """`options` override `config`, the text of a redis.conf. With TLS files among them it speaks only TLS."""
        require("redis-server")
        self._folder, self._options, self._sentinel = folder, [str(option) for option in options], sentinel
        self.named = dict(pairwise(self._options))
        (folder / "redis.conf").write_text(config or 'save ""')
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
        port = ["--port", "0", "--tls-port"] if "--tls-cert-file" in self.named else ["--port"]
        where = ["--bind", "127.0.0.1", *port, str(self.port), "--dir", self._folder, "--logfile", log]
        mode, ready = (["--sentinel"], "+monitor") if self._sentinel else ([], "Ready to accept connections")
        self.process = subprocess.Popen(["redis-server", self._folder / "redis.conf", *mode, *where, *self._options])
        wait_for(lambda: self.process.poll() is not None or ready in log.read_text())
        return self.process.poll() is None

    def client(self):
        pair, ca = self.named.get("--tls-cert-file"), self.named.get("--tls-ca-cert-file")
        tls = {"ssl": True, "ssl_certfile": pair, "ssl_ca_certs": ca} if pair else {}
        password = self.named.get("--requirepass")
        return redis.Redis("127.0.0.1", self.port, password=password, protocol=2, retry=Retry(NoBackoff(), 0), **tls)

    def run(self, *command):
        with self.client() as client:
            return client.execute_command(*command)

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
