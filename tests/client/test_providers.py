"""The real openai and anthropic packages, against a server on loopback."""

import asyncio
import itertools
import threading

import anthropic
import openai
import pytest

from legato import InvalidArgumentError, Limits, Other, Outcome, Text, ThinkingStarted
from tests.support.llm import HANG_UP, llm  # noqa: F401
from tests.support.llm_chunks import (
    TOOL_CALLS,
    USAGE,
    anthropic_message,
    chat,
    chat_envelope,
    reasoned_response,
    response_event,
    text_block,
    thinking_block,
)
from tests.support.llm_clients import text_of, wait_until

ANSWER = "Paris is the capital of France, and has been for most of its history."
ASK = {"model": "m", "messages": [{"role": "user", "content": "Capital?"}]}
QUICK = Limits(max_drain_s=0.1)


@pytest.fixture
def server(llm):  # noqa: F811
    return llm


@pytest.fixture
def gpt(connect, server):
    return (openai.AsyncOpenAI if connect.is_async else openai.OpenAI)(base_url=server.url, api_key="k", max_retries=0)


@pytest.fixture
def claude(connect, server):
    kind = anthropic.AsyncAnthropic if connect.is_async else anthropic.Anthropic
    return kind(base_url=server.url, api_key="k", max_retries=0)


def test_chat_chunks_stay_chat_chunks(alone, server, gpt):
    server.play(
        [
            chat("", role="assistant"),
            chat(reasoning_content="Hm."),
            chat(ANSWER, finish="stop"),
            chat_envelope([], USAGE),
        ]
    )
    chunks = list(alone.pace(lambda: gpt.chat.completions.create(**ASK, stream=True), limits=QUICK).chunks())
    assert {type(chunk) for chunk in chunks} == {openai.types.chat.ChatCompletionChunk}

    # The package's own accumulator must make the same message of them.
    totals = openai.lib.streaming.chat.ChatCompletionStreamState()
    for chunk in chunks:
        totals.handle_chunk(chunk)
    completion = totals.get_final_completion()
    choice = completion.choices[0]
    assert (choice.message.role, choice.message.content, choice.message.reasoning_content) == (
        "assistant",
        ANSWER,
        "Hm.",
    )
    assert (choice.finish_reason, completion.usage.total_tokens) == ("stop", 8)


def test_a_response_that_was_not_streamed_is_refused(alone):
    with pytest.raises(InvalidArgumentError, match=r"ChatCompletion is not a stream.*stream=True"):
        list(alone.pace(lambda: openai.types.chat.ChatCompletion.model_construct(id="c1", choices=[])))


def test_responses_events(alone, server, gpt):
    server.play([response_event("output_text.delta", delta=ANSWER), response_event("output_text.done", text=ANSWER)])
    events = list(alone.pace(lambda: gpt.responses.create(model="m", input="Capital?", stream=True), limits=QUICK))
    assert text_of(events) == ANSWER
    assert [event.chunk.type for event in events if isinstance(event, Other)] == ["response.output_text.done"]


@pytest.mark.parametrize("helper", [False, True])
def test_anthropic_events_raw_or_through_the_streaming_helper(alone, server, claude, helper):
    server.play(anthropic_message(thinking_block("Hm."), text_block(ANSWER[:20], ANSWER[20:])))

    def ask():
        return (
            claude.messages.stream(**ASK, max_tokens=9)
            if helper
            else claude.messages.create(**ASK, max_tokens=9, stream=True)
        )

    events = list(alone.pace(ask, limits=QUICK, reasoning="show"))
    assert (text_of(events, reasoning=True), text_of(events)) == ("Hm.", ANSWER)
    assert [event.chunk.type for event in events if isinstance(event, Other)][-1] == "message_stop"


TAGGED = ["<thi", "nk>A ", "secret", ".</think>\n", ANSWER]
HELPERS = {
    "chat": ("chat", [chat("", role="assistant"), chat(reasoning_content="secret"), chat(ANSWER, finish="stop")]),
    "chat with tags": ("chat", [chat("", role="assistant"), *map(chat, TAGGED), chat(finish="stop")]),
    "responses": ("responses", reasoned_response("secret", ANSWER)),
    "messages": ("messages", anthropic_message(thinking_block("secret"), text_block(ANSWER))),
    "messages with tags": ("messages", anthropic_message(text_block(*TAGGED))),
}


def helper_of(api, gpt, claude):
    if api == "messages":
        return claude.messages.stream(**ASK, max_tokens=9)
    return gpt.chat.completions.stream(**ASK) if api == "chat" else gpt.responses.stream(model="m", input="Capital?")


