"""The chunks of Ollama's /api/chat and /api/generate."""

from typing import Any

from legato.pacing.events import Text
from legato.reading.base import Reading
from legato.reading.dialects.plain import error_rule
from legato.reading.endings import outcome_of
from legato.reading.fields import changed, fields_of, replaced, text_in
from legato.reading.hiding import Hider, allow
from legato.values import Outcome

_ON_EVERY_CHUNK = frozenset({"model", "created_at", "remote_model", "remote_host", "role", "content", "response"})


class OllamaChunks:
    allowed = staticmethod(
        allow(
            "model created_at remote_model remote_host done_reason image",
            error=error_rule,
            message=allow("role images tool_name tool_calls", content=Hider.delta),
            response=Hider.delta,
            logprobs=Hider.tokens,
            context=Hider.tokens,
        )
    )

    def read(self, chunk: Any) -> Reading | None:
        fields = fields_of(chunk)
        done = fields.get("done")
        message = fields_of(fields.get("message"))
        if not isinstance(done, bool) or not (message or isinstance(fields.get("response"), str) or done):
            return None
        ending = outcome_of(fields.get("done_reason")) or Outcome.COMPLETE if done else None
        return Reading(
            text=text_in(message, "content") or text_in(fields, "response"),
            reasoning=text_in(message or fields, "thinking"),
            metadata=done or bool(fields.get("logprobs")),
            tool_call=bool(message.get("tool_calls") or message.get("images") or fields.get("image")),
            ending=Outcome.FAILED if fields.get("error") else ending,
            expects_ending=True,
        )

    def rebuild(self, chunk: Any, part: Text) -> Any:
        message = fields_of(chunk).get("message")
        parent, text_field = (("message",), "content") if message else ((), "response")
        own, other = ("thinking", text_field) if part.reasoning else (text_field, "thinking")
        if text_in(fields_of(message or chunk), other):
            chunk = replaced(chunk, (*parent, other), "")
        if part.last:
            return replaced(chunk, (*parent, own), part.text)
        return changed(replaced(chunk, (*parent, own), part.text, _ON_EVERY_CHUNK), {"done": False})
