import json
import re
import signal
import subprocess
import sys

import httpx
import pytest

from legato_cli.main import main
from legato_lab.study.playback import Pattern
from legato_lab.training.sources import Sources
from tests.study.scripted import Scripted, simulated_grade


def test_the_qonext_export_holds_what_it_can_say_truly_and_the_trainer_reads_it(start_site, tmp_path):
    site = start_site(trials=14, speeds=(10.0, 100.0), pauses=(3.0, 7.0))
    for late_s in (0, 0, 0, 0.5):
        Scripted(site).join(patience="high").finish(late_s)
    assert main(["study", "--file", str(site.ledger.path), "--export", str(tmp_path / "out")]) == 0
    sources = Sources()
    sources.add_paths([tmp_path / "out" / "qonext"])

    expected = []
    for trial in site.ledger.snapshot()[1]:
        shown, stimulus = trial.condition, site.ledger.design.stimuli[trial.stimulus]
        plain = len(shown.pattern.positions) == 1 and not shown.indicator and not shown.at_boundary
        if trial.participant != 4 and (plain or shown.pattern == Pattern.NO_PAUSE):
            position, grade = sum(shown.pattern.positions), simulated_grade(stimulus.answer)
            factors = (stimulus.right, stimulus.dense, shown.tokens_per_s, position, shown.pause_s or 0)
            expected.append((*factors, grade, grade, 2))
    assert 6 < len(expected) < 42
    assert [(*answer.factors[:5], *answer.given[:3]) for answer in sources.answers] == expected
    assert f"{len(expected)} of the study's 56" in (tmp_path / "out" / "qonext" / "README.txt").read_text()
    sitting = json.loads(min((tmp_path / "out" / "qonext" / "data").iterdir()).read_text())
    assert (sitting["patience"], sitting["mbti"]) == (3, "ENFP")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--trials", "0"], "trials: 0 is outside 1 to 200"),
        (["--speeds", "0.01"], "speeds[0]: 0.01 is outside 1 to 10,000"),
        (["--stimuli", "absent.csv"], "absent.csv: there is no such file"),
        (["--export", "out"], "there is no study here"),
    ],
)
def test_a_mistake_is_one_line(options, message, tmp_path, capsys):
    assert main(["study", "--port", "0", "--file", str(tmp_path / "study"), *options]) == 2
    assert message in capsys.readouterr().err


def test_the_command_needs_no_extra_starts_its_own_service_and_stops_cleanly(tmp_path):
    files = ["--file", tmp_path / "study", "--sqlite-path", tmp_path / "store"]
    without_extra = "import sys, legato_cli.main as m; sys.modules |= dict.fromkeys(m.LAB_PACKAGES); exit(m.command())"
    command = [sys.executable, "-c", without_extra, "study", "--port", "0", *files]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = next(filter(None, (re.search(r"(http://127.0.0.1:\d+)/\w+#(\S+)", line) for line in process.stdout)))
            played = httpx.post(
                f"{link[1]}/api/private/playground/play",
                headers={"Authorization": f"Bearer {link[2]}"},
                json={"latency": {"tokens_per_s": 1000}},
                timeout=60,
                trust_env=False,
            )
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
    assert 1 < json.loads(played.text.splitlines()[-1])["scores"]["paced"]["overall"] <= 5
