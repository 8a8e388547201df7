"""LangChain's message chunks, alone or as LangGraph's messages mode gives them."""

from typing import Any

from legato.pacing.events import Text
from legato.reading.base import Reading
from legato.reading.dialects.blocks import content_rule, read_block, rebuild_blocks
from legato.reading.dialects.wrapped import Wrapped
from legato.reading.endings import outcome_of
from legato.reading.fields import Path, changed, fields_of, list_in, replaced, text_in, value_at
from legato.reading.hiding import Hider, Rule, allow, by_field

_FROM_MODEL = ("AIMessageChunk", "ai")
_FROM_OTHERS = ("tool", "human", "system", "remove", "ToolMessageChunk", "HumanMessageChunk", "SystemMessageChunk")
# Each integration keeps its provider's name for it.
_FINISH_REASONS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "status")
_TOOL_CALLS = ("tool_call_chunks", "tool_calls", "invalid_tool_calls")

_model_message_rule = allow(
    f"type id name usage_metadata chunk_position {' '.join(_TOOL_CALLS)}",
    content=content_rule,
    additional_kwargs=allow("tool_calls function_call refusal parsed"),
    response_metadata=allow(
        f"{' '.join(_FINISH_REASONS)} id model model_name model_provider output_version created_at object"
        " system_fingerprint service_tier stop_sequence incomplete_details safety_ratings usage token_usage",
        logprobs=Hider.tokens,
    ),
)
_message_rule: Rule = by_field("type", {" ".join(_FROM_MODEL): _model_message_rule}, otherwise=Hider.keep)


class MessageChunks:
    allowed = staticmethod(_message_rule)

    def read(self, chunk: Any) -> Reading | None:
        message = fields_of(chunk)
        kind = text_in(message, "type")
        if kind not in _FROM_MODEL:
            # A tool's result, or a message that a node wrote: the model is not speaking.
            return Reading(busy=True) if kind in _FROM_OTHERS and "additional_kwargs" in message else None
        blocks = list_in(message, "content")
        if len(blocks) > 1:
            earlier = [_without_metadata(chunk, [block]) for block in blocks[:-1]]
            return Reading(split=[*earlier, changed(chunk, {"content": blocks[-1:]})])
        text, reasoning = read_block(blocks[0] if blocks else text_in(message, "content"))
        details = fields_of(message.get("response_metadata"))
        ending = next(filter(None, (outcome_of(details.get(name)) for name in _FINISH_REASONS)), None)
        is_last = bool(message.get("usage_metadata") or message.get("chunk_position"))
        return Reading(
            text=text,
            reasoning=reasoning or text_in(fields_of(message.get("additional_kwargs")), "reasoning_content"),
            metadata=is_last or ending is not None,
            tool_call=any(map(message.get, _TOOL_CALLS)),
            progress=bool(blocks and not text),
            message_id=text_in(message, "id"),
            ending=ending,
            # LangChain marks a last chunk even if the provider's stream just stopped. Fake models name no provider.
            expects_ending="model_provider" in details and bool(text or reasoning or not is_last),
        )

    def rebuild(self, chunk: Any, part: Text) -> Any:
        message = fields_of(chunk)
        content: Any = "" if part.reasoning else part.text
        if blocks := list_in(message, "content"):
            content = rebuild_blocks(blocks, part)
        rebuilt = changed(chunk, {"content": content}) if part.last else _without_metadata(chunk, content)
        if text_in(fields_of(message.get("additional_kwargs")), "reasoning_content"):
            reasoning = {"reasoning_content": part.text if part.reasoning else ""}
            rebuilt = changed(rebuilt, {"additional_kwargs": fields_of(rebuilt)["additional_kwargs"] | reasoning})
        return rebuilt


class LangGraphMessages(Wrapped):
    """A message and its metadata: as a pair, behind a mode or a namespace, or in a part's `data`."""

    inner = MessageChunks()

    def allowed(self, hider: Hider, event: Any) -> Any:
        path = self.path_in(event) or ()
        message = value_at(event, path)
        filtered = _message_rule(hider, message)
        return event if filtered is message else replaced(event, path, filtered)

    def path_in(self, event: Any) -> Path | None:
        if isinstance(event, dict):
            inner = self.path_in(event.get("data")) if event.get("type") == "messages" else None
            return inner and ("data", *inner)
        if not isinstance(event, tuple | list) or len(event) not in (2, 3):
            return None
        if len(event) == 2 and isinstance(event[1], dict) and "content" in fields_of(event[0]):
            return (0,)
        inner = self.path_in(event[-1])
        return inner and (len(event) - 1, *inner)


def _without_metadata(chunk: Any, content: Any) -> Any:
    """Adding chunks joins their strings and sums their usage, so only the last part may have those."""
    message = fields_of(chunk)
    details = fields_of(message.get("response_metadata"))
    cleared: dict[str, Any] = {
        "additional_kwargs": {},
        "response_metadata": {name: details[name] for name in ("model_provider", "output_version") if name in details},
        "usage_metadata": None,
        "chunk_position": None,
        **{name: [] for name in _TOOL_CALLS},
    }
    return changed(chunk, {name: value for name, value in cleared.items() if name in message} | {"content": content})
