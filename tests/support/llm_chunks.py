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


def reasoned_response(reasoning, answer):
    """All the events of a response that has a reasoning item, with its summary, and then a message."""
    summary, thought = {"type": "summary_text", "text": reasoning}, {"type": "reasoning_text", "text": reasoning}
    said = {"type": "output_text", "text": answer, "annotations": []}
    item = {"type": "reasoning", "id": "r1", "summary": [summary], "content": [thought]}
    message = {"type": "message", "id": "i1", "role": "assistant", "status": "completed", "content": [said]}
    return [
        response_event("created", response={"id": "p1", "output": []}),
        response_event("output_item.added", item=item | {"summary": [], "content": []}),
        response_event("reasoning_summary_text.delta", delta=reasoning),
        response_event("reasoning_summary_text.done", text=reasoning),
        response_event("reasoning_summary_part.done", part=summary),
        response_event("reasoning_text.done", text=reasoning),
        response_event("content_part.done", part=thought),
        response_event("output_item.done", item=item),
        response_event("output_item.added", output_index=1, item=message | {"content": []}),
        response_event("content_part.added", output_index=1, part=said | {"text": ""}),
        response_event("output_text.delta", output_index=1, delta=answer, logprobs=[]),
        response_event("output_item.done", output_index=1, item=message),
        response_event("completed", response={"id": "p1", "output": [item, message]}),
    ]


def response_event(kind, **fields):
    place = {"item_id": "i1", "output_index": 0, "content_index": 0, "sequence_number": 1}
    return {"type": f"response.{kind}", **place, **fields}
