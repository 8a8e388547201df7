"""A request's conversation as a judge takes it: one list of chat messages, whatever the API."""

from collections.abc import Iterator
from typing import Any

import msgspec

from legato_proxy.prompts import Prompt, field_of
from legato_proxy.settings import MIB

# A larger request holds images. Parsing it would pause every stream, and keep it in memory while its answer lasts.
_MAX_JUDGED_BYTES = 4 * MIB


def messages_of(prompt: Prompt) -> list[dict[str, Any]]:
    """Empty if the request is too large or malformed, so that its answer is judged without sources."""
    if sum(map(len, prompt.context)) > _MAX_JUDGED_BYTES:
        return []
    try:
        system = _first(prompt.system, prompt.instructions)
        system = system or field_of(_first(prompt.system_instruction, prompt.camel_system_instruction), "parts")
        turns = _first(prompt.messages, prompt.input, prompt.prompt) or list(_from_gemini(_first(prompt.contents)))
    except (ValueError, RecursionError):
        return []
    if isinstance(turns, str):
        turns = [{"role": "user", "content": turns}]
    messages = [turn for turn in turns if isinstance(turn, dict)] if isinstance(turns, list) else []
    return [{"role": "system", "content": system}, *messages] if system else messages


def _first(*fields: msgspec.Raw) -> Any:
    return next(filter(None, (msgspec.json.decode(field) for field in fields if field)), None)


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
