"""Chunks go in and come out on a virtual clock, so that where they are cut is certain."""

import copy
from types import SimpleNamespace

import pytest
from anthropic.types import RawContentBlockDeltaEvent
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionChunk

from legato import Busy, Other, Reading, Text
from legato.streaming.output import as_chunks, as_events, as_sse
from tests.support.live_answer import outputs, play
from tests.support.llm_chunks import (
    LOGPROBS,
    TOOL_CALLS,
    USAGE,
    anthropic_message,
    chat,
    chat_envelope,
    response_event,
    text_block,
    thinking_block,
    tool_block,
)
from tests.support.llm_clients import text_of

LONG = "The quick brown fox jumps over the lazy dog, twice over. "


def deltas(chunks, field):
    return "".join(choice["delta"].get(field) or "" for c in chunks for choice in c["choices"] if not choice["index"])


@pytest.mark.parametrize("typed", [False, True])
def test_a_cut_chunk_has_its_role_first_and_all_other_metadata_last(typed):
    source = chat(LONG, role="assistant", finish="stop", usage=USAGE, logprobs=LOGPROBS, signature="s") | {"x_cost": 2}
    before = copy.deepcopy(source)
    chunk = ChatCompletionChunk.model_validate(source) if typed else source
    parts = outputs([chunk], as_chunks)
    assert len(parts) > 3
    assert {type(part) for part in parts} == {type(chunk)}
    parts = [part.to_dict() if typed else part for part in parts]

    assert deltas(parts, "content") == LONG
    assert {part["id"] for part in parts} == {"c1"}
    none = [None] * (len(parts) - 1)
    choices = [part["choices"][0] for part in parts]
    assert [choice["delta"]["role"] for choice in choices] == ["assistant", *none]
    assert [choice["delta"]["signature"] for choice in choices] == [*none, "s"]
    assert [choice["finish_reason"] for choice in choices] == [*none, "stop"]
    assert [choice["logprobs"] for choice in choices] == [*none, LOGPROBS]
    assert [(part["usage"], part["x_cost"]) for part in parts] == [(None, None)] * len(none) + [(USAGE, 2)]
    assert (chunk.to_dict() if typed else chunk) == before


def test_chunks_that_need_no_cut_are_the_same_objects_in_the_same_order():
    odd = [object(), 7, None, b"x", {"choices": None}, {"choices": [None]}, {"type": ["x"]}, chat([{"text": "x"}])]
    script = [chat("", role="assistant"), chat("Hi"), chat("B", index=1), chat(signature="s"), *odd, chat("!")]
    script += [chat(finish="stop"), chat_envelope([], USAGE)]
    chunks = outputs([step for chunk in script for step in (chunk, 0.1)], as_chunks)
    assert list(map(id, chunks)) == list(map(id, script))


def test_a_second_choice_comes_out_once_and_is_not_the_answer():
    both = chat_envelope(chat("other", index=1)["choices"] + chat(LONG)["choices"])
    timed, state = play([both], as_chunks)
    assert state.text == deltas([chunk for _, chunk in timed], "content") == LONG
    assert [c["delta"]["content"] for _, chunk in timed for c in chunk["choices"] if c["index"]] == ["other"]


def test_as_events_metadata_follows_its_text_once():
    *texts, last = outputs([chat(LONG, finish="length", usage=USAGE)], as_events)
    assert text_of(texts) == LONG
    assert not any(isinstance(event, Other) for event in texts)
    assert last == Other(chat("", finish="length", usage=USAGE))


def test_responses_events_keep_their_logprobs_on_the_last_part():
    done = response_event("output_text.done", text=LONG)
    *parts, last = outputs([response_event("output_text.delta", delta=LONG, logprobs=[1]), done], as_chunks)
    assert last is done
    assert "".join(part["delta"] for part in parts) == LONG
    assert [part["logprobs"] for part in parts][-2:] == [[], [1]]


def test_anthropic_objects_and_plain_objects_are_cut_too():
    event = RawContentBlockDeltaEvent.model_validate(anthropic_message(text_block(LONG))[2])
    plain = SimpleNamespace(type=event.type, delta=SimpleNamespace(text=LONG))
    for chunk in (event, plain):
        parts = outputs([chunk], as_chunks)
        assert len(parts) > 3
        assert "".join(part.delta.text for part in parts) == chunk.delta.text == LONG


REASONED = {
    "reasoning_content": [chat(reasoning_content=LONG), chat("Yes.")],
    "both fields": [chat(reasoning_content=LONG, reasoning=LONG), chat("Yes.")],
    "one chunk": [chat("Yes.", reasoning=LONG)],
    "thinking block": anthropic_message(thinking_block(LONG), text_block("Yes.")),
    "responses": [
        response_event("reasoning_summary_text.delta", delta=LONG),
        response_event("output_text.delta", delta="Yes."),
    ],
    "tags": [chat("<th"), chat(f"ink>{LONG}</"), chat(""), chat("think>\n"), chat("\nYes.")],
}


@pytest.mark.parametrize("script", REASONED.values(), ids=REASONED)
def test_reasoning_is_shown_apart_or_hidden(script):
    shown = outputs(script, as_events, reasoning="show")
    assert (text_of(shown, reasoning=True), text_of(shown)) == (LONG, "Yes.")
    for form in (as_events, as_sse):
        hidden = outputs(script, form, reasoning="hide")
        assert "quick" not in repr(hidden)
    assert "quick" not in repr(outputs(script, as_chunks, reasoning="hide"))
    assert text_of(outputs(script, as_events, reasoning="hide")) == "Yes."


