"""Takes the source's chunks apart for the pacer, keeping what is needed to put them together again."""

from typing import Any, Literal

import msgspec

from legato.pacing.answer import PacedAnswer
from legato.pacing.events import Text
from legato.reading.anthropic import MessageEvents
from legato.reading.base import Adapter, Busy, Reading, Strings
from legato.reading.chat import ChatChunks, ChatHelperEvents
from legato.reading.hiding import Hider
from legato.reading.responses import ResponseEvents
from legato.reading.think_tags import Kind, ThinkTags

_BUILT_IN: tuple[Adapter, ...] = (Strings(), ChatChunks(), MessageEvents(), ResponseEvents(), ChatHelperEvents())

# Reasoning is left in the source's chunks but not shown; or paced like text; or taken out of everything.
Reasoning = Literal["keep", "show", "hide"]


class Part(msgspec.Struct):
    """A run of one kind of text from one chunk. It goes through the pacer as a Text's origin, or alone if unseen."""

    chunk: Any
    adapter: Adapter
    text: str = ""
    kind: Kind = Kind.MARKUP
    # It came from the chunk's field for reasoning, and not from between tags.
    from_reasoning: bool = False
    first: bool = False
    last: bool = False
    # It is all of the chunk, unchanged.
    whole: bool = False
    metadata: bool = False


class Intake:
    __slots__ = ("_adapters", "_answer", "_failed_after", "_hider", "_latest_text", "_show_reasoning", "_tags")

    def __init__(self, answer: PacedAnswer, adapter: Adapter | None, reasoning: Reasoning) -> None:
        self._answer = answer
        self._adapters = (adapter, *_BUILT_IN) if adapter else _BUILT_IN
        self._show_reasoning = reasoning == "show"
        self._hider = Hider() if reasoning == "hide" else None
        self._tags = ThinkTags()
        self._latest_text: tuple[Any, Adapter] = ("", _BUILT_IN[0])
        # How many chunks of text had come when the source last reported a failure.
        self._failed_after: int | None = None

    @property
    def failed(self) -> bool:
        """Whether the source reported a failure, and did not go on to give more text."""
        return self._failed_after == len(self._answer.arrived)

    def feed(self, now_s: float, chunk: Any, awaited: bool) -> Text | None:
        """Returns the chunk's text if it is `awaited` and can be shown at once. Otherwise a later poll gives it."""
        if type(chunk) is str and self._tags.past and self._adapters is _BUILT_IN:
            text, part = chunk, None
        elif part := self._read(now_s, chunk):
            text = part.text
        else:
            return None
        if awaited and self._answer.let_through(now_s, text):
            return Text(text, False, part)
        self._answer.receive(now_s, text, origin=part)
        return None

    def finish_text(self, now_s: float) -> None:
        """Lets go of what looked like the start of a tag."""
        for text, kind in self._tags.finish():
            if kind is Kind.ANSWER or not self._hider:
                self._pass_on(now_s, Part(*self._latest_text, text, kind))

    def _read(self, now_s: float, chunk: Any) -> Part | None:
        """Returns a chunk that is only the answer's next text. Any other is passed on from here."""
        if type(chunk) is Busy:
            self.finish_text(now_s)
            self._await_tool(now_s)
            return None
        for adapter in self._adapters:
            if reading := adapter.read(chunk):
                eventful = reading.reasoning or reading.final or reading.tool_call or reading.busy
                if reading.text and self._tags.past and not (eventful or self._hider):
                    part = Part(chunk, adapter, reading.text, Kind.ANSWER, metadata=reading.metadata)
                    part.first = part.last = part.whole = True
                    return part
                self._feed_known(now_s, chunk, adapter, reading)
                return None
        self._answer.receive_other(now_s, self._hider.hide(chunk) if self._hider else chunk)
        return None

    def _feed_known(self, now_s: float, chunk: Any, adapter: Adapter, reading: Reading) -> None:
        final = reading.final or reading.tool_call
        if final and not reading.text:
            self.finish_text(now_s)
        if reading.text or (reading.reasoning and (self._show_reasoning or self._hider)):
            self._feed_text(now_s, chunk, adapter, reading, final)
        elif not isinstance(chunk, str):
            self._answer.receive_other(now_s, self._hider.hide(chunk) if self._hider else chunk)
            if reading.reasoning:
                self._answer.busy(now_s)
            if reading.failed:
                self._failed_after = len(self._answer.arrived)
        if reading.tool_call:
            self._await_tool(now_s)
        elif reading.busy:
            self._answer.busy(now_s)

    def _feed_text(self, now_s: float, chunk: Any, adapter: Adapter, reading: Reading, final: bool) -> None:
        parts = [Part(chunk, adapter, reading.reasoning, Kind.REASONING, True)] if reading.reasoning else []
        if reading.text:
            self._latest_text = chunk, adapter
            pieces = [(reading.text, Kind.ANSWER)] if self._tags.past else self._tags.feed(reading.text)
            parts += [Part(chunk, adapter, *piece) for piece in pieces + (self._tags.finish() if final else [])]
        if self._hider:
            chunk, parts = self._hide(now_s, self._hider, chunk, reading, parts)
        # A chunk whose text is all hidden or held still comes out, emptied, for the sake of its other fields.
        parts = parts or [Part(chunk, adapter, from_reasoning=not reading.text)]
        first, last = parts[0], parts[-1]
        first.first, last.last, last.metadata = True, True, reading.metadata or reading.tool_call
        first.whole = first is last and first.text == reading.reasoning + reading.text
        for part in parts:
            self._pass_on(now_s, part)

    def _hide(
        self, now_s: float, hider: Hider, chunk: Any, reading: Reading, parts: list[Part]
    ) -> tuple[Any, list[Part]]:
        shown = [part for part in parts if part.kind is Kind.ANSWER]
        if hid := len(shown) < len(parts):
            self._answer.busy(now_s)
        hider.note(reading.text, "".join(part.text for part in shown), hid)
        chunk = hider.hide(chunk)
        for part in shown:
            part.chunk = chunk
        if reading.text:
            self._latest_text = chunk, self._latest_text[1]
        return chunk, shown

    def _pass_on(self, now_s: float, part: Part) -> None:
        if part.kind is Kind.ANSWER:
            self._answer.receive(now_s, part.text, origin=part)
        elif part.kind is Kind.REASONING and self._show_reasoning:
            self._answer.receive(now_s, part.text, reasoning=True, origin=part)
        else:
            self._answer.receive_other(now_s, part)
            if part.text and not self._show_reasoning:
                self._answer.busy(now_s)

    def _await_tool(self, now_s: float) -> None:
        self._answer.flush()
        self._answer.busy(now_s)
