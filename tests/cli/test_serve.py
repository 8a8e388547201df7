"""`legato serve` as a real process."""

import os
import shlex
import signal
import subprocess
import sys

from legato_cli.main import main


def test_it_prints_a_call_that_works_and_ends_cleanly(service, tmp_path, capsys):
    # `service` has filled the kernels' cache.
    environment = os.environ | {"LEGATO_PORT": "0", "LEGATO_DRAIN_S": "0"}
    command = [sys.executable, "-m", "legato_cli", "serve", "--sqlite-path", tmp_path / "store.sqlite3"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("Legato is serving on 127.0.0.1:")
            suggested = next(line for line in process.stdout if "legato predict" in line)
            assert main(shlex.split(suggested)[1:]) == 0
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert "of 5" in capsys.readouterr().out


def test_a_bad_setting_gets_one_line(capsys):
    assert main(["serve", "--port", "70000"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "LEGATO_PORT" in line
    assert "65535" in line
