"""Chunks in each provider's wire format, as dicts."""


def chat(content=None, *, finish=None, index=0, logprobs=None, usage=None, **delta):
    delta = delta if content is None else {"content": content, **delta}
    choice = {"index": index, "delta": delta, "finish_reason": finish, "logprobs": logprobs}
    return chat_envelope([choice], usage)


def chat_envelope(choices, usage=None):
    return {
        "id": "c1",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "m",
        "choices": choices,
        "usage": usage,
    }


USAGE = {"prompt_tokens": 3, "completion_tokens": 5, "total_tokens": 8}
LOGPROBS = {"content": [{"token": "a", "logprob": -0.5, "bytes": None, "top_logprobs": []}], "refusal": None}
TOOL_CALLS = [{"index": 0, "id": "t1", "type": "function", "function": {"name": "look", "arguments": "{}"}}]


def anthropic_message(*blocks):
    """Each block is its start and its deltas."""
    usage = {"input_tokens": 3, "output_tokens": 1}
    message = {"id": "m1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    events = [{"type": "message_start", "message": message}]
    for index, (start, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}}
    return [*events, ending, {"type": "message_stop"}]


def text_block(*texts):
    return [{"type": "text", "text": ""}, *({"type": "text_delta", "text": text} for text in texts)]


def thinking_block(*texts):
    deltas = [{"type": "thinking_delta", "thinking": text} for text in texts]
    return [
        {"type": "thinking", "thinking": "", "signature": ""},
        *deltas,
        {"type": "signature_delta", "signature": "s"},
    ]


def tool_block():
    start = {"type": "tool_use", "id": "t1", "name": "look", "input": {}}
    return [start, {"type": "input_json_delta", "partial_json": "{}"}]


def response_event(kind, **fields):
    place = {"item_id": "i1", "output_index": 0, "content_index": 0, "sequence_number": 1}
    return {"type": f"response.{kind}", **place, **fields}
