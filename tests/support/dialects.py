"""Each provider's stream on the wire, and the line that opens it through the provider's own package.

Packages are imported on use, since together they take seconds.
"""

import json
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass

from tests.support.llm_chunks import anthropic_message, chat, chat_envelope, text_block, thinking_block

REASONING = ["A secret ", "line of thought."]
TEXT = ["It is", " 12, as the long sum that we did before lunch showed."]
MESSAGES = [{"role": "user", "content": "Sum?"}]


@dataclass
class Provider:
    # The events that carry the reasoning and the text, and those that end the stream for a given reason.
    body: list
    ending: Callable[[str], list]
    # Its finish reasons for a whole answer and for one that ran out of tokens.
    reasons: tuple[str, str]
    open: Callable
    # The answer's text, put together as that package's users would.
    text_of: Callable[[list], str]
    encode: Callable = lambda event: event
    is_async: bool = False
    reasoning: str = "".join(REASONING)


def ndjson(event):
    return json.dumps(event).encode() + b"\n"


def aws_event(event):
    ((kind, payload),) = event.items()
    pairs = {":message-type": "event", ":event-type": kind, ":content-type": "application/json"}
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name.encode(), 7, len(value), value.encode())
        for name, value in pairs.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def ollama_chunk(done=False, **fields):
    return {"model": "m", "created_at": "2026-01-01T00:00:00Z", **fields, "done": done}


def ollama_chat(content="", **message):
    return ollama_chunk(message={"role": "assistant", "content": content, **message})


def gemini(*parts, finish=None):
    candidate = {"content": {"role": "model", "parts": list(parts)}, "index": 0}
    ending = {"finishReason": finish} if finish else {}
    return {"candidates": [candidate | ending], "usageMetadata": {"totalTokenCount": 8}, "modelVersion": "m"}


def bedrock_delta(index=0, **delta):
    return {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}


def completion(text, finish=None):
    return chat_envelope([{"index": 0, "text": text, "finish_reason": finish}]) | {"object": "text_completion"}


def mistral_thinking(text):
    return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}


def _without_usage(chunk):
    return {name: value for name, value in chunk.items() if name != "usage"}


def _ollama(url):
    import ollama

    return ollama.Client(url)


def _gemini(url):
    from google import genai

    with genai.Client(api_key="k", http_options={"base_url": url}) as client:
        yield from client.models.generate_content_stream(model="m", contents="Sum?")


def _bedrock(url):
    import boto3

    client = boto3.client(
        "bedrock-runtime", "us-east-1", endpoint_url=url, aws_access_key_id="k", aws_secret_access_key="s"
    )
    return client.converse_stream(modelId="m", messages=[{"role": "user", "content": [{"text": "Sum?"}]}])["stream"]


def _completions(url):
    import openai

    return openai.OpenAI(base_url=url, api_key="k").completions.create(model="m", prompt="Sum?", stream=True)


def _mistral(url):
    from mistralai.client import Mistral

    with Mistral(api_key="k", server_url=url) as client, client.chat.stream(model="m", messages=MESSAGES) as events:
        yield from events


def _mistral_text(events):
    contents = [event.data.choices[0].delta.content or "" for event in events]
    return "".join(c if isinstance(c, str) else "".join(b.text for b in c if b.type == "text") for c in contents)


def _langchain_openai(url):
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(model="m", base_url=url, api_key="k")


def _langchain_anthropic(url):
    from langchain_anthropic import ChatAnthropic

    return ChatAnthropic(model="m", base_url=url, api_key="k")


def _langchain_text(chunks):
    return str(sum(chunks[1:], chunks[0]).text)


def _graph(url):
    from langgraph.graph import START, MessagesState, StateGraph

    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [_langchain_anthropic(url).invoke(state["messages"])]})
    return graph.add_edge(START, "model").compile()


def _agent(url):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    return Agent(OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="k"))).run_stream_events("Sum?")


def _agent_text(events):
    from pydantic_ai import PartDeltaEvent, PartStartEvent

    parts = {}
    for event in events:
        if isinstance(event, PartStartEvent):
            parts[event.index] = event.part
        elif isinstance(event, PartDeltaEvent):
            parts[event.index] = event.delta.apply(parts[event.index])
    return "".join(part.content for part in parts.values() if part.part_kind == "text")


