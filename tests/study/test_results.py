import json
import re

import numpy as np
import pytest

from legato_cli.main import main
from legato_lab.study.playback import Pattern
from legato_lab.training.answers import from_rated
from legato_lab.training.sources import Sources
from tests.study.scripted import Scripted, simulated_grade


def test_the_qonext_export_holds_what_it_can_say_truly_and_the_trainer_reads_it(start_site, tmp_path):
    site = start_site(trials=14, speeds=(10.0, 100.0), pauses=(3.0, 7.0))
    for late_s in (0, 0, 0, 0.5):
        Scripted(site).join(patience="high").finish(late_s)
    assert main(["study", "--file", str(site.database.path), "--export", str(tmp_path / "out")]) == 0
    sources = Sources()
    sources.add_paths([tmp_path / "out" / "qonext"])

    expected = []
    for trial in site.database.snapshot()[1]:
        shown, stimulus = trial.condition, site.database.design.stimuli[trial.stimulus]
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
        (["--check"], "there is no study here"),
        (["--export", "out"], "there is no study here"),
    ],
)
def test_a_mistake_is_one_line(options, message, tmp_path, capsys):
    assert main(["study", "--port", "0", "--file", str(tmp_path / "study"), *options]) == 2
    assert message in capsys.readouterr().err


def test_every_download_trains_as_the_store_does(start_site, stored, tmp_path):
    site = start_site(trials=14, speeds=(10.0, 100.0), pauses=(3.0, 7.0))
    Scripted(site).join().finish()
    Scripted(site).join().watch(1)
    assert main(["study", "--file", str(site.database.path), "--export", str(tmp_path / "out")]) == 0
    (tmp_path / "qonext.zip").write_bytes(site.organiser("study/qonext.zip").content)
    text = site.organiser("study/trials.csv").text
    (tmp_path / "renamed.csv").write_text(re.sub(r"rated_(\w+)", r"\1_rating", text))
    (tmp_path / "first-release.csv").write_text(text.replace('"answer"', '"unknown"'))
    in_store = {rated.answer_id: from_rated(rated, "") for rated in stored(site)}

    def read(*names):
        sources = Sources()
        sources.add_paths([tmp_path / name for name in names])
        return sources

    for names in (["out"], ["out/trials.csv"], ["renamed.csv"], ["qonext.zip", "out"]):
        answers = read(*names).answers
        assert len(answers) == 14
        for answer in answers:
            np.testing.assert_allclose(answer.row, in_store[answer.answer_id].row, atol=1e-3)
            assert answer.given == in_store[answer.answer_id].given
    assert read("out").notes == ["trials.csv: left out 1 trials that were not rated."]
    assert len(read("qonext.zip").answers) == site.progress()["in_qonext"] > 0
    for answer, trial in zip(read("first-release.csv").answers, site.database.snapshot()[1], strict=False):
        assert answer.length_assumed
        if len(trial.condition.pattern.positions) == 1:
            waited_s = answer.factors.first_token_s + answer.factors.pause_duration_s
            assert waited_s == pytest.approx(trial.condition.pause_s, rel=0.1)


def test_check_lists_the_study_that_is_named_and_changes_nothing(start_site, capsys):
    site = start_site()
    check = ["study", "--check", "--file", str(site.database.path)]
    assert main([*check, "--trials", "5"]) == main(check) == 0
    assert re.findall(r"Questions: (\d+).*each: (\d+)", capsys.readouterr().out) == [("3", "5"), ("3", "2")]
    Scripted(site).join()
    assert main([*check, "--trials", "5"]) == 2
