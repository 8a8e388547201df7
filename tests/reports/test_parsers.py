import json

import pytest

from legato.values import Content, Profile
from legato_lab.parsers import read_runs, read_streams


def test_a_trace_carries_its_optional_fields(write, trace):
    extras = {"accuracy": 0, "task": "Code", "mbti": "intj", "patience": "PATIENCE_LOW", "thinking_s": [[0.1, 0.4]]}
    first, second = read_streams(write([trace(kinds=[["reasoning", 50], ["text", 10]], **extras), trace(id=None)]))
    assert first.content == Content(accuracy=0, task="code")
    assert first.profile == Profile(mbti="INTJ", patience="low")
    assert first.timeline().indicator_s[0] == pytest.approx(0.3)
    assert (len(first.chunks), second.id) == (60, "2")


def test_vllm_failures_are_never_instant_answers(write):
    result = {
        "request_rate": float("inf"),
        "ttfts": [0.5, 0.4, 2.0, 0.0],
        "itls": [[0.25, 2.0], [], [], []],
        "output_lens": [2, 1, 0, 0],
        "generated_texts": ["abcdefghi", ".", "", ""],
        "errors": ["", "", "Traceback (most recent call last):\n  File x\nOSError: reset\n", ""],
    }
    streams = list(read_streams(write(json.dumps(result, indent=2), "result.json")))
    assert [stream.error for stream in streams] == ["", "", "OSError: reset", "no output"]
    assert (streams[0].arrivals_s, list(streams[0].chunks)) == ([0.5, 0.75, 2.75], ["abc", "def", "ghi"])


def test_vllm_counts_the_reasoning_that_it_timed_but_did_not_save(legato, write):
    def run(text, tokens=600, chunks=600):
        lists = {"ttfts": [0.5], "itls": [[0.02] * (chunks - 1)], "output_lens": [tokens], "generated_texts": [text]}
        [line] = legato("score", write([lists]), "--jsonl").lines()
        return line["error"] or line["overall"]

    whole = run("one " * 600)
    for short in (run("one " * 5), run("one " * 300), run(""), run("one " * 5, tokens=5), run("", tokens=0)):
        assert short == pytest.approx(whole, abs=0.01)
    assert run("", tokens=1, chunks=1) == run("", tokens=1, chunks=3) == "no output"


def test_sglang_is_not_believed_when_it_gives_the_length_that_was_asked_for(write):
    lists = {"ttfts": [1], "itls": [[0.1] * 4], "output_lens": [4096], "generated_texts": ["one " * 5]}
    [stream] = read_streams(write([{"backend": "sglang-oai-chat", "total_output_tokens_retokenized": 5, **lists}]))
    assert sum(stream.timeline().tokens) == 5


def test_ollama_tells_tool_calls_and_loads_from_failures_and_finds_a_broken_stream(write):
    def line(second, **fields):
        return {"created_at": f"2025-01-01T00:00:{second}Z", "done": False, **fields}

    def done(second, **fields):
        return line(second, done=True, total_duration=2 * 10**9, eval_count=1, **fields)

    tool = [line("01", message={"content": "", "tool_calls": [{"function": {"name": "f"}}]}), done("02")]
    broken = [line(10, response="It"), line(11, response=" is")]
    whole, blank = [line(21, response="Yes"), done(22)], [line(31, response=""), done(32)]
    [run] = read_runs(write([*tool, done("05", done_reason="load"), *broken, *whole, *blank]))
    assert [(s.error, s.chunks) for s in run.streams] == [("cut off", ()), ("", ["Yes"]), ("no output", ())]
    assert [note.partition(" show")[0] for note in run.notes] == [
        "turns that only call a tool",
        "requests that only load or unload the model",
    ]


def test_other_parsers_neither_invent_nor_hide_failures(write):
    def errors(*records):
        return [stream.error for stream in read_streams(write(list(records)))]

    metrics = {"ttft": {"value": 5}, "output_sequence_length": {"value": 0}, "usage_completion_tokens": {"value": 9}}
    assert errors({"metadata": {}, "error": "reset"}, {"metadata": {}, "metrics": metrics}) == ["reset", ""]
    uncounted = {"time_to_first_token_ms": 5, "output": "Paris."}
    requests = {"successful": [uncounted, uncounted | {"info": {"error": "reset"}}]}
    assert errors({"benchmarks": [{"requests": requests}]}) == ["", "reset"]


def test_sglang_has_a_run_a_line_and_its_native_backend_hides_stalls(write):
    lists = {"ttfts": [1], "itls": [[0.1]], "output_lens": [5], "total_output_tokens_retokenized": 5}
    runs = read_runs(write([{"backend": "sglang", **lists}, {"backend": "sglang-oai", **lists}]))
    seen = [(run.name, run.format, run.hides_stalls, sum(next(run.streams).timeline().tokens)) for run in runs]
    assert seen == [("run", "SGLang", True, 5), ("run #2", "SGLang", False, 5)]


