"""Each provider's API: a rich answer in its wire format, and how its official SDK asks for one and puts it together."""

import json
from collections.abc import Callable
from typing import NamedTuple

from tests.proxy.upstream import SSE
from tests.support import llm_chunks as chunks

MESSAGES = [{"role": "user", "content": "Hello?"}]
NOVEL = {"novel_field": {"kept": [1, 2]}}


def sse(event, end="\n"):
    name = f"event: {event['type']}{end}" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}{end}{end}".encode()


class Provider(NamedTuple):
    path: str
    body: dict
    # From the answer's texts: the events before them, one for each, and those after.
    events: Callable
    # From a base URL: yields each piece of text, and last the SDK's whole message as plain data.
    ask: Callable
    frame: Callable = sse
    headers: dict = SSE
    end: tuple = ()

    def frames(self, texts):
        before, middle, after = ([*map(self.frame, events)] for events in self.events(texts))
        return before, middle, [*after, *self.end]

    def stream(self, texts):
        return [frame for frames in self.frames(texts) for frame in frames]


def _chat_events(texts):
    after = [chunks.chat(tool_calls=chunks.TOOL_CALLS), chunks.chat(finish="tool_calls")]
    after.append(chunks.chat_envelope([], chunks.USAGE) | NOVEL)
    return [chunks.chat("", role="assistant")], [chunks.chat(text, logprobs=chunks.LOGPROBS) for text in texts], after


def _openai(url):
    import openai

    return openai.OpenAI(base_url=f"{url}/v1", api_key="sk-secret", max_retries=0)


def _ask_chat(url):
    with _openai(url) as client, client.chat.completions.stream(model="m", messages=MESSAGES) as stream:
        yield from (event.delta for event in stream if event.type == "content.delta" and event.delta)
        yield stream.get_final_completion().to_dict(warnings=False)


def _completion_events(texts):
    def event(text, finish=None, **fields):
        choice = {"index": 0, "text": text, "finish_reason": finish}
        return {"id": "c1", "object": "text_completion", "created": 1, "model": "m", "choices": [choice], **fields}

    return [], [*map(event, texts[:-1]), event(texts[-1], "stop", usage=chunks.USAGE, **NOVEL)], []


def _ask_completions(url):
    with _openai(url) as client:
        parts = []
        for part in client.completions.create(model="m", prompt="Hello?", stream=True):
            parts.append(part)
            yield part.choices[0].text
    ends = [(part.choices[0].finish_reason, part.usage, getattr(part, "novel_field", None)) for part in parts]
    yield [end for end in ends if any(end)]


def _responses_events(texts):
    citation = {"type": "url_citation", "url": "https://a.example", "title": "A", "start_index": 0, "end_index": 1}
    said = {"type": "output_text", "text": "".join(texts), "annotations": [citation]}
    message = {"type": "message", "id": "i1", "role": "assistant", "status": "completed", "content": [said]}
    response = {"id": "p1", "object": "response", "created_at": 1, "model": "m", "output": []}
    usage = {"input_tokens": 3, "output_tokens": 5, "total_tokens": 8}
    event = chunks.response_event
    before = [
        event("created", response=response),
        event("output_item.added", item=message | {"content": []}),
        event("content_part.added", part=said | {"text": "", "annotations": []}),
    ]
    middle = [event("output_text.delta", delta=text, logprobs=[]) for text in texts]
    after = [
        event("output_text.annotation.added", annotation=citation, annotation_index=0),
        event("output_text.done", text=said["text"], logprobs=[]),
        event("output_item.done", item=message),
        event("completed", response=response | {"status": "completed", "output": [message], "usage": usage} | NOVEL),
    ]
    for number, each in enumerate(before + middle + after):
        each["sequence_number"] = number
    return before, middle, after


def _ask_responses(url):
    with _openai(url) as client, client.responses.stream(model="m", input="Hello?") as stream:
        yield from (event.delta for event in stream if event.type == "response.output_text.delta")
        yield stream.get_final_response().to_dict(warnings=False)


def _anthropic_events(texts):
    cited = {"type": "char_location", "cited_text": "x", "document_index": 0, "document_title": None}
    citation = {"type": "citations_delta", "citation": cited | {"start_char_index": 0, "end_char_index": 1}}
    text = [*chunks.text_block(*texts), citation]
    events = chunks.anthropic_message(chunks.thinking_block("Let me think."), text, chunks.tool_block())
    events[0]["message"] |= NOVEL
    events.insert(1, {"type": "ping"})
    first = next(at for at, event in enumerate(events) if "text" in event.get("delta", ()))
    return events[:first], events[first : first + len(texts)], events[first + len(texts) :]


