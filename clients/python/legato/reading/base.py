"""The two things that an adapter does: find the text in a chunk, and put a part of that text back into one."""

from typing import Any, Protocol

import msgspec

from legato.pacing.events import Text


class Reading(msgspec.Struct, frozen=True, kw_only=True):
    """What one chunk holds."""

    text: str = ""
    reasoning: str = ""
    # Besides text it holds something that the reader must get, such as usage or a finish reason.
    metadata: bool = False
    # A tool call: the text ahead of it is shown at once, and the silence after it is no stall.
    tool_call: bool = False
    # The model is at work unseen, so the silence after it is no stall.
    busy: bool = False
    # It ends a run of text.
    final: bool = False
    # It holds no text and reports that the model failed, where the source will not raise.
    failed: bool = False


class Adapter(Protocol):
    def read(self, chunk: Any) -> Reading | None:
        """None for a chunk that is not this adapter's."""

    def rebuild(self, chunk: Any, part: Text) -> Any:
        """A copy of `chunk` whose only text is `part.text`, which may be empty. Only the last part gets metadata."""


class Busy(msgspec.Struct, frozen=True):
    """A source yields this before it runs a tool, if its chunks do not show the call. It is not passed on."""


class Strings:
    def read(self, chunk: Any) -> Reading | None:
        return Reading(text=chunk) if isinstance(chunk, str) else None

    def rebuild(self, chunk: Any, part: Text) -> Any:
        return part.text
