"""The events of OpenAI's Responses API."""

from typing import Any

from legato.pacing.events import Text
from legato.reading.base import Reading
from legato.reading.fields import changed, fields_of, text_in


class ResponseEvents:
    def read(self, chunk: Any) -> Reading | None:
        event = fields_of(chunk)
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                return Reading(text=text_in(event, "delta"), metadata=bool(event.get("logprobs")))
            case "response.reasoning_text.delta" | "response.reasoning_summary_text.delta":
                return Reading(reasoning=text_in(event, "delta"))
            case "response.output_text.done":
                return Reading(final=True)
            case "response.failed" | "error":
                return Reading(final=True, failed=True)
            case "response.output_item.added":
                kind = text_in(fields_of(event.get("item")), "type")
                return Reading(busy=kind == "reasoning", tool_call=kind not in ("message", "reasoning"))
        return None

    def rebuild(self, chunk: Any, part: Text) -> Any:
        held_back: dict[str, Any] = {"logprobs": []} if fields_of(chunk).get("logprobs") and not part.last else {}
        return changed(chunk, {"delta": part.text} | held_back)
