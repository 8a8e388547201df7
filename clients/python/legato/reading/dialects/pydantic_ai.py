"""The events of a pydantic-ai agent's run."""

import sys
from typing import Any

from legato.pacing.events import Text
from legato.reading.base import Reading
from legato.reading.endings import outcome_of
from legato.reading.fields import fields_of, replaced, text_in
from legato.reading.hiding import Hider, Rule, allow, by_field
from legato.values import Outcome

_TOOL_PARTS = "tool-call builtin-tool-call builtin-tool-return file"
_PART_FIELDS = "part_kind part_delta_kind id provider_name signature signature_delta citations citations_delta"
_EVENT_FIELDS = "event_kind previous_part_kind next_part_kind canonical_system origin tool_name tool_call_id"
_DELTA_IDENTITY = frozenset({"event_kind", "index", "origin", "part_delta_kind", "provider_name"})


def _part_rule(text: Rule) -> Rule:
    return by_field(
        "part_kind", {"text": allow(_PART_FIELDS, content=text), _TOOL_PARTS: Hider.keep}, allow(_PART_FIELDS)
    )


def _output_rule(hider: Hider, output: Any) -> Any:
    return hider.snapshot(output) if isinstance(output, str) else output


class AgentEvents:
    allowed = staticmethod(
        by_field(
            "event_kind",
            {
                "part_start": allow(_EVENT_FIELDS, part=_part_rule(Hider.delta)),
                "part_end": allow(_EVENT_FIELDS, part=_part_rule(Hider.snapshot)),
                "part_delta": allow(
                    _EVENT_FIELDS,
                    delta=by_field(
                        "part_delta_kind",
                        {"text": allow(_PART_FIELDS, content_delta=Hider.delta), "tool_call": Hider.keep},
                        allow(_PART_FIELDS),
                    ),
                ),
                "function_tool_call function_tool_result output_tool_call output_tool_result": Hider.keep,
                # Without the run's messages, which hold its reasoning.
                "agent_run_result": allow(
                    _EVENT_FIELDS, result=allow(output=_output_rule, _state=allow("usage run_id"))
                ),
            },
            otherwise=allow(_EVENT_FIELDS),
        )
    )

    def read(self, chunk: Any) -> Reading | None:
        event = fields_of(chunk)
        match text_in(event, "event_kind"):
            case "part_start":
                part = fields_of(event.get("part"))
                return _reading(text_in(part, "part_kind"), text_in(part, "content"))
            case "part_delta":
                delta = fields_of(event.get("delta"))
                return _reading(text_in(delta, "part_delta_kind"), text_in(delta, "content_delta"))
            case "part_end":
                return Reading(final=True)
            case "agent_run_result":
                response = fields_of(getattr(event.get("result"), "response", None))
                # pydantic-ai says "stop" for a provider's stream that just stopped, but not in the provider's details.
                details = fields_of(response.get("provider_details"))
                if response.get("provider_response_id") and not details.get("finish_reason"):
                    return Reading(ending=Outcome.CUT_OFF)
                return Reading(ending=outcome_of(response.get("finish_reason")) or Outcome.COMPLETE)
            case "final_result" | "function_tool_call" | "function_tool_result":
                return Reading(progress=True)
        return Reading(progress=True) if type(chunk).__module__.startswith("pydantic_ai.") else None

    def rebuild(self, chunk: Any, part: Text) -> Any:
        event = fields_of(chunk)
        if event["event_kind"] == "part_delta":
            return replaced(chunk, ("delta", "content_delta"), part.text, None if part.last else _DELTA_IDENTITY)
        if part.first:
            return replaced(chunk, ("part", "content"), part.text)
        # A second start would replace the part, so the rest of its text goes in deltas.
        if isinstance(chunk, dict):
            delta = {"content_delta": part.text, "part_delta_kind": "thinking" if part.reasoning else "text"}
            return {"index": event["index"], "delta": delta, "event_kind": "part_delta"}
        messages = sys.modules[type(chunk).__module__]
        delta_type = messages.ThinkingPartDelta if part.reasoning else messages.TextPartDelta
        return messages.PartDeltaEvent(index=event["index"], delta=delta_type(content_delta=part.text))


def _reading(kind: str, content: str) -> Reading:
    if kind == "text":
        return Reading(text=content)
    return Reading(reasoning=content, busy=not content) if kind == "thinking" else Reading(tool_call=True)
