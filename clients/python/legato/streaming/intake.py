"""Takes the source's chunks apart for the pacer, keeping what is needed to put them together again."""

from typing import Any, Literal

import msgspec

from legato.adapters.anthropic import MessageEvents
from legato.adapters.base import Adapter, Busy, Reading, Strings
from legato.adapters.chat import ChatChunks, ChatHelperEvents
from legato.adapters.hiding import Hider
from legato.adapters.responses import ResponseEvents
from legato.adapters.think_tags import Kind, ThinkTags
from legato.pacing.answer import PacedAnswer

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
        return self._failed_after == len(self._answer.arrived.times_s)

    def feed(self, now_s: float, chunk: Any) -> None:
        if type(chunk) is str and self._tags.past and self._adapters is _BUILT_IN:
            self._answer.receive(now_s, chunk)
        elif type(chunk) is Busy:
            self.finish_text(now_s)
            self._await_tool(now_s)
        else:
            for adapter in self._adapters:
                if reading := adapter.read(chunk):
                    self._feed_known(now_s, chunk, adapter, reading)
                    return
            self._answer.receive_other(now_s, self._hider.hide(chunk) if self._hider else chunk)

    def finish_text(self, now_s: float) -> None:
        """Lets go of what looked like the start of a tag."""
        for text, kind in self._tags.finish():
            if kind is Kind.ANSWER or not self._hider:
                self._pass_on(now_s, Part(*self._latest_text, text, kind))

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
                self._failed_after = len(self._answer.arrived.times_s)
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
