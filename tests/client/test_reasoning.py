"""Reasoning is shown once, or hidden wherever it is. The answer is never taken for it."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from legato import Busy, Outcome, Reading, Text
from legato.streaming.output import as_chunks, as_events, as_sse
from tests.support.dialects import bedrock_delta, gemini, ollama_chat
from tests.support.live_answer import outputs, play
from tests.support.llm_chunks import TOOL_CALLS, anthropic_message, chat, response_event, text_block, tool_block
from tests.support.llm_clients import text_of

YES = chat("Yes.", finish="stop")
SPELLED = {"content": [{"token": "secret"}]}
LEAKS = {
    "thought tags": ["<thought>secret", "</thought>", "Yes."],
    "thinking tags": ["<thinking>secret</thinking>Yes."],
    "two blocks": ["<think>a</think>\n<think>secret</think>Yes."],
    "a tool inside": ["<think>", "a", Busy(), "secret", "</think>", "Yes."],
    "a tool inside a tag": ["<th", Busy(), "ink>secret</th", Busy(), "ink>Yes."],
    "a tool call inside": [
        chat("<think>a"),
        chat(tool_calls=TOOL_CALLS, finish="tool_calls"),
        chat("secret</think>"),
        YES,
    ],
    "continued after a limit": [chat("<think>a", finish="length"), chat("secret</think>"), YES],
    "lower case and a tool": [
        chat("<think> a secret"),
        chat(tool_calls=TOOL_CALLS, finish="tool_calls"),
        chat("</think>"),
        YES,
    ],
    "after the caller's text": ["Y", ollama_chat("<think>secret</think>es.")],
    "a retry": [chat("<think>a</think>Y"), chat(role="assistant"), chat("<think>secret</think>es.")],
    "a retry after a failure": [chat("<think>secret"), {"error": "x"}, chat("Yes.", role="assistant")],
    "parallel messages": [
        {"type": "AIMessageChunk", "id": name, "content": text}
        for name, text in [("a", "Y"), ("b", "<think>"), ("a", "es"), ("b", "secret</think>.")]
    ],
    "lower case": ["<think> secret", " </think>Yes."],
    "across blocks": [
        *anthropic_message(text_block("<think>a"), text_block("secret"), text_block("secret</think>Yes.")),
        {"type": "message_stop", "message": {"content": [{"type": "text", "text": t} for t in ("secret", "Yes.")]}},
    ],
    "details": [chat(reasoning="secret", reasoning_details=[{"type": "reasoning.text", "text": "secret"}]), YES],
    "another choice": [chat(reasoning_content="secret", index=1), YES],
    "logprobs": [chat("<think>"), chat("secret", logprobs=SPELLED), chat("</think>"), YES],
    "a summary with no deltas": [response_event("output_text.done", text="<think>secret</think>Yes."), YES],
    "with the answer": [chat("<think>secret</think>Yes", finish="stop"), "."],
    "an unknown field": [chat(musing="secret", logprobs=SPELLED), chat(notes={"a": ["secret"]}) | {"x": "secret"}, YES],
    "an unknown block": [chat([{"type": "musing", "text": "secret"}]), YES],
    "an unknown chunk": [{"musing": "secret"}, b"secret", YES],
    "an unknown event": [response_event("musing.delta", delta="secret"), YES],
    "an unknown delta": [*anthropic_message([{"type": "musing"}, {"type": "musing_delta", "musing": "secret"}]), YES],
    "another choice's tags": [chat("<think>se", index=1), chat("secret</think>No.", index=1), YES],
    "a whole message": [{"choices": [{"index": 0, "delta": {}, "message": {"content": "<think>secret"}}]}, YES],
    "an error's attachment": [{"error": {"message": "bad", "failed_generation": "secret"}}, YES],
    "gemini": [gemini({"text": "secret", "thought": True}, {"text": "<thought>secret</thought>Yes."})],
    "bedrock": [bedrock_delta(reasoningContent={"text": "secret"}), bedrock_delta(text="Yes.")],
    "ollama": [ollama_chat(thinking="secret"), ollama_chat("Yes.") | {"context": ["secret"], "done": True}],
    "langchain": [
        {"type": "ai", "content": "Yes.", "additional_kwargs": {"reasoning_content": "secret", "x": "secret"}}
    ],
}


@pytest.mark.parametrize("script", LEAKS.values(), ids=LEAKS)
def test_hiding_fails_closed(script):
    before = copy.deepcopy(script)
    for form in (as_chunks, as_events, as_sse):
        timed, answer = play(script, form, reasoning="hide")
        # A Text's repr leaves out its origin, which a consumer can read.
        assert "secret" not in repr([(item, getattr(item, "origin", None)) for _, item in timed])
        assert answer.text == "Yes."
    assert script == before


def test_hiding_leaves_another_choices_answer():
    chunks = outputs(LEAKS["another choice's tags"], as_chunks, reasoning="hide")
    assert "".join(c["choices"][0]["delta"]["content"] for c in chunks if c["choices"][0]["index"]) == "No."


def test_hiding_with_an_adapter_of_ones_own():
    class Pairs:
        def read(self, chunk):
            return Reading(reasoning=chunk[0], text=chunk[1])

        def rebuild(self, chunk, part):
            return (part.text, "") if part.reasoning else ("", part.text)

    chunks = outputs([("secret", ""), ("secret", "Yes.")], as_chunks, reasoning="hide", adapter=Pairs())
    assert chunks == [("", ""), ("", "Yes.")]


@pytest.mark.parametrize("opening", ["", "<think>"])
@given(cuts=st.sets(st.integers(1, 30)))
def test_a_template_that_opens_the_tag_in_the_prompt(opening, cuts):
    text, edges = f"{opening}A secret.\n</think>\n\nYes. ", [0, *sorted(cuts), None]
    turn = [text[a:b] for a, b in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    script = [*turn, Busy(), *turn]
    assert "".join(outputs(script, as_chunks, reasoning="hide", starts_in_reasoning=True)) == "Yes. Yes. "
    assert "".join(outputs(script, as_chunks, starts_in_reasoning=True)) == 2 * text
    assert text_of(outputs(script, reasoning="show", starts_in_reasoning=True), reasoning=True) == 2 * "A secret.\n"


def test_reasoning_that_never_closes_stays_hidden_and_the_answer_has_failed():
    for script in (["<think>secret"], [chat("<think> secret", finish="length")], ["<think> secret", OSError()]):
        timed, answer = play(script, as_chunks, reasoning="hide")
        assert ("secret" in repr(timed), answer.outcome) == (False, Outcome.FAILED)


SHOWN_ONCE = {
    "field and tags together": [chat("<think>"), chat("Hm", reasoning_content="Hm"), chat("</think>"), YES],
    "field and then tags": [chat(reasoning="Hm"), chat("<think>Hm</think>"), YES],
    "tags and then field": [chat("<think>Hm</think>"), chat(reasoning="Hm"), YES],
    "details alone": [chat(reasoning_details=[{"type": "reasoning.text", "text": "Hm"}]), YES],
    "a summary alone": [chat(reasoning_details=[{"type": "reasoning.summary", "summary": "Hm"}]), YES],
    "field and details": [chat(reasoning="Hm", reasoning_details=[{"type": "reasoning.text", "text": "Hm"}]), YES],
}


@pytest.mark.parametrize("script", SHOWN_ONCE.values(), ids=SHOWN_ONCE)
def test_reasoning_is_shown_once(script):
    events = outputs(script, reasoning="show")
    assert (text_of(events, reasoning=True), text_of(events)) == ("Hm", "Yes.")


def test_cut_reasoning_details_add_up_and_keep_their_signature_last():
    thought = "A long line of thought, which takes several frames. "
    source = chat(reasoning_details=[{"type": "reasoning.text", "text": thought, "index": 0, "signature": "s"}])
    details = [
        d for c in outputs([source], as_chunks, reasoning="show") for d in c["choices"][0]["delta"]["reasoning_details"]
    ]
    assert "".join(detail["text"] for detail in details) == thought
    assert [detail.get("signature") for detail in details[-2:]] == [None, "s"]


QUOTES = [
    ["Write ", "<think>", "hm", "</think>", " first."],
    ["It ends at ", "</think>", "."],
    ["<think>", " is the tag ", "that opens reasoning."],
    ["<think> and </think>", " enclose reasoning."],
    ["<think>, as a tag, opens reasoning."],
    ["The tag is ", Busy(), "<think> in most models."],
    ["<thinker>", " is no tag."],
]


@pytest.mark.parametrize("reasoning", ["keep", "show", "hide"])
@pytest.mark.parametrize("quote", QUOTES)
def test_an_answer_that_quotes_a_tag_is_whole(quote, reasoning):
    whole = "".join(step for step in quote if isinstance(step, str))
    assert "".join(outputs(quote, as_chunks, reasoning=reasoning)) == whole
    wrapped = [chat(step) if isinstance(step, str) else step for step in quote]
    done = response_event("output_text.done", text=whole)
    *events, last = outputs([*wrapped, chat(finish="stop"), done], reasoning=reasoning)
    assert (text_of(events), last.chunk) == (whole, done)


@pytest.mark.parametrize("text", ["<think> opens it; </think> ends it.", "<think>. That one.", "<think> XML tags do."])
def test_unless_hiding_a_quoted_tag_is_text_at_once_however_the_answer_ends(text):
    timed, answer = play([*map(chat, text), 20.0])
    assert answer.text == text
    assert max(time_s for time_s, event in timed if isinstance(event, Text)) < 1


def test_a_role_on_every_chunk_starts_one_message():
    script = [chat(text, role="assistant") for text in ("Hm</think>", "Write ", "<think>", "here.")]
    assert play(script, starts_in_reasoning=True)[1].text == "Write <think>here."


def test_a_server_that_parses_the_tags_itself_leaves_none_open():
    assert play([chat(reasoning_content="Hm"), YES], starts_in_reasoning=True)[1].text == "Yes."


def test_hiding_keeps_what_langchain_merges_blocks_by_and_the_results_of_tools():
    blocks = [{"type": "text", "text": "Hi", "index": "lc_txt_0"}, {"type": "web_search_tool_result", "content": ["a"]}]
    script = [{"type": "AIMessageChunk", "content": [block]} for block in blocks]
    assert outputs(script, as_chunks, reasoning="hide") == script


def test_a_later_block_of_one_message_opens_no_reasoning_but_a_message_after_a_tool_does():
    assert play(anthropic_message(text_block("Write "), text_block("<think>Hm")))[1].text == "Write <think>Hm"
    script = [
        *anthropic_message(text_block("Look. "), tool_block()),
        *anthropic_message(text_block("<think>Hm</think>So")),
    ]
    assert [event.text for event in outputs(script) if isinstance(event, Text)] == ["Look. ", "So"]