def _ask_anthropic(url):
    import anthropic

    client = anthropic.Anthropic(base_url=url, api_key="sk-secret", max_retries=0)
    with client, client.messages.stream(model="m", max_tokens=99, messages=MESSAGES) as stream:
        yield from stream.text_stream
        yield stream.get_final_message().to_dict(warnings=False)


_OLLAMA = {"model": "m", "created_at": "2026-01-01T00:00:00Z", "done": False}
_OLLAMA_END = _OLLAMA | {"done": True, "done_reason": "stop", "eval_count": 5, **NOVEL}


def _ollama_chat_events(texts):
    def said(text, **fields):
        return {"message": {"role": "assistant", "content": text, **fields}}

    call = said("", tool_calls=[{"function": {"name": "look", "arguments": {"at": 1}}}])
    before, after = [_OLLAMA | said("", thinking="Hm.")], [_OLLAMA | call, _OLLAMA_END | said("")]
    return before, [_OLLAMA | said(text) for text in texts], after


def _ask_ollama_chat(url):
    import ollama

    others = []
    for part in ollama.Client(url).chat("m", MESSAGES, stream=True):
        yield from filter(None, [part.message.content])
        others += [part.model_dump()] * (not part.message.content)
    yield others


def _ollama_generate_events(texts):
    return [], [_OLLAMA | {"response": text} for text in texts], [_OLLAMA_END | {"response": "", "context": [1, 2]}]


def _ask_ollama_generate(url):
    import ollama

    for part in ollama.Client(url).generate("m", "Hello?", stream=True):
        yield part.response or part.model_dump()


def _gemini_events(texts):
    def event(part, **candidate):
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, **candidate}], "modelVersion": "m"}

    cited = {"citationSources": [{"uri": "https://a.example", "startIndex": 0, "endIndex": 1}]}
    last = event({"text": texts[-1], "thoughtSignature": "c2ln"}, citationMetadata=cited)
    end = event({"functionCall": {"name": "look", "args": {}}}, finishReason="STOP")
    middle = [*(event({"text": text}) for text in texts[:-1]), last]
    return [event({"text": "Hm.", "thought": True})], middle, [end | {"usageMetadata": {"totalTokenCount": 8}}]


def _ask_gemini(url):
    from google import genai

    others = []
    with genai.Client(api_key="AIza-secret", http_options={"base_url": url}) as client:
        for chunk in client.models.generate_content_stream(model="m", contents="Hello?"):
            [candidate] = chunk.candidates
            [part] = candidate.content.parts
            yield from filter(None, [not part.thought and part.text])
            others += [part.thought and part.text, part.thought_signature, part.function_call, chunk.usage_metadata]
            others += [candidate.citation_metadata, candidate.finish_reason]
    yield [*filter(None, others)]


_STREAM = {"model": "m", "stream": True}
_DONE = (b"data: [DONE]\n\n",)
_LINES = {
    "frame": lambda event: json.dumps(event).encode() + b"\n",
    "headers": {"Content-Type": "application/x-ndjson"},
}
PROVIDERS = {
    "chat": Provider("/v1/chat/completions", _STREAM | {"messages": MESSAGES}, _chat_events, _ask_chat, end=_DONE),
    "completions": Provider(
        "/v1/completions", _STREAM | {"prompt": "Hello?"}, _completion_events, _ask_completions, end=_DONE
    ),
    "responses": Provider("/v1/responses", _STREAM | {"input": "Hello?"}, _responses_events, _ask_responses),
    "anthropic": Provider("/v1/messages", _STREAM | {"messages": MESSAGES}, _anthropic_events, _ask_anthropic),
    "ollama-chat": Provider(
        "/api/chat", {"model": "m", "messages": MESSAGES}, _ollama_chat_events, _ask_ollama_chat, **_LINES
    ),
    "ollama-generate": Provider(
        "/api/generate", {"model": "m", "prompt": "Hello?"}, _ollama_generate_events, _ask_ollama_generate, **_LINES
    ),
    "gemini": Provider(
        "/v1beta/models/m:streamGenerateContent?alt=sse",
        {"contents": [{"parts": [{"text": "Hello?"}]}]},
        _gemini_events,
        _ask_gemini,
        frame=lambda event: sse(event, "\r\n"),
    ),
}
CHAT = PROVIDERS["chat"]