_CHAT = {"ending": lambda reason: [chat(finish=reason)], "reasons": ("stop", "length")}
_CLAUDE = {
    "body": anthropic_message(thinking_block(*REASONING), text_block(*TEXT))[:-2],
    "ending": lambda reason: [
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ],
    "reasons": ("end_turn", "max_tokens"),
}
PROVIDERS = {
    "ollama chat": Provider(
        [*(ollama_chat(thinking=r) for r in REASONING), *map(ollama_chat, TEXT)],
        lambda reason: [ollama_chat() | {"done": True, "done_reason": reason, "eval_count": 5}],
        ("stop", "length"),
        lambda url: _ollama(url).chat("m", MESSAGES, stream=True),
        lambda chunks: "".join(chunk.message.content for chunk in chunks),
        ndjson,
    ),
    "ollama generate": Provider(
        [*(ollama_chunk(response="", thinking=r) for r in REASONING), *(ollama_chunk(response=t) for t in TEXT)],
        lambda reason: [ollama_chunk(True, response="", done_reason=reason, context=[1, 2])],
        ("stop", "length"),
        lambda url: _ollama(url).generate("m", "Sum?", stream=True),
        lambda chunks: "".join(chunk.response for chunk in chunks),
        ndjson,
    ),
    "gemini": Provider(
        [
            gemini({"text": REASONING[0], "thought": True}),
            gemini({"text": REASONING[1], "thought": True}, {"text": TEXT[0]}),
            gemini({"text": TEXT[1], "thoughtSignature": "c2ln"}),
        ],
        lambda reason: [gemini({"text": ""}, finish=reason)],
        ("STOP", "MAX_TOKENS"),
        _gemini,
        lambda chunks: "".join(chunk.text or "" for chunk in chunks),
    ),
    "bedrock": Provider(
        [
            {"messageStart": {"role": "assistant"}},
            *(bedrock_delta(reasoningContent={"text": r}) for r in REASONING),
            {"contentBlockStop": {"contentBlockIndex": 0}},
            *(bedrock_delta(1, text=t) for t in TEXT),
        ],
        lambda reason: [
            {"contentBlockStop": {"contentBlockIndex": 1}},
            {"messageStop": {"stopReason": reason}},
            {"metadata": {"usage": {"inputTokens": 3, "outputTokens": 5, "totalTokens": 8}}},
        ],
        ("end_turn", "max_tokens"),
        _bedrock,
        lambda events: "".join(
            e["contentBlockDelta"]["delta"].get("text", "") for e in events if "contentBlockDelta" in e
        ),
        aws_event,
    ),
    "legacy completions": Provider(
        list(map(completion, ["<think>", *REASONING, "</think>", *TEXT])),
        lambda reason: [completion("", reason)],
        ("stop", "length"),
        _completions,
        lambda chunks: "".join(chunk.choices[0].text for chunk in chunks).rpartition("</think>")[2],
    ),
    "mistral": Provider(
        [
            chat([mistral_thinking(REASONING[0])], role="assistant"),
            chat([mistral_thinking(REASONING[1]), {"type": "text", "text": TEXT[0]}]),
            chat(TEXT[1]),
        ],
        **_CHAT,
        open=_mistral,
        text_of=_mistral_text,
        encode=_without_usage,
    ),
    "langchain openai": Provider(
        [chat("", role="assistant"), *map(chat, TEXT)],
        **_CHAT,
        open=lambda url: _langchain_openai(url).stream("Sum?"),
        text_of=_langchain_text,
        reasoning="",
    ),
    "langchain anthropic": Provider(
        **_CLAUDE, open=lambda url: _langchain_anthropic(url).stream("Sum?"), text_of=_langchain_text
    ),
    "langgraph": Provider(
        **_CLAUDE,
        open=lambda url: _graph(url).stream({"messages": MESSAGES}, stream_mode="messages"),
        text_of=lambda pairs: _langchain_text([message for message, _ in pairs]),
    ),
    "langgraph parts": Provider(
        **_CLAUDE,
        open=lambda url: _graph(url).astream({"messages": MESSAGES}, stream_mode="messages", version="v2"),
        text_of=lambda parts: _langchain_text([part["data"][0] for part in parts]),
        is_async=True,
    ),
    "pydantic-ai": Provider(
        [*(chat(reasoning_content=r) for r in REASONING), chat("".join(TEXT))],
        **_CHAT,
        open=_agent,
        text_of=_agent_text,
        is_async=True,
    ),
}
