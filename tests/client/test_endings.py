"""How an answer ended, and what that does to its score."""

import asyncio
import itertools
import threading
import time

import pytest

import legato
from legato import Busy, Feedback, Limits, Other, Outcome, Scores, ThinkingStarted, ThinkingStopped
from legato.streaming.output import as_chunks, as_sse
from tests.support.clock import words
from tests.support.dialects import bedrock_delta, gemini, ollama_chat
from tests.support.live_answer import STOP, outputs, play
from tests.support.llm_chunks import (
    TOOL_CALLS,
    USAGE,
    anthropic_message,
    chat,
    chat_envelope,
    response_event,
    text_block,
)
from tests.support.llm_clients import Script, text_of, wait_until

NEVER = threading.Event()
TEN_WORDS = [
    0.4,
    *(step for word in words("one two three four five six seven eight nine ten") for step in (word, 0.03)),
]
QUICK = Limits(max_drain_s=0.02)


@pytest.fixture
def record(connect_service, name):
    """Plays a script and records it. Gives its scores, its backend's state and its exported row."""
    client, store = connect_service()

    def record(script):
        answer = play(script)[1]
        arrived, shown = answer.timelines()
        scores = client.record_answer(answer_id=name, backend="b", arrived=arrived, shown=shown, outcome=answer.outcome)
        client.submit_feedback(answer_id=name, feedback=Feedback(regenerated=True))
        (row,) = store.answers.rated()
        return scores, client.recommend_pacing(backend="b").forecast, row

    return record


@pytest.mark.parametrize("ending", [[STOP], [TimeoutError()], []], ids=["stop", "timeout", "end"])
def test_a_silence_up_to_the_end_is_a_stall(record, ending):
    scores, state, row = record([*TEN_WORDS, 10.0, *ending])
    assert max(scores.paced.responsiveness, scores.unpaced.responsiveness) < 2.5
    assert state.stalls_per_minute > 0
    assert state.stall_s > 5
    assert sum(value for column, value in row.features.items() if column.startswith("stalled_q")) > 9


def test_a_stop_in_flowing_text_costs_nothing():
    assert play([*TEN_WORDS, 0.3, STOP])[1].timelines() == play(TEN_WORDS)[1].timelines()


def test_one_who_stops_before_any_text_has_waited_that_long(record):
    scores, state, row = record([30.0, STOP])
    assert (row.outcome, row.features["wait_s"], state.first_token_s) == (Outcome.STOPPED, 30, 30)
    assert scores.paced.responsiveness < 3


def test_a_stop_during_a_tool_is_the_readers_wait_and_not_the_backends_stall(record):
    scores, state, _ = record([*TEN_WORDS, Busy(), 10.0, STOP])
    assert (scores.paced.responsiveness < 2.5, state.stalls_per_minute) == (True, 0)


@pytest.mark.parametrize(
    "script",
    [
        [chat("Hi", finish="stop"), 10.0, chat_envelope([], USAGE)],
        [chat("Hi", finish="stop"), 0.1, STOP],
        [chat("Hi"), chat(tool_calls=TOOL_CALLS), 10.0, chat(finish="tool_calls")],
    ],
    ids=["late usage", "left after the finish", "a closing tool call"],
)
def test_nobody_waits_for_text_after_the_answer_is_whole(script):
    answer = play(script)[1]
    assert answer.outcome == Outcome.COMPLETE
    assert not any(timeline.ends_in_silence for timeline in answer.timelines())


@pytest.mark.parametrize("script", [[ConnectionError()], [*TEN_WORDS, ConnectionError()], [], [" \n"]])
def test_a_failed_or_blank_answer_is_recorded_and_scores_one(record, script):
    scores, _, row = record(script)
    assert (scores.paced, scores.unpaced, row.outcome) == (Scores(1, 1, 1), Scores(1, 1, 1), Outcome.FAILED)