@pytest.mark.parametrize(("api", "script"), HELPERS.values(), ids=HELPERS)
def test_streaming_helpers_are_paced_and_repeat_no_hidden_reasoning(alone, server, gpt, claude, api, script):
    for reasoning in ("keep", "hide"):
        server.play(script)
        paced = alone.pace(helper_of(api, gpt, claude), limits=Limits(max_drain_s=0.02), reasoning=reasoning)
        sent = "".join(event.model_dump_json(warnings=False) for event in list(paced.chunks()))
        assert paced.text == ANSWER
        assert ("secret" in sent) == (reasoning == "keep")


def test_late_headers_are_timed_and_get_an_indicator(connect, alone, server, gpt, claude):
    late_s = 4.0 if connect.is_async else 1.0
    indicator_seen = threading.Event()
    with_both = [
        (lambda: gpt.chat.completions.create(**ASK, stream=True), [chat(ANSWER)]),
        (lambda: claude.messages.create(**ASK, max_tokens=9, stream=True), anthropic_message(text_block(ANSWER))),
    ]
    answers = []
    for ask, script in with_both:
        server.play([late_s, indicator_seen, *script])
        answers.append(alone.pace(ask, limits=QUICK).__enter__())
        wait_until(server.scripts.empty)
    assert [next(iter(paced)) for paced in answers] == [ThinkingStarted()] * 2
    indicator_seen.set()
    for paced in answers:
        assert text_of(paced) == ANSWER
        assert paced.result().arrived.times_s[0] >= late_s
        assert paced.result().shown.indicator_s[0] > 0


@pytest.mark.parametrize("silent", [False, True])
def test_stop_hangs_up_on_the_model(connect, alone, server, gpt, silent):
    server.play([chat("Well"), threading.Event()] if silent else itertools.cycle([chat("and on "), 0.01]))
    with alone.pace(lambda: gpt.chat.completions.create(**ASK, stream=True)) as paced:
        next(event for event in paced if isinstance(event, Text))
    wait_until(server.caller_left.is_set)
    wait_until(lambda: not connect.readers())


@pytest.mark.parametrize(
    ("api", "opening"),
    [
        ("chat", [chat("Well", role="assistant")]),
        ("responses", reasoned_response("Hm.", "Well")[:-2]),
        ("messages", anthropic_message(text_block("Well"))[:3]),
    ],
)
def test_stop_hangs_up_through_a_streaming_helper(connect, alone, server, gpt, claude, api, opening):
    server.play([*opening, threading.Event()])
    with alone.pace(helper_of(api, gpt, claude)) as paced:
        next(event for event in paced if isinstance(event, Text))
    wait_until(server.caller_left.is_set)
    wait_until(lambda: not connect.readers())


def test_a_dropped_connection_gives_the_text_and_then_the_packages_error(alone, server, gpt):
    server.play([chat("The total is "), chat("42"), HANG_UP])
    paced = alone.pace(lambda: gpt.chat.completions.create(**ASK, stream=True), limits=QUICK)
    with pytest.raises(Exception, match=r"(?i)connection"):
        list(paced)
    assert (paced.text, paced.result().outcome) == ("The total is 42", Outcome.FAILED)


def test_one_answer_spans_two_streams_and_a_tool(connect, alone, server, gpt):
    server.play([chat("Let me check. "), chat(tool_calls=TOOL_CALLS), chat(finish="tool_calls")], [chat("Done.")])
    tool_done = threading.Event()

    def agent():
        with gpt.chat.completions.create(**ASK, stream=True) as stream:
            yield from stream
        tool_done.wait(30)
        with gpt.chat.completions.create(**ASK, stream=True) as stream:
            yield from stream

    async def async_agent():
        async with await gpt.chat.completions.create(**ASK, stream=True) as stream:
            async for chunk in stream:
                yield chunk
        await asyncio.to_thread(tool_done.wait, 30)
        async with await gpt.chat.completions.create(**ASK, stream=True) as stream:
            async for chunk in stream:
                yield chunk

    paced = alone.pace(async_agent if connect.is_async else agent, limits=QUICK)
    for event in paced:
        if isinstance(event, ThinkingStarted) and paced.text:
            tool_done.set()
    result = paced.result()
    assert result.text == "Let me check. Done."
    assert result.arrived.busy_s[1] > 0.5 * (result.arrived.times_s[1] - result.arrived.times_s[0])
