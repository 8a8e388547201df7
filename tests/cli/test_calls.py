"""The commands that call a server."""

import json

import pytest

from legato_cli.main import main
from tests.support.redis_server import free_port

STALLING = "--first-token-s 1 --tokens-per-s 9 --stalls-per-minute 10 --stall-s 1.7"


@pytest.fixture
def legato(start_service, monkeypatch, capsys):
    monkeypatch.setenv("LEGATO_TARGET", start_service().address)

    def run(command, status=0):
        assert main(command.split()) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in command else printed.out + printed.err

    return run


def test_predict_prints_the_same_scores_for_people_and_programs(legato):
    command = "predict --tokens-per-s 30 --tokens 300 --pause 0.5:5 --accuracy 0.3 --task Code --mbti intj"
    result, text = legato(f"{command} --json"), legato(command)
    assert (result["profile_source"], result["revise"]) == ("inline", True)
    assert result["points_lost"]["stalls"] > 0
    for expected in (
        f"{result['scores']['overall']:.2f} of 5",
        "predicted, not rated",
        "delivery on a prior",
        "revise",
    ):
        assert expected in text


def test_recommend_keeps_to_the_limits_and_gives_reasons(legato):
    command = f"recommend {STALLING} --max-lag-s 2"
    result, text = legato(f"{command} --json"), legato(command)
    assert (result["plan"]["max_lag_s"], result["forecast"]["stall_s"]) == (2, 1.7)
    for expected in (
        f"{result['paced']['overall']:.2f}",
        result["reasons"][0],
        "Kept for a stall",
        "Most delay",
        "predicted, not rated",
    ):
        assert expected in text
    assert "shown as it comes" in legato(f"{command} --pacing-off")


def test_a_profile_is_set_read_and_erased(legato):
    legato("profile set u1 --mbti enfp --patience low --fixed-tokens-per-s 12")
    legato("profile set u1 --no-pacing-off --clear fixed-tokens-per-s")
    assert legato("profile get u1 --json")["profile"] == {"mbti": "ENFP", "patience": "low", "pacing_off": False}
    assert "ENFP" in legato("profile get u1")
    assert "stored one" in legato("recommend --user u1")
    legato("profile delete u1")
    assert "no profile is stored" in legato("profile get u1", status=2)


def test_the_mode_is_read_and_switched(legato):
    assert legato("mode").startswith("on:")
    assert legato("mode Shadow").startswith("shadow:")
    assert legato("mode --json") == {"mode": "shadow"}


def test_mistakes_get_one_line(legato):
    assert legato("predict --tokens-per-s 30 --tokens 9 --pause 2:1", 2) == "legato: position: 2.0 is outside 0 to 1\n"
    assert "give a field to set" in legato("profile set u1", 2)
    absent = f"127.0.0.1:{free_port()}"
    [line] = legato(f"mode --target {absent}", 2).splitlines()
    assert absent in line
