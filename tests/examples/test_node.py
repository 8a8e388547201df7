"""The Node example: its conformance tests, and its demo on a terminal against the real service."""

import os
import pty
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

import legato

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "node"
INDICATOR = "\x1b7\x1b[2m [thinking]\x1b8"
ERASE = "\x1b[K"


@pytest.fixture(autouse=True)
def _needs_node():
    if not (shutil.which("node") and shutil.which("npm")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the Node example is untested: install Node 20 and npm")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_on_terminal(*command, cwd, env):
    screen, terminal = pty.openpty()
    output = b""
    with subprocess.Popen(command, cwd=cwd, env=env, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        # Linux reports a terminal's end as an error.
        with os.fdopen(screen, "rb", buffering=0) as reader, suppress(OSError):
            while chunk := reader.read(4096):
                output += chunk
    assert process.returncode == 0, output
    return output.decode().replace("\r\n", "\n")


def test_the_port_passes_every_pacing_vector():
    report = run("node", "--test", "--test-reporter=tap", cwd=EXAMPLE)

    vectors = (ROOT / "protos" / "conformance" / "pacing.jsonl").read_text(encoding="utf-8").splitlines()
    assert len(re.findall(r"^\s*ok \d+ - pacing: ", report, re.MULTILINE)) == len(vectors)
    assert re.search(r"^\s*ok \d+ - boundaries: ", report, re.MULTILINE)


def test_the_demo_paces_and_records_an_answer(service, tmp_path):
    shutil.copytree(ROOT / "protos", tmp_path / "protos")
    copy = shutil.copytree(EXAMPLE, tmp_path / "examples" / "node", ignore=shutil.ignore_patterns("node_modules"))
    run("npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", cwd=copy)

    output = run_on_terminal("node", "main.js", cwd=copy, env={**os.environ, "LEGATO_TARGET": service.address})

    assert INDICATOR in output
    assert output.count(INDICATOR) == output.count(INDICATOR + ERASE)
    text = output.replace(INDICATOR + ERASE, "")
    assert "The river rose all night.\nBy morning the bridge was gone. Nobody in town had seen it higher.\n" in text
    assert re.search(r"Predicted rating: \d\.\d\d paced, \d\.\d\d unpaced", text)
    with legato.Client(service.address, timeout_s=30) as client:
        # Only the record can have told the service that this backend stalls.
        assert client.recommend_pacing(backend="node-example").forecast.stalls_per_minute > 0
