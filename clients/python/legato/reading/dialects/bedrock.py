"""The events of Amazon Bedrock's `converse_stream`."""

from typing import Any

from legato.pacing.events import Text
from legato.reading.base import Reading
from legato.reading.endings import outcome_of
from legato.reading.fields import fields_of, replaced, text_in
from legato.reading.hiding import Hider, allow
from legato.values import Outcome

_ERRORS = (
    "internalServerException modelStreamErrorException validationException throttlingException"
    " serviceUnavailableException"
)


class ConverseEvents:
    allowed = staticmethod(
        allow(
            f"messageStart contentBlockStop {_ERRORS}",
            contentBlockStart=allow(start=allow("toolUse toolResult image")),
            contentBlockDelta=allow(
                delta=allow(
                    "toolUse toolResult citation image",
                    text=Hider.delta,
                    reasoningContent=allow("signature redactedContent"),
                )
            ),
            messageStop=allow("stopReason"),
            # Without the guardrail's trace, which quotes the model's output.
            metadata=allow("usage metrics performanceConfig serviceTier"),
        )
    )

    def read(self, chunk: Any) -> Reading | None:
        event = fields_of(chunk)
        if "contentBlockDelta" in event:
            delta = fields_of(fields_of(event["contentBlockDelta"]).get("delta"))
            text, reasoning = text_in(delta, "text"), text_in(fields_of(delta.get("reasoningContent")), "text")
            busy = "reasoningContent" in delta and not reasoning
            return Reading(text=text, reasoning=reasoning, busy=busy, progress="text" not in delta, expects_ending=True)
        if "contentBlockStart" in event:
            return Reading(tool_call=bool(fields_of(event["contentBlockStart"]).get("start")), expects_ending=True)
        if "contentBlockStop" in event:
            return Reading(final=True)
        if "messageStart" in event:
            return Reading(starts=True, expects_ending=True)
        if "messageStop" in event:
            return Reading(ending=outcome_of(fields_of(event["messageStop"]).get("stopReason")) or Outcome.COMPLETE)
        if any(map(event.get, _ERRORS.split())):
            return Reading(ending=Outcome.FAILED)
        return Reading() if len(event) == 1 and "usage" in fields_of(event.get("metadata")) else None

    def rebuild(self, chunk: Any, part: Text) -> Any:
        field = ("reasoningContent", "text") if part.reasoning else ("text",)
        return replaced(chunk, ("contentBlockDelta", "delta", *field), part.text)