@pytest.mark.parametrize("script", REASONED.values(), ids=REASONED)
def test_by_default_reasoning_is_not_shown_and_a_gateway_loses_none(script):
    events = outputs(script, as_events)
    assert [event.text for event in events if isinstance(event, Text) and event.reasoning] == []
    assert text_of(events) == "Yes."
    assert "quick" not in repr(outputs(script, as_sse))
    assert LONG in repr(outputs(script, as_chunks))


def test_hiding_spares_tool_input_later_tags_and_the_logprobs_of_a_plain_answer():
    tool = {"type": "content_block_stop", "content_block": {"type": "tool_use", "input": {"reasoning": "why"}}}
    script = [
        chat("Use ", logprobs=LOGPROBS),
        chat("<think>"),
        tool,
        {"type": "input_json", "snapshot": {"thinking": "x"}},
    ]
    assert outputs([step for chunk in script for step in (chunk, 0.2)], as_chunks, reasoning="hide") == script


def test_a_refusal_is_text():
    assert text_of(outputs([chat(refusal=LONG)], as_events)) == LONG
    assert deltas(outputs([chat(refusal=LONG)], as_chunks), "refusal") == LONG


def test_hiding_reasoning_keeps_the_fields_beside_it():
    script = [chat(reasoning_content="hm", role="assistant"), chat("<think>hm", finish="length")]
    first, last = outputs(script, as_chunks, reasoning="hide")
    assert first == chat(reasoning_content="", role="assistant")
    assert last == chat("", finish="length")
    signed = outputs(anthropic_message(thinking_block("hm")), as_chunks, reasoning="hide")
    assert "'signature': 's'" in repr(signed)


@given(
    st.lists(st.sampled_from(["<think>", "</think>", "<", "</thi", "\n", " ", "a", "好"]), max_size=10).map("".join),
    st.sets(st.integers(1, 40)),
    st.booleans(),
)
def test_tags_mean_the_same_however_they_are_chunked_and_nothing_is_lost(text, cuts, wrapped):
    edges = [0, *sorted(cuts), None]
    pieces = [text[a:b] for a, b in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    script = [*map(chat, pieces), chat(finish="stop")] if wrapped else pieces
    chunks = outputs(script, as_chunks)
    assert (deltas(chunks, "content") if wrapped else "".join(chunks)) == text
    assert not wrapped or chunks[-1] is script[-1]

    reasoning, answer = "", text
    while answer.lstrip().startswith("<think>"):
        more, _, rest = answer.lstrip().removeprefix("<think>").partition("</think>")
        if more.startswith(" a"):
            break  # A sentence about the tag.
        reasoning, answer = reasoning + more, rest
    assert not wrapped or deltas(outputs(script, as_chunks, reasoning="show"), "content") == text
    events = outputs(script, as_events, reasoning="show")
    assert text_of(outputs(script, as_events)) == text_of(events)
    assert (text_of(events, reasoning=True), text_of(events).lstrip()) == (reasoning, answer.lstrip())
    assert "<think> a" in text or text_of(outputs(script, as_events, reasoning="hide")) == text_of(events)


TOOL_USE = {
    "chat": ([chat(LONG), chat(tool_calls=TOOL_CALLS)], [chat("Done.")]),
    "chat, in one chunk": ([chat(LONG, tool_calls=TOOL_CALLS)], [chat("Done.")]),
    "anthropic": (anthropic_message(text_block(LONG), tool_block()), anthropic_message(text_block("Done."))),
    "responses": (
        [
            response_event("output_text.delta", delta=LONG),
            response_event("output_item.added", item={"type": "function_call", "name": "look"}),
        ],
        [response_event("output_text.delta", delta="Done.")],
    ),
}


@pytest.mark.parametrize(("first", "second"), TOOL_USE.values(), ids=TOOL_USE)
def test_a_tool_call_follows_its_text_at_once_and_its_time_is_no_stall(first, second):
    timed, state = play([*first, 6.0, *second], as_events)
    (call_at,) = [at for at, (_, e) in enumerate(timed) if isinstance(e, Other) and "look" in repr(e)]
    assert timed[call_at][0] == 0
    assert text_of(event for _, event in timed[:call_at]) == LONG
    assert state.text == LONG + "Done."
    arrived, shown = state.timelines()
    assert arrived.busy_s == [0, 6]
    assert sum(shown.indicator_s) == pytest.approx(5)


def test_busy_marks_a_tool_among_strings_and_is_not_passed_on():
    timed, state = play([LONG, Busy(), 6.0, "<think>hm</think>", "Done."], as_chunks, reasoning="hide")
    assert timed[0] == (0, LONG)
    assert "".join(text for _, text in timed) == LONG + "Done."
    assert state.timelines()[0].busy_s == [0, 6]


@pytest.mark.parametrize(("reasoning", "first_seen_s"), [("show", 1), ("hide", 20), ("keep", 20)])
def test_the_first_wait_runs_from_the_request_to_what_could_be_seen(reasoning, first_seen_s):
    script = [0.05, chat("", role="assistant"), 0.95, chat(reasoning_content="hm"), 19.0, chat("Yes.")]
    arrived, shown = play(script, as_events, reasoning=reasoning)[1].timelines()
    assert shown.times_s[0] == arrived.times_s[0] == pytest.approx(first_seen_s)


def test_another_type_needs_only_a_small_adapter():
    class Pairs:
        def read(self, chunk):
            return Reading(text=chunk[0], metadata=chunk[1] is not None) if isinstance(chunk, tuple) else None

        def rebuild(self, chunk, part: Text):
            return part.text, chunk[1] if part.last else None

    texts, marks = zip(*outputs([(LONG, "end")], as_chunks, adapter=Pairs()), strict=True)
    assert "".join(texts) == LONG
    assert marks[-2:] == (None, "end")