HI = chat("Hi")
CLAUDE_HI = anthropic_message(text_block("Hi"))[:-2]
RESPONSE_HI = response_event("output_text.delta", delta="Hi")
TOOL_ROUND = [HI, chat(tool_calls=TOOL_CALLS), chat(finish="tool_calls")]
ENDINGS = {
    Outcome.COMPLETE: [
        ["Hi"],
        [*TOOL_ROUND, 0.1, STOP],
        [HI, chat(finish="stop"), chat_envelope([], USAGE)],
        [HI, chat(finish="eos_token"), " Sources: none."],
        [*TOOL_ROUND, chat("", role="assistant", usage=USAGE)],
        [HI, {"error": {"message": "retrying"}}, HI, chat(finish="stop")],
        [HI, chat(finish="length"), HI, chat(finish="stop")],
        [*CLAUDE_HI, {"type": "message_stop"}],
        [RESPONSE_HI, response_event("completed", response={"status": "completed"})],
        [{"error": "boom"}, "A fallback."],
        ["Hi", {"type": "sources", "error": "the index is slow"}],
        [*TOOL_ROUND, {"choices": [{"index": 0, "content_filter_results": {}}]}],
        [HI | {"error": None}, chat(finish="stop")],
    ],
    Outcome.CUT_OFF: [
        [HI],
        [HI, " Sources: none."],
        [HI, chat(finish="stop"), chat(reasoning="Hm")],
        [*TOOL_ROUND, chat("", role="assistant")],
        *([HI, chat(finish=reason)] for reason in ("length", "content_filter", "model_length", "something new")),
        CLAUDE_HI,
        *(
            [*CLAUDE_HI, {"type": "message_delta", "delta": {"stop_reason": reason}}, {"type": "message_stop"}]
            for reason in ("max_tokens", "refusal", "model_context_window_exceeded")
        ),
        [RESPONSE_HI],
        [RESPONSE_HI, response_event("incomplete")],
        [RESPONSE_HI, response_event("completed", response={"status": "incomplete"})],
        *([gemini({"text": "Hi"}, finish=reason)] for reason in ("SAFETY", "RECITATION", "FINISH_REASON_UNSPECIFIED")),
        [bedrock_delta(text="Hi"), {"messageStop": {"stopReason": "guardrail_intervened"}}],
    ],
    Outcome.FAILED: [
        *([HI, error] for error in ({"error": "boom"}, {"error": {"code": 500}}, {"object": "error", "message": "x"})),
        [HI, chat(finish="stop") | {"error": {"code": 502}}],
        [HI, {"error": "boom"}, chat(finish="stop")],
        [HI, {"error": "boom"}, 1.0, STOP],
        *([HI, chat(finish=reason)] for reason in ("error", "abort", "insufficient_system_resource", "network_error")),
        [*CLAUDE_HI, {"type": "error", "error": {"type": "overloaded_error"}}, {"type": "message_stop"}],
        [ollama_chat("Hi"), {"error": "model runner has stopped"}],
        [gemini({"text": "Hi"}, finish="MALFORMED_FUNCTION_CALL")],
        [{"promptFeedback": {"blockReason": "SAFETY"}}],
        [bedrock_delta(text="Hi"), {"modelStreamErrorException": {"message": "x"}}],
        [chat("", role="assistant"), chat(finish="stop")],
        [chat(reasoning_content="Hm"), chat(finish="length")],
        ["<think>Hm</think>\n\n"],
    ],
    Outcome.STOPPED: [
        [HI, 0.1, STOP],
        [*TOOL_ROUND, 2.0, STOP],
        [HI, chat(finish="stop"), Busy(), 0.1, STOP],
        [HI, chat(finish="stop"), 10.0, STOP],
        [chat(tool_calls=TOOL_CALLS), HI, chat(finish="tool_calls"), 2.0, STOP],
    ],
}


@pytest.mark.parametrize(("outcome", "script"), [(outcome, s) for outcome in ENDINGS for s in ENDINGS[outcome]])
def test_the_outcome(outcome, script):
    assert play(script)[1].outcome == outcome


def test_a_server_that_never_says_it_has_finished_is_scored_as_delivered(record):
    scores, _, row = record([step if isinstance(step, float) else chat(step) for step in TEN_WORDS])
    assert (row.outcome, scores.paced.overall > 4) == (Outcome.CUT_OFF, True)


KEEP_ALIVES = ["", " ", chat(), chat(""), chat_envelope([]), {"type": "ping"}, response_event("in_progress"), {"n": 1}]


@pytest.mark.parametrize("keep_alive", KEEP_ALIVES, ids=repr)
def test_keep_alives_do_not_put_off_giving_up(keep_alive):
    answer = play([HI, *[1.0, keep_alive] * 9, HI], give_up_after_s=5)[1]
    assert (answer.text.strip(), answer.outcome, type(answer.error)) == ("Hi", "failed", legato.SourceTimeoutError)
    assert answer.timelines()[0].times_s[-1] == 5


@pytest.mark.parametrize("work", ["a", chat(reasoning="a"), chat(tool_calls=TOOL_CALLS), Busy(), chat("b", index=1)])
def test_progress_puts_off_giving_up(work):
    assert play([HI, *[4.0, work] * 3, chat(finish="stop")], give_up_after_s=5)[1].outcome == Outcome.COMPLETE


def test_a_step_that_hangs_after_another_has_finished_is_no_success():
    answer = play([chat("Plan.", finish="stop"), 9.0, HI], give_up_after_s=5)[1]
    assert (answer.outcome, type(answer.error)) == (Outcome.FAILED, legato.SourceTimeoutError)


def test_giving_up_gives_the_text_then_raises_and_closes_the_source(connect, alone):
    source = Script("Hi", NEVER)
    paced = alone.pace(source, give_up_after_s=0.5)
    with pytest.raises(TimeoutError, match=r"no progress for 0\.5 s"):
        list(paced)
    wait_until(lambda: not connect.readers())
    assert (paced.text, paced.result().outcome, source.closed) == ("Hi", Outcome.FAILED, 1)


