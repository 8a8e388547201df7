"""The events of Anthropic's Messages API, and those that its streaming helper adds."""

from typing import Any

from legato.pacing.events import Text
from legato.reading.base import Reading
from legato.reading.endings import outcome_of
from legato.reading.fields import changed, fields_of, replaced, text_in
from legato.reading.hiding import Hider, allow, by_field, each
from legato.values import Outcome

_thinking_or_unknown = allow("type signature data")
_known_block = by_field(
    "type", {"text": allow("type citations parsed_output", text=Hider.snapshot)}, _thinking_or_unknown
)


@each
def _block_rule(hider: Hider, block: Any) -> Any:
    is_tool = text_in(fields_of(block), "type").endswith(("tool_use", "tool_result"))
    return block if is_tool else _known_block(hider, block)


_MESSAGE_FIELDS = "id type role model stop_reason stop_sequence stop_details usage container context_management"
_RULES = {
    "message_start message_stop": allow("type", message=allow(_MESSAGE_FIELDS, content=_block_rule)),
    "message_delta": allow("type usage context_management", delta=allow(_MESSAGE_FIELDS)),
    "content_block_start content_block_stop": allow("type", content_block=_block_rule),
    "content_block_delta": allow(
        "type",
        delta=by_field(
            "type", {"text_delta": allow("type", text=Hider.delta)}, allow("type partial_json citation signature")
        ),
    ),
    "text": allow("type", text=Hider.echo, snapshot=Hider.snapshot),
    "input_json citation signature": Hider.keep,
    "thinking compaction ping": allow("type"),
}
_TYPES = frozenset(" ".join(_RULES).split())


class MessageEvents:
    allowed = staticmethod(by_field("type", _RULES, otherwise=allow("type")))

    def read(self, chunk: Any) -> Reading | None:
        event = fields_of(chunk)
        match kind := text_in(event, "type"):
            case "content_block_delta":
                delta = fields_of(event.get("delta"))
                text, reasoning = text_in(delta, "text"), text_in(delta, "thinking")
                return Reading(text=text, reasoning=reasoning, progress=not (text or reasoning), expects_ending=True)
            case "content_block_start":
                block = fields_of(event.get("content_block"))
                kind = text_in(block, "type")
                return Reading(
                    text=text_in(block, "text"),
                    busy=kind.endswith(("thinking", "compaction")),
                    tool_call=kind.endswith("tool_use"),
                    expects_ending=True,
                )
            case "content_block_stop":
                return Reading(final=True)
            case "message_start":
                return Reading(starts=True, expects_ending=True)
            case "message_delta":
                return Reading(ending=outcome_of(fields_of(event.get("delta")).get("stop_reason")))
            case "message_stop":
                return Reading(ending=Outcome.COMPLETE)
            # Only the helper's events of these names have a snapshot. Others are some other source's own.
            case "text" | "thinking" if "snapshot" not in event:
                return None
        return Reading() if kind in _TYPES else None

    def rebuild(self, chunk: Any, part: Text) -> Any:
        event = fields_of(chunk)
        if event["type"] == "content_block_delta":
            return replaced(chunk, ("delta", "thinking" if part.reasoning else "text"), part.text)
        # Some servers that copy the API put the first text in the block's start, which must not come twice.
        if part.first:
            return replaced(chunk, ("content_block", "text"), part.text)
        delta = changed(event["content_block"], {"type": "text_delta", "text": part.text})
        return changed(chunk, {"type": "content_block_delta", "delta": delta, "content_block": None})
