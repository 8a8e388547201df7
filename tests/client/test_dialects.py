"""Each provider's own package, against a server on loopback. Its chunks are then read again as dicts."""

import dataclasses
import threading
from contextlib import closing

import pytest
from langchain_core.messages import AIMessageChunk
from pydantic_ai.messages import PartStartEvent, TextPart

import legato
from legato import Limits, Outcome
from legato.streaming.output import as_chunks
from tests.support.dialects import PROVIDERS, TEXT, bedrock_delta, gemini, ollama_chat
from tests.support.live_answer import outputs, play
from tests.support.llm import llm  # noqa: F401
from tests.support.llm_chunks import anthropic_message, chat
from tests.support.llm_clients import Clients, text_of, wait_until

ANSWER = "".join(TEXT)


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return PROVIDERS[request.param]


@pytest.fixture
def pace(provider, llm, nowhere):  # noqa: F811
    def pace(reason, **options):
        llm.play([*map(provider.encode, provider.body + (provider.ending(reason) if reason else []))])
        return clients(nowhere).pace(lambda: provider.open(llm.url), limits=Limits(max_drain_s=0.05), **options)

    with closing(Clients(provider.is_async)) as clients:
        yield pace


def as_plain(item):
    if hasattr(item, "model_dump"):
        return item.model_dump(mode="json", warnings=False)
    if dataclasses.is_dataclass(item):
        return {name: as_plain(value) for name, value in vars(item).items() if not name.startswith("_")}
    if isinstance(item, dict):
        return {name: as_plain(value) for name, value in item.items()}
    return list(map(as_plain, item)) if isinstance(item, tuple | list) else item


def test_a_langchain_chunk_of_several_blocks_adds_up_to_the_same_message():
    blocks = [
        {"type": "thinking", "thinking": "Let me think about it.", "index": 0},
        {"type": "text", "text": ANSWER, "index": 1},
    ]
    chunk = AIMessageChunk(blocks, usage_metadata={"input_tokens": 3, "output_tokens": 9, "total_tokens": 12})
    first, *rest = outputs([chunk], as_chunks, reasoning="show")
    assert len(rest) > 1
    assert ((first + rest).content, (first + rest).usage_metadata) == (blocks, chunk.usage_metadata)


@pytest.mark.parametrize("form", [lambda event: event, as_plain], ids=["objects", "dicts"])
def test_a_pydantic_ai_part_that_is_cut_starts_once_and_goes_on_in_deltas(form):
    start, *deltas = as_plain(outputs([form(PartStartEvent(index=2, part=TextPart(ANSWER)))], as_chunks))
    assert {(event["event_kind"], event["index"]) for event in deltas} == {("part_delta", 2)}
    assert start["part"]["content"] + "".join(event["delta"]["content_delta"] for event in deltas) == ANSWER


def test_text_and_reasoning_are_read_and_the_chunks_can_be_cut(provider, pace):
    paced = pace(provider.reasons[0], reasoning="show")
    chunks = list(paced.chunks())
    assert (provider.text_of(chunks), paced.text, paced.result().outcome) == (ANSWER, ANSWER, Outcome.COMPLETE)

    # On a virtual clock the cuts are certain. Paced chunks are a stream of the same dialect.
    cut = outputs([step for chunk in chunks for step in (chunk, 0.0)], as_chunks, reasoning="show")
    assert len(cut) > len(chunks) or len(chunks) > len(provider.body) + 6
    assert provider.text_of(cut) == ANSWER
    for script in (cut, as_plain(cut), outputs(as_plain(chunks), as_chunks, reasoning="show")):
        timed, answer = play(script, reasoning="show")
        events = [event for _, event in timed]
        assert (text_of(events, reasoning=True), text_of(events)) == (provider.reasoning, ANSWER)
        assert answer.outcome == Outcome.COMPLETE
        assert "secret" not in repr(outputs(script, as_chunks, reasoning="hide"))


