"""The events of OpenAI's Responses API."""

from typing import Any

from legato.pacing.events import Text
from legato.reading.base import Reading
from legato.reading.dialects.plain import error_rule
from legato.reading.endings import outcome_of
from legato.reading.fields import changed, fields_of, text_in
from legato.reading.hiding import Hider, allow, by_field, each

_part_rule = by_field(
    "type",
    {
        "output_text": allow("type annotations parsed", text=Hider.snapshot, logprobs=Hider.tokens),
        "refusal": Hider.keep,
    },
    otherwise=allow("type"),
)
_other_item = by_field(
    "type",
    {"message": allow("type id role status phase", content=_part_rule)},
    otherwise=allow("type id status encrypted_content", summary=_part_rule, content=_part_rule),
)


@each
def _item_rule(hider: Hider, item: Any) -> Any:
    return item if _is_tool(text_in(fields_of(item), "type")) else _other_item(hider, item)


_EVENT_FIELDS = "type item_id obfuscation"
_event_rule = by_field(
    "type",
    {
        "response.output_text.delta": allow(
            _EVENT_FIELDS, delta=Hider.delta, snapshot=Hider.snapshot, logprobs=Hider.tokens
        ),
        "response.output_text.done": allow(f"{_EVENT_FIELDS} parsed", text=Hider.snapshot, logprobs=Hider.tokens),
        "response.refusal.delta response.refusal.done response.output_text.annotation.added": Hider.keep,
        "response.audio.delta response.audio.transcript.delta": Hider.keep,
    },
    otherwise=allow(
        _EVENT_FIELDS,
        part=_part_rule,
        item=_item_rule,
        response=allow(
            "id object model status usage incomplete_details instructions metadata tools tool_choice text truncation"
            " conversation previous_response_id prompt prompt_cache_key prompt_cache_retention safety_identifier user"
            " service_tier",
            # The request's settings, and not the reasoning itself.
            reasoning=allow("effort summary"),
            error=error_rule,
            output=_item_rule,
        ),
    ),
)


class ResponseEvents:
    @staticmethod
    def allowed(hider: Hider, event: Any) -> Any:
        return event if _is_tool(fields_of(event)["type"]) else _event_rule(hider, event)

    def read(self, chunk: Any) -> Reading | None:
        event = fields_of(chunk)
        match kind := text_in(event, "type"):
            case "response.output_text.delta" | "response.refusal.delta":
                return Reading(text=text_in(event, "delta"), metadata=bool(event.get("logprobs")), expects_ending=True)
            case "response.reasoning_text.delta" | "response.reasoning_summary_text.delta" | "response.reasoning.delta":
                return Reading(reasoning=text_in(event, "delta"), expects_ending=True)
            case "response.output_text.done":
                return Reading(final=True)
            case "response.completed" | "response.incomplete" | "response.failed" | "response.cancelled":
                # Some servers send `completed` whatever happened, and say the rest in the status.
                status = fields_of(event.get("response")).get("status") if kind == "response.completed" else None
                return Reading(ending=outcome_of(status) or outcome_of(kind.removeprefix("response.")))
            case "response.output_item.added":
                kind = text_in(fields_of(event.get("item")), "type")
                is_tool = _is_tool(kind) or kind == "program"
                return Reading(busy=not is_tool and kind != "message", tool_call=is_tool, expects_ending=True)
            case "response.created":
                return Reading(starts=True, expects_ending=True)
            case "response.in_progress" | "response.queued" | "keepalive":
                return Reading()
        return Reading(progress=True) if kind.startswith("response.") else None

    def rebuild(self, chunk: Any, part: Text) -> Any:
        held_back: dict[str, Any] = {"logprobs": []} if fields_of(chunk).get("logprobs") and not part.last else {}
        return changed(chunk, {"delta": part.text} | held_back)


def _is_tool(kind: str) -> bool:
    """For the type of an item or an event."""
    return ("_call" in kind or "mcp_" in kind) and "reasoning" not in kind
