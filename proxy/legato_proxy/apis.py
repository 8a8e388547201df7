"""The providers' APIs: which paths give an answer, how a whole reply looks as a stream, and the shape of their errors.

Reading and cutting a stream's chunks is the client's work.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from legato_proxy.errors import ProxyError
from legato_proxy.framing import Event

Json = dict[str, Any]

_ANTHROPIC_ERRORS = {401: "authentication_error", 403: "permission_error", 413: "request_too_large"}
_GOOGLE_STATUSES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 502: "UNAVAILABLE"}
_LAST_EVENT_TYPES = (
    *("message_stop", "error"),
    *("response.completed", "response.incomplete", "response.failed", "response.cancelled"),
)


def _message(error: ProxyError) -> str:
    return f"Legato proxy: {error}"


def _openai_error(error: ProxyError) -> Json:
    kind = "server_error" if error.status >= 500 else "invalid_request_error"
    return {"error": {"message": _message(error), "type": kind, "param": None, "code": kind}}


def _responses_error(error: ProxyError) -> Json:
    # The documented event has these fields at the top, but the Python SDK raises only for those under `error`.
    body = _openai_error(error)
    return {**body["error"], "type": "error", "sequence_number": 0, **body}


def _anthropic_error(error: ProxyError) -> Json:
    kind = _ANTHROPIC_ERRORS.get(error.status, "api_error" if error.status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": _message(error)}}


def _ollama_error(error: ProxyError) -> Json:
    return {"error": _message(error)}


def _gemini_error(error: ProxyError) -> Json:
    status = _GOOGLE_STATUSES.get(error.status, "INVALID_ARGUMENT")
    return {"error": {"code": error.status, "message": _message(error), "status": status}}


def _one_chunk(reply: Json) -> Iterator[Json]:
    yield reply


def _chat_chunks(reply: Json) -> Iterator[Json]:
    yield {"choices": [choice | {"delta": choice["message"]} for choice in reply["choices"]]}


def _responses_chunks(reply: Json) -> Iterator[Json]:
    for item in reply["output"]:
        yield {"type": "response.output_item.added", "item": item}
        for part in item["content"] if item["type"] == "message" else ():
            yield {"type": "response.output_text.delta", "delta": part.get("text") or part.get("refusal")}
    yield {"type": f"response.{reply.get('status') or 'completed'}", "response": reply}


def _anthropic_chunks(reply: Json) -> Iterator[Json]:
    for block in reply["content"]:
        if block["type"] == "text":
            yield {"type": "content_block_delta", "delta": {"type": "text_delta", "text": block["text"]}}
        else:
            yield {"type": "content_block_start", "content_block": block}
    yield {"type": "message_delta", "delta": {"stop_reason": reply.get("stop_reason")}}
    yield {"type": "message_stop"}


class Api(NamedTuple):
    name: str
    # How its paths end, as a regular expression.
    path: str
    error: Callable[[ProxyError], Json]
    # The chunks that would have streamed the same answer as a whole reply.
    chunks_of: Callable[[Json], Iterator[Json]] = _one_chunk
    # Whether its streams can carry SSE comments, and so the indicator and heartbeats.
    has_comments: bool = True


CHAT = Api("chat", "/chat/completions", _openai_error, _chat_chunks)
COMPLETIONS = Api("completions", "/completions", _openai_error)
RESPONSES = Api("responses", "/responses", _responses_error, _responses_chunks)
ANTHROPIC = Api("anthropic", "/v1/messages", _anthropic_error, _anthropic_chunks)
OLLAMA = Api("ollama", "/api/(?:chat|generate)", _ollama_error, has_comments=False)
# Google's SDKs take a comment for a broken event.
GEMINI = Api("gemini", ":(?:streamG|g)enerateContent", _gemini_error, has_comments=False)
APIS = {api.name: api for api in (CHAT, COMPLETIONS, RESPONSES, ANTHROPIC, OLLAMA, GEMINI)}

_ANSWER_PATH = re.compile("|".join(f"(?P<{api.name}>{api.path})/?$" for api in APIS.values()))
_OTHER_PATHS = (("/v1/messages/", ANTHROPIC), ("/v1beta/", GEMINI), ("/v1/", CHAT), ("/api/", OLLAMA))


def answering_api(path: str) -> Api | None:
    """None if the path is not one that gives an answer."""
    match = _ANSWER_PATH.search(path)
    return APIS[str(match.lastgroup)] if match else None


def is_last_event(event: Event | Json) -> bool:
    """Whether callers stop reading at this event, though the upstream may close its stream only later."""
    return event.get("type") in _LAST_EVENT_TYPES if isinstance(event, dict) else b"[DONE]" in event.raw


def likely_api(path: str) -> Api:
    """The API whose errors a caller of this path expects."""
    return answering_api(path) or next((api for part, api in _OTHER_PATHS if part in path), CHAT)
