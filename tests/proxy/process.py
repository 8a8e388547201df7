"""`legato proxy` as real processes."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx

ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("LEGATO_", "OTEL_"))}


@contextmanager
def running(*options, stderr=None):
    """Gives the process, and a caller of the URL that it printed."""
    command = [sys.executable, "-m", "legato_cli", "proxy", "--port", "0", *map(str, options)]
    environment = ENVIRONMENT | {"LEGATO_WRITE_TIMEOUT_S": "10"}
    pipes = {"stdout": subprocess.PIPE, "stderr": stderr, "text": True}
    with subprocess.Popen(command, env=environment, process_group=0, **pipes) as process:
        try:
            url = re.search(r"http://\S+", process.stdout.readline())[0]
            with httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False) as caller:
                yield process, caller
        finally:
            process.terminate()
