"""Plain strings, and the chunks in which any server reports an error."""

from typing import Any

from legato.pacing.events import Text
from legato.reading.base import Reading
from legato.reading.fields import fields_of
from legato.reading.hiding import Hider, allow
from legato.values import Outcome

_ERROR_FIELDS = "type object message code param status sequence_number request_id"
_error_object = allow(_ERROR_FIELDS)


def error_rule(hider: Hider, error: Any) -> Any:
    """Some servers attach the failed generation to an error."""
    return error if isinstance(error, str) else _error_object(hider, error)


class Strings:
    allowed = staticmethod(Hider.delta)

    def read(self, chunk: Any) -> Reading | None:
        return Reading(text=chunk) if isinstance(chunk, str) else None

    def rebuild(self, chunk: Any, part: Text) -> Any:
        return part.text


class ErrorChunks:
    allowed = staticmethod(allow(_ERROR_FIELDS, error=error_rule))

    def read(self, chunk: Any) -> Reading | None:
        fields = fields_of(chunk)
        # An event of another type may well have an `error` of its own, as a tool's result does.
        kind = fields.get("type") or fields.get("object")
        failed = kind == "error" or (kind is None and fields.get("error"))
        return Reading(ending=Outcome.FAILED) if failed else None

    def rebuild(self, chunk: Any, part: Text) -> Any:
        return chunk