def test_the_first_wait_runs_from_the_start_that_is_given(alone):
    paced = alone.pace(Script("Hi"), started_unix_s=time.time() - 100, give_up_after_s=50)
    assert text_of(paced) == "Hi"
    assert 100 <= paced.result().arrived.times_s[0] < 150
    with pytest.raises(legato.InvalidArgumentError, match=r"started_unix_s: .* is not a time\.time\(\)"):
        alone.pace(Script(), started_unix_s=time.monotonic())


def test_sse_is_never_silent_for_over_fifteen_seconds():
    script = [*[chat(reasoning="hm"), 1.0] * 65, *[HI, 0.5] * 40, chat(finish="stop")]
    frames = play(script, as_sse)[0]
    assert [time_s for time_s, frame in frames if frame.startswith(":")] == [15, 30, 45, 60]


def test_events_and_chunks_get_no_heartbeat():
    assert outputs([40.0, "Hi"], as_chunks) == ["Hi"]


class Chunk:
    text = "Hello"


@pytest.mark.parametrize("options", [{}, {"reasoning": "hide"}])
def test_a_source_that_was_not_understood_is_an_error_where_its_text_would_be_lost(alone, options):
    paced, seen = alone.pace(Script(Chunk(), Chunk()), **options), []
    with pytest.raises(legato.InvalidArgumentError, match=r"cannot read chunks of type .*test_endings\.Chunk"):
        seen.extend(paced.chunks() if options else paced.sse())
    assert all(isinstance(frame, str) and "complete" not in frame for frame in seen)


@pytest.mark.parametrize(
    "chunk", [{"token": "Hi"}, {"done": False, "message": "Hi"}, {"event_kind": "x", "text": "Hi"}]
)
def test_neither_a_keep_alive_nor_a_likeness_makes_a_source_understood(chunk):
    assert isinstance(play([{"type": "ping"}, chunk], as_sse)[1].error, legato.InvalidArgumentError)


def test_chunks_that_are_not_understood_pass_with_one_warning_and_no_score(client, caplog):
    source = [{"token": "secret"}, {"token": "b"}]
    paced = client.pace(Script(*source))
    assert list(paced.chunks()) == source
    (warning,) = [entry.getMessage() for entry in caplog.records if "cannot read" in entry.getMessage()]
    assert "dict with the keys token" in warning
    assert "secret" not in warning
    assert (paced.result().outcome, paced.result().scores) == (Outcome.FAILED, None)


def test_chunks_that_are_not_understood_stop_the_indicator():
    events = outputs([1.0, *[b"x", 0.1] * 50])
    assert [type(event) for event in events] == [ThinkingStarted, ThinkingStopped, *[Other] * 50]


class Abort(BaseException):
    pass


@pytest.mark.parametrize("error", [Abort, GeneratorExit, asyncio.CancelledError])
def test_whatever_an_async_source_raises_reaches_the_consumer(nowhere, error):
    async def source():
        yield "Hi"
        raise error

    async def main():
        paced = legato.AsyncClient(nowhere).pace(source)
        with pytest.raises(error):
            async for _ in paced:
                pass
        return await paced.result()

    result = asyncio.run(main())
    assert (result.text, result.outcome) == ("Hi", Outcome.FAILED)


def test_a_second_consumer_is_refused_while_the_first_waits(alone):
    gate, thinking, text = threading.Event(), threading.Event(), []
    with alone.pace(Script(gate, "Hi")) as paced:
        first = threading.Thread(target=lambda: text.extend(paced.chunks(lambda _: thinking.set())))
        first.start()
        thinking.wait(30)
        time.sleep(0.2)
        with pytest.raises(legato.LegatoError, match="one consumer at a time"):
            list(paced)
        gate.set()
        first.join()
    assert text == ["Hi"]


def test_a_consumer_that_was_taken_over_cannot_go_on(alone):
    with alone.pace(Script(itertools.cycle(["word ", 0.01]))) as paced:
        first, second = paced.chunks(), paced.chunks()
        next(first), next(second)
        with pytest.raises(legato.LegatoError, match="one consumer at a time"):
            next(first)
        assert next(second)


def test_a_huge_chunk_has_a_result(client):
    paced = client.pace(Script("x" * 4_200_000), limits=Limits(max_drain_s=0))
    assert len(text_of(paced)) == 4_200_000
    assert sum(paced.result().arrived.tokens) == 1_050_000
    assert paced.result().scores is not None


def test_a_stream_whose_first_request_for_a_plan_failed_asks_again(connect, service):
    tokens = itertools.chain(["not\na token"], itertools.repeat(""))
    with connect(service.address, token=lambda: next(tokens)).pace(Script(itertools.cycle(["a ", 0.02]))) as paced:
        assert wait_until(lambda: paced.recommendation)
