"""The events of Anthropic's Messages API."""

from typing import Any

from legato.pacing.events import Text
from legato.reading.base import Reading
from legato.reading.fields import changed, fields_of, text_in


class MessageEvents:
    def read(self, chunk: Any) -> Reading | None:
        event = fields_of(chunk)
        match event.get("type"):
            case "content_block_delta":
                delta = fields_of(event.get("delta"))
                return Reading(text=text_in(delta, "text"), reasoning=text_in(delta, "thinking"))
            case "content_block_start":
                kind = text_in(fields_of(event.get("content_block")), "type")
                return Reading(busy=kind.endswith("thinking"), tool_call=kind.endswith("tool_use"))
            case "content_block_stop":
                return Reading(final=True)
        return None

    def rebuild(self, chunk: Any, part: Text) -> Any:
        delta = changed(fields_of(chunk)["delta"], {"thinking" if part.reasoning else "text": part.text})
        return changed(chunk, {"delta": delta})
