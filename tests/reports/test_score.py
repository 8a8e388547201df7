import csv
import io
import subprocess
import sys
import tracemalloc
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from legato.text.boundaries import boundary_positions
from legato.values import PASSTHROUGH, Boundary, PausePlacement, Plan, Speed
from legato_cli.main import LAB_PACKAGES
from legato_controller.simulate import paced_row
from legato_lab.parsers import Stream
from legato_lab.reports.measuring import measure
from legato_lab.reports.score import score_files
from legato_model.columns import WIDTH
from legato_model.rows import answer_row

SPEED = Speed(floor_tokens_per_s=4, ceiling_tokens_per_s=20, reserve_tokens=5, spread_s=0.5)
PLANS = [
    PASSTHROUGH,
    Plan(speed=SPEED, max_lag_s=5),
    Plan(speed=SPEED, pauses=PausePlacement(stop_at=Boundary.CLAUSE, guard_tokens=6), max_lag_s=5, drain_s=0.5),
]
CHUNKS = st.sampled_from(["word", " and so", ",", ". ", ".", " ", "\n", "", "é", "好。"])


@given(
    st.lists(st.tuples(st.sampled_from([0, 0.02, 0.3, 0.6, 2.0]), CHUNKS), max_size=30),
    st.sampled_from(PLANS),
    st.sampled_from([(), [(0.2, 0.9)]]),
)
def test_the_fast_way_gives_the_rows_of_the_plain_way(steps, plan, thinking_s):
    gaps_s, chunks = zip((1.0, "So"), *steps, strict=True)
    stream = Stream(id="", where="", arrivals_s=list(accumulate(gaps_s)), chunks=chunks, thinking_s=thinking_s)
    row, paced = np.empty((2, WIDTH))
    measure(stream, plan, row, paced)
    expected = answer_row(stream.timeline(), stream.content)
    breaks = sorted(boundary_positions("".join(chunks)))
    np.testing.assert_array_equal(row, expected)
    np.testing.assert_array_equal(paced, paced_row(expected, stream.timeline(), plan, breaks))


def test_the_summary_agrees_with_the_lines_and_failures_have_no_score(legato, write, trace):
    streams = [trace(f"s{i}", first_s=i % 40, stall_s=i % 3) for i in range(600)]
    path = write([{"id": "x", "error": "timeout"}, *streams, {"id": "y", "arrivals_s": [], "chunks": []}])
    lines, (run,) = legato("score", path, "--jsonl").lines(), legato("score", path, "--json").json()["runs"]
    assert [line["id"] for line in lines] == ["x", *(stream["id"] for stream in streams), "y"]
    assert [(line["id"], line["overall"]) for line in lines if line["failed"]] == [("x", None), ("y", None)]
    overall = np.array([line["overall"] for line in lines[1:-1]])
    assert (run["scored"], run["failure_causes"]) == (600, {"timeout": 1, "no output": 1})
    assert run["mean_mos"] == pytest.approx(overall.mean(), abs=1e-4)
    assert run["mos_percentiles"] == pytest.approx(np.percentile(overall, range(101)), abs=1e-3)
    assert run["p10_mos"] == pytest.approx(np.percentile(overall, 10), abs=1e-3)
    assert 0 < run["share_under_3"] == (overall < 3).mean()


@pytest.mark.parametrize(
    ("factor", "fault"), [("wait", {"first_s": 20}), ("speed", {"gap_s": 0.2}), ("stalls", {"stall_s": 3})]
)
def test_points_are_lost_to_the_factor_at_fault(legato, write, trace, factor, fault):
    (run,) = legato("score", write([trace(**fault)]), "--json").json()["runs"]
    assert max(("wait", "speed", "stalls"), key=run["points_lost"].get) == factor
    assert run["points_lost_to_delivery"] >= run["points_lost"][factor] > 0.1


def test_pacing_wins_points_on_stalls_unless_the_stream_is_healthy(legato, write, trace):
    stalling = write([trace(gap_s=0.08, stall_s=1.6, words=200)] * 30, "stalling.jsonl")
    runs = legato("score", stalling, write([trace()] * 30), "--json").json()["runs"]
    assert runs[0]["pacing_gain"] > 0.1
    assert runs[1]["pacing_gain"] == pytest.approx(0, abs=0.02)


def test_a_line_beats_the_options_and_content_beats_delivery(legato, write, trace):
    slow = {"arrivals_s": [1 + i / 10 + 7 * (i > 150) for i in range(300)], "chunks": ["word"] * 300, "accuracy": 1}
    wrong, right = legato("score", write([trace(first_s=0, gap_s=0.001), slow]), "--accuracy", 0, "--jsonl").lines()
    assert wrong["overall"] < 2
    assert wrong["overall"] < right["overall"]