def test_aiperf_skips_warm_up_and_reads_milliseconds(write):
    def record(metadata=(), error=None, **metrics):
        return {"metadata": dict(metadata), "metrics": {k: {"value": v} for k, v in metrics.items()}, "error": error}

    records = [
        record({"benchmark_phase": "warmup"}, ttft=9000, output_sequence_length=1),
        record(ttft=500, inter_chunk_latency=[250, 250], output_sequence_length=6),
        record(time_to_first_token=700, output_sequence_length=1),
        record(error={"type": "Timeout"}),
    ]
    whole, single, failed = read_streams(write(records))
    assert (whole.arrivals_s, whole.timeline().tokens) == ([0.5, 0.75, 1.0], [2, 2, 2])
    assert (single.arrivals_s, failed.error) == ([pytest.approx(0.7)], "Timeout")


def test_guidellm_uses_the_gap_that_leaves_out_the_first_wait(write):
    good = {"output_tokens": 3, "time_to_first_token_ms": 1000, "inter_token_latency_ms": 250}
    requests = {"successful": [good | {"time_per_output_token_ms": 500}], "errored": [{}], "incomplete": [good]}
    sweep = [{"config": {"strategy": {"type_": "constant", "rate": rate}}, "requests": requests} for rate in (1, 8)]
    runs = list(read_runs(write([{"benchmarks": sweep}], "b.json")))
    assert [(run.name, run.hides_stalls) for run in runs] == [("b #1 constant 1/s", True), ("b #2 constant 8/s", True)]
    assert [(s.arrivals_s, s.error) for s in runs[0].streams] == [
        ([1, 1.25, 1.5], ""),
        ((), "errored"),
        ((), "incomplete"),
    ]


def test_ollama_starts_its_clock_at_the_request(write):
    def line(second, **fields):
        return {"created_at": f"2025-01-01T00:00:{second}Z", "done": False, **fields}

    end = line("04.000000123", done=True, total_duration=3 * 10**9)
    generate = [line("02.5", response="", thinking="Hm"), line("03", response="Yes"), end]
    tagged = [line("02", message={"content": text}) for text in ("<think>", "Hm", "</think>", "No")]
    first, second, failed = read_streams(write([*generate, *tagged, end, {"error": "out of memory"}]))
    assert (first.arrivals_s, first.kinds) == ([1.5, 2.0], [("reasoning", 1), ("text", 1)])
    assert (second.kinds, failed.error) == ([("reasoning", 3), ("text", 1)], "out of memory")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty; check"),
        ("a,b\n1,2\n", "line 1: is not a JSON object; give"),
        ('{"arrivals_s":[1],"chunks":["a"],}', "line 1: is not JSON"),
        ([{"hello": 1}], "not in a format that Legato knows; give"),
        ('{"ttfts": [0.1, 0.', "line 1: the JSON is cut off; copy"),
        ('{"arrivals_s":[1],"chunks":["a"]}\n{"arrivals_s":[1],"chun', "line 2: the JSON is cut off"),
        ([{"completed": 9, "request_throughput": 1}], "--save-detailed"),
        ([{"completed": 9, "request_throughput": 1, "backend": "sglang"}], "--output-details"),
        ([{"ttfts": [], "itls": []}], "holds no measured requests"),
        ([{"ttfts": [1, 2], "itls": [[]]}], "itls: has 1 values, but must have 2"),
        ([{"created_at": "2025-01-01T00:00:00Z", "response": "a", "done": False}], "cut off before"),
        ([{"arrivals_s": [2, 1], "chunks": ["a", "b"]}], "line 1: arrivals_s[1]: 1.0 runs backwards"),
        ([{"arrivals_s": [float("nan")], "chunks": ["a"]}], "line 1: arrivals_s[0]: nan is outside"),
        ([{"arrivals_s": [1], "chunks": ["a", "b"]}], "line 1: chunks: has 2 values"),
        ([{"arrivals_s": [1], "chunks": ["a"], "accuracy": 90}], "line 1: accuracy: 90.0 is outside 0 to 1"),
        ('{"arrivals_s":[1],"chunks":["a"]}'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_gets_one_line(legato, write, content, message):
    assert message in legato("score", write(content)).refusal()


def test_every_real_sample_has_the_right_count_of_failures(legato, shared):
    runs = legato("score", *sorted(shared.glob("formats/*/*")), "--json").json()["runs"]
    assert {run["name"]: (run["format"], run["scored"], run["failed"], run["upper_bound"]) for run in runs} == {
        "profile_export.2025-10-with-errors": ("AIPerf", 24, 11, False),
        "profile_export.v0.8": ("AIPerf", 19, 0, False),
        "benchmarks.2025-04-with-incomplete": ("GuideLLM", 10, 1, True),
        "benchmarks.v0.6-with-errors": ("GuideLLM", 10, 2, True),
        "generate-think-tags": ("Ollama", 1, 0, False),
        "generate-thinking-field": ("Ollama", 1, 0, False),
        "mi300x-crashed-errors": ("vLLM", 0, 18, False),
        "mi300x-stalls": ("vLLM", 26, 14, False),
    }


@pytest.mark.parametrize("indent", [None, 2])
def test_progress_follows_the_streams_of_a_result_that_is_one_record(write, indent):
    path = write(json.dumps({"ttfts": [0.5] * 4, "itls": [[0.1, 0.2]] * 4}, indent=indent))
    amounts = []
    shares = [sum(amounts) / path.stat().st_size for run in read_runs(path, amounts.append) for _ in run.streams]
    assert shares == pytest.approx([0, 0.25, 0.5, 0.75], abs=0.02)
    assert sum(amounts) == path.stat().st_size