def test_hidden_reasoning_is_in_no_chunk(provider, pace):
    paced = pace(provider.reasons[0], reasoning="hide")
    chunks = list(paced.chunks())
    assert provider.text_of(chunks) == ANSWER
    assert not [word for word in ("secret", "of thought") if word in repr(chunks) + repr(as_plain(chunks))]


@pytest.mark.parametrize("ends", [True, False], ids=["length", "no end"])
def test_a_cut_off_answer_is_not_complete(provider, pace, ends):
    paced = pace(provider.reasons[1] if ends else None)
    list(paced)
    assert (paced.text, paced.result().outcome) == (ANSWER, Outcome.CUT_OFF)


def test_stop_hangs_up_on_bedrock(llm, nowhere):  # noqa: F811
    bedrock = PROVIDERS["bedrock"]
    llm.play([*map(bedrock.encode, bedrock.body), threading.Event()])
    with legato.Client(nowhere).pace(lambda: bedrock.open(llm.url)) as paced:
        next(event for event in paced if isinstance(event, legato.Text))
    wait_until(llm.caller_left.is_set)


def test_a_cut_ollama_chunk_is_done_only_in_its_last_part():
    last = ollama_chat(ANSWER, tool_name="t") | {"done": True, "done_reason": "stop", "eval_count": 5}
    *parts, end = outputs([last], as_chunks)
    assert parts == [ollama_chat(part["message"]["content"]) for part in parts] != []
    assert end == last | {"message": last["message"] | {"content": end["message"]["content"]}}


def test_geminis_parts_keep_their_order_and_their_signatures():
    image = {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}
    source = gemini(
        {"text": "See: ", "thoughtSignature": "a"}, image, {"text": ANSWER, "thoughtSignature": "b"}, finish="STOP"
    )
    chunks = outputs([source], as_chunks)
    parts = [part for chunk in chunks for part in chunk["candidates"][0]["content"]["parts"]]
    assert parts[:2] == [{"text": "See: ", "thoughtSignature": "a"}, image]
    assert "".join(part["text"] for part in parts[2:]) == ANSWER
    assert [part.get("thoughtSignature") for part in parts[-2:]] == [None, "b"]
    assert ["usageMetadata" in chunk for chunk in chunks].count(True) == 1
    assert chunks[-1]["candidates"][0]["finishReason"] == "STOP"


def test_text_in_a_blocks_start_is_not_lost_and_the_block_starts_once():
    events = outputs(anthropic_message([{"type": "text", "text": ANSWER}]), as_chunks)
    (start,) = [event["content_block"]["text"] for event in events if event["type"] == "content_block_start"]
    rest = [event["delta"]["text"] for event in events if event["type"] == "content_block_delta"]
    assert rest
    assert start + "".join(rest) == ANSWER


TOOL_CALLS = {
    "ollama": [ollama_chat(tool_calls=[{"function": {"name": "f"}}]), ollama_chat() | {"done": True}],
    "gemini": [gemini({"functionCall": {"name": "f"}}, finish="STOP")],
    "bedrock": [
        {"contentBlockStart": {"start": {"toolUse": {"name": "f"}}}},
        bedrock_delta(toolUse={"input": "{}"}),
        {"messageStop": {"stopReason": "tool_use"}},
    ],
    "chat": [chat(tool_calls=[{"function": {"name": "f"}}]), chat(finish="tool_calls")],
    "langchain": [{"type": "AIMessageChunk", "content": "", "tool_call_chunks": [{"name": "f"}]}],
    "pydantic-ai": [{"event_kind": "part_start", "index": 0, "part": {"part_kind": "tool-call", "tool_name": "f"}}],
}


@pytest.mark.parametrize("script", TOOL_CALLS.values(), ids=TOOL_CALLS)
def test_an_answer_that_is_only_a_tool_call_is_complete_and_hiding_spares_it(script):
    timed, answer = play([5.0, *script], as_chunks, reasoning="hide")
    assert [chunk for _, chunk in timed] == script
    assert answer.outcome == Outcome.COMPLETE
    assert answer.timelines()[1].is_empty
