"""The two things that an adapter does: find the text in a chunk, and put a part of that text back into one."""

from collections.abc import Sequence
from typing import Any, Protocol

import msgspec

from legato.pacing.events import Text
from legato.values import Outcome


class Reading(msgspec.Struct, frozen=True, kw_only=True):
    """What one chunk holds. With nothing set, it is a keep-alive."""

    text: str = ""
    reasoning: str = ""
    # Besides text it holds something that the caller must get, such as usage or a finish reason.
    metadata: bool = False
    # A tool call or an image. The text ahead of it is shown at once, and the silence after it is no stall.
    tool_call: bool = False
    # The model is at work unseen, so the silence after it is no stall.
    busy: bool = False
    # It shows that the source is getting on, in none of the ways above.
    progress: bool = False
    # It opens a message. An answer has several where tools, steps or retries are involved.
    starts: bool = False
    # Which message it belongs to, where several may stream at once.
    message_id: str = ""
    # It ends a block of text, so none may be held past it.
    final: bool = False
    # How the source says that its message ended.
    ending: Outcome | None = None
    # It is part of a message whose source will say how it ended. If it never does, the answer was cut off.
    expects_ending: bool = False
    # It holds several blocks, and these chunks, with one block each, stand for it.
    split: Sequence[Any] = ()


class Adapter(Protocol):
    def read(self, chunk: Any) -> Reading | None:
        """None for a chunk that is not this adapter's."""

    def rebuild(self, chunk: Any, part: Text) -> Any:
        """A copy of `chunk` whose only text is `part.text`, which may be empty. Only the last part gets metadata."""


class Busy(msgspec.Struct, frozen=True):
    """A source yields this before it runs a tool, if its chunks do not show the call. It is not passed on."""
