import json
import runpy

import pytest

from benchmarks.pacing.targets import misses
from legato_cli.main import main
from legato_lab.simulated import STALLING, simulated_stream


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def replay(tmp_path):
    def run(lines, *options):
        (tmp_path / "in.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        status = main(["replay", str(tmp_path / "in.jsonl"), "--out", str(tmp_path / "out.jsonl"), *options])
        return read(tmp_path / "out.jsonl") if status == 0 else None

    return run


def stalling(count):
    streams = (simulated_stream(STALLING, seed) for seed in range(count))
    return [{"id": s.id, "arrivals_s": s.arrivals_s, "chunks": s.chunks} for s in streams]


def test_a_stream_is_paced_from_the_past_alone(replay):
    lines = stalling(4)
    paced = replay(lines)
    assert ["".join(line["chunks"]) for line in paced] == ["".join(line["chunks"]) for line in lines]
    assert replay(lines[:2]) == paced[:2]
    assert replay(lines, "--cold")[3] == replay(lines[3:])[0] != paced[3]

    cut_s = lines[3]["arrivals_s"][50]
    lines[3]["arrivals_s"][50:] = [time_s + 9 for time_s in lines[3]["arrivals_s"][50:]]
    before, after = ([t for t in line["arrivals_s"] if t < cut_s] for line in (paced[3], replay(lines)[3]))
    assert before == after


def test_every_kind_is_shown_unless_asked_otherwise(replay):
    line = {"id": "a", "arrivals_s": [1, 9], "chunks": ["hm", "Yes"], "kinds": [["reasoning", 1], ["text", 1]]}
    [shown], [hidden] = replay([line | {"mbti": "intj"}]), replay([line], "--text-only")
    assert ("".join(shown["chunks"]), shown["kinds"][0][0], shown["mbti"]) == ("hmYes", "reasoning", "INTJ")
    assert (hidden["chunks"], hidden["thinking_s"]) == (["Yes"], [[0.3, 9]])


def test_a_failed_request_keeps_its_line(replay):
    assert replay([{"id": "a", "error": "timeout"}])[0]["error"] == "timeout"


def test_a_bad_line_is_named_and_the_earlier_result_kept(replay, tmp_path, capsys):
    earlier = replay(stalling(1))
    assert replay([*stalling(2), {"arrivals_s": [2, 1], "chunks": ["a", "b"]}]) is None
    assert "line 3: arrivals_s[1]: 1.0 runs backwards" in capsys.readouterr().err
    assert read(tmp_path / "out.jsonl") == earlier


def test_the_recording_is_never_overwritten(replay, tmp_path, capsys):
    assert replay(stalling(1), "--out", str(tmp_path / "in.jsonl")) is None
    assert "is the recording itself" in capsys.readouterr().err


def test_a_format_that_hides_stalls_stays_an_upper_bound(replay, tmp_path, capsys):
    request = {"output_tokens": 20, "time_to_first_token_ms": 300, "inter_token_latency_ms": 30}
    replay([{"benchmarks": [{"requests": {"successful": [request]}}]}])
    printed = capsys.readouterr().out
    assert "both are upper bounds" in printed
    assert "delivery on a prior" in printed
    assert main(["score", str(tmp_path / "out.jsonl"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["runs"][0]["upper_bound"]


def test_standard_output_gets_the_trace_alone_and_keeps_what_it_held(tmp_path, capfd):
    (tmp_path / "in.jsonl").write_text('{"id": "a", "arrivals_s": [1], "chunks": ["Yes"]}')
    print('{"id": "earlier"}', flush=True)
    assert main(["replay", str(tmp_path / "in.jsonl"), "--out", "/dev/stdout"]) == 0
    printed = capfd.readouterr()
    assert [json.loads(line)["id"] for line in printed.out.splitlines()] == ["earlier", "a"]
    assert "Paced 1" in printed.err


def test_the_demo_shows_both_sides_and_says_what_is_simulated(capsys):
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert all(word in printed for word in ["Raw", "Paced", "Predicted", "simulated"])


@pytest.mark.parametrize("trace", ["vllm-h100-short-stalls", "vllm-h100-long-stalls", "deepseek-api-reasoning"])
def test_real_traces_meet_the_referees_targets(shared, tmp_path, trace):
    summarise, source = runpy.run_path(shared / "tools/referee.py")["summarise"], shared / f"traces/{trace}.jsonl"
    assert main(["replay", str(source), "--out", str(tmp_path / "paced.jsonl")]) == 0
    raw, paced = summarise(read(source), read(source)), summarise(read(source), read(tmp_path / "paced.jsonl"))
    assert list(misses(trace, raw, paced)) == []
