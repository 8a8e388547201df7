"""A request's conversation as a judge takes it: one list of chat messages, whatever the API."""

from collections.abc import Iterator
from typing import Any

import msgspec

from legato_proxy.prompts import field_of
from legato_proxy.settings import MIB

# A larger request holds images. Parsing it would pause every stream, and keep it in memory while its answer lasts.
_MAX_JUDGED_BYTES = 4 * MIB


class _Conversation(msgspec.Struct):
    system: Any = None
    instructions: Any = None
    messages: Any = None
    input: Any = None
    prompt: Any = None
    # Gemini's.
    contents: Any = None
    system_instruction: Any = None
    camel_system_instruction: Any = msgspec.field(default=None, name="systemInstruction")


_decode = msgspec.json.Decoder(_Conversation).decode


def messages_of(body: bytes) -> list[dict[str, Any]]:
    """Empty if the request is too large or malformed, so that its answer is judged without sources."""
    try:
        said = _decode(body) if len(body) <= _MAX_JUDGED_BYTES else _Conversation()
    except (ValueError, RecursionError):
        return []
    gemini_system = field_of(said.system_instruction or said.camel_system_instruction, "parts")
    system = said.system or said.instructions or gemini_system
    turns = said.messages or said.input or said.prompt or list(_from_gemini(said.contents))
    if isinstance(turns, str):
        turns = [{"role": "user", "content": turns}]
    messages = [turn for turn in turns if isinstance(turn, dict)] if isinstance(turns, list) else []
    return [{"role": "system", "content": system}, *messages] if system else messages


def _from_gemini(contents: Any) -> Iterator[dict[str, Any]]:
    for content in contents if isinstance(contents, list) else ():
        parts = field_of(content, "parts")
        parts = parts if isinstance(parts, list) else []
        results = [field_of(part, "functionResponse") or field_of(part, "function_response") for part in parts]
        if any(results):
            for result in filter(None, results):
                yield {"role": "tool", "content": msgspec.json.encode(field_of(result, "response")).decode()}
        else:
            yield {"role": "assistant" if field_of(content, "role") == "model" else "user", "content": parts}
