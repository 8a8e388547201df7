"""Opening, reading, failing and stopping, with one body for both clients. Gates stand in for timing."""

import contextvars
import itertools
import json
import threading
import time

import pytest

import legato
from legato import Limits, Outcome, Text, ThinkingStarted, ThinkingStopped
from legato.streaming.answer import MAX_WAITING_CHUNKS
from tests.support.llm_clients import Script, text_of, wait_until

NEVER = threading.Event()
# The first text is cut into frames for as long as the service is away.
PAGE = "word " * 2000


def test_text_is_whole_with_the_service_down(alone):
    source = Script("The total ", "is 42.")
    with alone.pace(source, answer_id="a1") as paced:
        assert text_of(paced) == "The total is 42."
    result = paced.result()
    assert (result.answer_id, result.text, result.outcome) == ("a1", "The total is 42.", Outcome.COMPLETE)
    assert (result.scores, result.recommendation, result.plan.passthrough) == (None, None, False)
    assert sum(result.arrived.tokens) == sum(result.shown.tokens) == 4
    assert source.closed == 1


def test_all_the_text_comes_out_and_then_the_same_error(alone):
    error, seen = ConnectionError("gone"), []
    source = Script("The total is ", "42", error)
    with pytest.raises(ConnectionError) as raised, alone.pace(source) as paced:
        seen.extend(paced)
    assert raised.value is error
    assert text_of(seen) == "The total is 42"
    assert (paced.result().outcome, source.closed) == (Outcome.FAILED, 1)


def test_an_error_in_opening_is_the_callers_too(alone):
    def refuse():
        raise PermissionError("bad key")

    with pytest.raises(PermissionError, match="bad key"):
        list(alone.pace(refuse))


def test_the_indicator_runs_from_a_timer_returns_mid_answer_and_always_stops(alone):
    gates = [threading.Event(), threading.Event()]
    waits, switches = iter(gates), []

    def on_thinking(on):
        switches.append(on)
        if on:
            next(waits).set()

    assert "".join(alone.pace(Script(gates[0], "Hi", gates[1])).chunks(on_thinking)) == "Hi"
    assert switches == [True, False, True, False]


def test_leaving_an_endless_answer_closes_the_source_once_and_leaves_nothing(connect, alone):
    source = Script(itertools.cycle([PAGE[:200], 0.001]))
    with alone.pace(source) as paced:
        first = next(event for event in paced if isinstance(event, Text))
        wait_until(lambda: source.given > 2)
    wait_until(lambda: not connect.readers())
    paced.close()
    result = paced.result()
    assert source.closed == 1
    assert (result.outcome, result.text) == (Outcome.STOPPED, first.text)
    assert result.text + result.unshown_text == PAGE[:200] * len(result.arrived.tokens)
    assert (paced.text, paced.unshown_text) == (result.text, result.unshown_text)


def test_without_a_with_block_closing_the_iterator_stops_the_answer(connect, alone):
    source = Script("Hi", NEVER)
    frames = alone.pace(source).sse()
    next(frames)
    frames.close()
    wait_until(lambda: not connect.readers())
    assert source.closed == 1


def test_inside_a_with_block_a_second_loop_goes_on_where_the_first_left(alone):
    with alone.pace(Script("one ", "two ", "three")) as paced:
        first = next(iter(paced.chunks()))
        assert first + "".join(paced.chunks()) == "one two three"


def test_stop_from_another_thread_ends_a_silent_answer_and_its_indicator(connect, alone):
    source, events = Script(NEVER), []
    with alone.pace(source) as paced:
        stop = paced.wrapped.stop if connect.is_async else paced.stop
        for event in paced:
            events.append(event)
            threading.Timer(0.01, stop).start()
    assert events == [ThinkingStarted(), ThinkingStopped()]
    wait_until(lambda: not connect.readers())
    assert (paced.result().outcome, source.closed) == (Outcome.STOPPED, 1)


def test_an_answer_closed_before_it_starts_closes_a_stream_and_opens_none(connect, alone):
    source, opened = Script("Hi"), []
    alone.pace(source).close()
    alone.pace(lambda: opened.append(1)).close()
    wait_until(lambda: not connect.readers())
    assert (source.closed, source.given, opened) == (1, 0, [])


def test_a_generator_is_closed_in_the_context_of_the_caller(connect, nowhere):
    request_id, closed_in = contextvars.ContextVar("request_id"), []

    def words():
        try:
            yield from itertools.repeat("word ")
        finally:
            closed_in.append(request_id.get())

    async def async_words():
        try:
            while True:
                yield "word "
        finally:
            closed_in.append(request_id.get())

    request_id.set("r1")
    with connect(nowhere).pace(async_words if connect.is_async else words) as paced:
        next(event for event in paced if isinstance(event, Text))
    wait_until(lambda: not connect.readers())
    assert closed_in == ["r1"]


def test_skip_shows_what_is_waiting_at_once(alone):
    gate = threading.Event()
    with alone.pace(Script(PAGE, gate, PAGE), limits=Limits(max_lag_s=60)) as paced:
        wait_until(lambda: paced.unshown_text)
        paced.skip()
        gate.set()
        assert list(paced.chunks()) == [PAGE, PAGE]


def test_the_source_is_read_while_the_reader_is_away_but_only_so_far(alone):
    total = MAX_WAITING_CHUNKS + 500
    source = Script(itertools.repeat("a", total))
    with alone.pace(source, limits=Limits(max_drain_s=0)) as paced:
        wait_until(lambda: source.given >= MAX_WAITING_CHUNKS)
        time.sleep(0.05)
        assert source.given == MAX_WAITING_CHUNKS
        assert text_of(paced) == "a" * total
    assert sum(paced.result().arrived.busy_s) >= 0.05


def test_sse_frames_keep_text_as_text_and_end_with_the_outcome(alone):
    text, frames = 'a\n\nevent: done\ndata: {}\r\n\u2028</script>"\ud83d', []
    with pytest.raises(TimeoutError):
        frames.extend(alone.pace(Script(text, {"usage": 1}, TimeoutError()), answer_id="a1").sse())
    lines = [frame.splitlines() for frame in frames]
    assert {len(frame) for frame in lines} == {3}
    parsed = [(event.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for event, data, _ in lines]
    assert "".join(data["text"] for event, data in parsed if event == "text") == text
    assert [data for event, data in parsed if event == "done"] == [{"answer_id": "a1", "outcome": "failed"}]
    assert parsed[-1][0] == "done"


def test_mistakes_are_named(alone):
    with pytest.raises(legato.InvalidArgumentError, match="reasoning: 'no' must be one of keep, show, hide"):
        alone.pace(Script(), reasoning="no")
    with pytest.raises(legato.InvalidArgumentError, match="user_id: 300 bytes"):
        alone.pace(Script(), user_id="u" * 300)
    with pytest.raises(TypeError, match="userid"):
        alone.pace(Script(), userid="u1")
    with pytest.raises(legato.InvalidArgumentError, match="source: int is not"):
        list(alone.pace(7))
    with pytest.raises(legato.LegatoError, match="no result yet"):
        alone.pace(Script()).result()