def test_the_model_option_is_used_and_its_basis_is_said(legato, write, trace, prior_model, tmp_path):
    prior_model.save(tmp_path / "model")
    out = legato("score", write([trace()]), "--model", tmp_path / "model").out
    assert f"predicted mean ratings (MOS, 1 to 5), from model {prior_model.version}" in out
    assert "content rests on a prior" in out


def test_the_gate_counts_failures_against_a_run(legato, write, trace):
    healthy, failed = write([trace()], "healthy.jsonl"), {"id": "x", "error": "reset"}
    assert legato("score", healthy, "--min-mos", 3).status == 0
    assert legato("score", healthy, "--min-mos", 4.9).status == 1
    assert legato("score", write([failed]), "--min-mos", 1).status == 1
    result = legato("score", healthy, write([trace(), failed, failed]), "--min-mos", 3)
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "with 2 failed counted as 1" in result.err


def test_a_format_that_hides_stalls_says_so(legato, write):
    assert "upper bound" in legato("score", write([{"backend": "sglang", "ttfts": [1], "itls": [[0.1]]}])).out


def test_lines_and_rows_name_the_model_that_predicted_them(legato, write, trace, shipped_model):
    path = write([trace()])
    [line], [row] = (
        legato("score", path, "--jsonl").lines(),
        csv.DictReader(io.StringIO(legato("score", path, "--csv").out)),
    )
    assert line["predicted_by"] == row["predicted_by"] == shipped_model.version


def test_runs_are_told_apart_and_their_names_stay_text(legato, write, trace):
    paths = [write([trace()], name) for name in ("a/run.jsonl", "b/run.jsonl", "=[red]x\x1b.jsonl")]
    names = [row["name"] for row in csv.DictReader(io.StringIO(legato("score", *paths, "--csv").out))]
    assert names == [str(paths[0]), str(paths[1]), "'=[red]x\x1b"]
    out = legato("score", *paths).out
    assert "=[red]x" in out
    assert "\x1b" not in out


def test_the_page_cannot_overwrite_an_input(legato, write, trace):
    first, second = write([trace()], "a.jsonl"), write([trace()], "b.jsonl")
    with pytest.raises(SystemExit):
        legato("score", "--html", first, second)
    assert first.read_text() == second.read_text()


def test_memory_does_not_grow_with_the_file(write, trace, prior_model):
    def peak_bytes(streams):
        path = write([trace(words=2)] * streams)
        tracemalloc.start()
        try:
            score_files(prior_model, [path])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak_bytes(30)
    limit = peak_bytes(1100) + 100_000
    # tracemalloc also counts other tests' background threads. They can only add, while growth would show every time.
    assert any(peak_bytes(11_000) < limit for _ in range(3))


def test_a_pipe_is_scored_without_the_lab_extra(write, trace):
    hide = f"import sys; sys.modules.update(dict.fromkeys({sorted(LAB_PACKAGES)}))"
    command = [
        sys.executable,
        "-c",
        f"{hide}; from legato_cli.main import main; sys.exit(main())",
        "score",
        "/dev/stdin",
    ]
    result = subprocess.run(command, input=write([trace()]).read_text(), capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert "stdin scores" in result.stdout


def test_real_traces_rank_as_people_would_expect(legato, shared):
    paths = sorted(shared.glob("traces/*.jsonl"))
    runs = legato("score", *paths, "--json").json()["runs"]
    assert [run["scored"] for run in runs] == [len(path.read_bytes().splitlines()) for path in paths]
    mos = {run["name"].removeprefix("vllm-"): run["mean_mos"] for run in runs}
    stalls = [mos["h100-short-stalls"], mos["h100-long-stalls"]]
    assert mos["ollama-cloud"] > mos["h100-smooth-slow"] > max(*stalls, mos["h100-queued"])
    assert min(stalls) > mos["mi300x-overload"]


def test_a_faultless_run_is_not_said_to_equal_instant_answers(legato, write, trace):
    printed = legato("score", write([trace(first_s=0, gap_s=0.01)])).out
    assert "It loses nothing to waiting, speed or stalls." in printed


def test_findings_blame_failures_name_no_winner_in_a_tie_and_give_the_options(legato, write, trace):
    good, same = (write([trace()], name) for name in ("good.jsonl", "same.jsonl"))
    failing = write([trace(gap_s=0.06), *[{"id": 1, "error": "reset"}] * 3], "failing.jsonl")
    assert "No run is ahead: good and same score" in legato("score", good, same).out
    options = ["--accuracy", 0.8, "--words-per-minute", 100, "--patience", "low", "--min-mos", 2.5]
    out = legato("score", good, same, failing, *options).out
    assert "Best: good and same tie at" in out
    assert "as a 1). It loses most to failures" in out
    assert "an answer with accuracy 0.8, for a reader with low patience, a reading speed of 100 words a minute" in out
    assert "The required mean MOS of 2.5 is missed by 1 of 3 runs." in out
