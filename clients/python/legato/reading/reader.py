"""Takes a source's chunks apart for the pacer, keeping what is needed to put them together again."""

import logging
from functools import partial
from typing import Any, Literal

import msgspec

from legato.pacing.events import Text
from legato.pacing.pacer import Pacer
from legato.reading.base import Adapter, Busy, Reading
from legato.reading.dialects import DIALECTS, STRINGS
from legato.reading.endings import EndingTracker
from legato.reading.hiding import Hider
from legato.reading.think_tags import Kind, Piece, ThinkTags
from legato.values import Outcome

# Reasoning is left in the source's chunks but not shown; or paced like text; or taken out of everything.
Reasoning = Literal["keep", "show", "hide"]

_log = logging.getLogger("legato")


class Part(msgspec.Struct):
    """A run of one kind of text from one chunk. It goes through the pacer as a Text's origin, or alone if unseen."""

    chunk: Any
    adapter: Adapter
    text: str = ""
    kind: Kind = Kind.MARKUP
    # It came from the chunk's field for reasoning, and not from between tags.
    from_field: bool = False
    first: bool = False
    last: bool = False
    # It is all of the chunk, unchanged.
    whole: bool = False
    metadata: bool = False

    def as_chunk(self, text: str, first: bool = True, last: bool = True) -> Any:
        """The chunk that holds `text`, a piece of this part. One that was not cut is the very object that went in."""
        if self.whole and first and last:
            return self.chunk
        piece = Text(text, self.from_field, first=self.first and first, last=self.last and last)
        return self.adapter.rebuild(self.chunk, piece)


class ChunkReader:
    def __init__(self, pacer: Pacer, adapter: Adapter | None, reasoning: Reasoning, starts_in_reasoning: bool) -> None:
        self.ending = EndingTracker()
        self._pacer = pacer
        self._adapters = (adapter, *DIALECTS) if adapter else DIALECTS
        # The one to try first: the caller's, or else the last that fitted.
        self._adapter = self._adapters[0]
        self._shows_reasoning = reasoning == "show"
        self._hider = Hider(starts_in_reasoning) if reasoning == "hide" else None
        self._new_tags = partial(ThinkTags, reasoning == "hide", starts_in_reasoning)
        self._tags = self._new_tags()
        self._tags_by_message: dict[str, ThinkTags] = {}
        # None until a provider's chunk has come.
        self._last_was_start: bool | None = None
        # Some servers send reasoning both in a field and in tags. Whichever comes first is the one shown.
        self._shows_from_field: bool | None = None
        # The chunk and adapter that will carry text which the tags are holding.
        self._last_text: tuple[Any, Adapter] = ("", STRINGS)
        self._understood = False
        self._unknown_type = ""

    @property
    def unreadable_type(self) -> str:
        """What the chunks were, if there were some and none was understood."""
        return "" if self._understood else self._unknown_type

    def feed(self, now_s: float, chunk: Any) -> None:
        adapter = self._adapter
        if adapter is STRINGS and type(chunk) is str and self._tags.in_answer and not self._hider:
            self._receive_answer(now_s, chunk, None)
        elif type(chunk) is Busy:
            self.ending.note_progress(now_s)
            self._await_tool(now_s)
        elif reading := adapter.read(chunk):
            self._feed_known(now_s, chunk, adapter, reading)
        else:
            self._feed_by_any_adapter(now_s, chunk)

    def finish(self, now_s: float, ended_well: bool) -> None:
        """No more chunks will come, so text that looked like a tag is let go."""
        for tags in (self._tags, *self._tags_by_message.values()):
            self._pass_held(now_s, tags.flush(ended_well and self.ending.message_outcome is Outcome.COMPLETE))

    def _feed_by_any_adapter(self, now_s: float, chunk: Any) -> None:
        for adapter in self._adapters:
            if adapter is not self._adapter and (reading := adapter.read(chunk)):
                if self._adapters is DIALECTS:
                    self._adapter = adapter
                self._feed_known(now_s, chunk, adapter, reading)
                return
        if not self._unknown_type:
            self._unknown_type = _describe(chunk)
            if self._hider or not self._understood:
                fate = "dropped, since it may hold reasoning" if self._hider else "passed on unpaced"
                _log.warning(
                    "Legato cannot read a chunk of %s, so it is %s. See pace(adapter=).", self._unknown_type, fate
                )
        if not self._hider:
            # For all we know, a source that we cannot read is showing text.
            self._pacer.receive_other(now_s, chunk, visible=not self._understood)

    def _feed_known(self, now_s: float, chunk: Any, adapter: Adapter, reading: Reading) -> None:
        if reading.split:
            for single in reading.split:
                self.feed(now_s, single)
            return
        if not self._understood:
            # A keep-alive says nothing about the chunks around it.
            self._understood = any((reading.text, reading.reasoning, reading.tool_call, reading.starts, reading.ending))
        if adapter is not STRINGS:
            self.ending.note(now_s, reading, self._follow_messages(reading))
        ends_text = reading.final or reading.tool_call or reading.ending is not None
        if reading.text and self._tags.in_answer and not (reading.reasoning or ends_text or self._hider):
            part = Part(chunk, adapter, reading.text, Kind.ANSWER, False, True, True, True, reading.metadata)
            self._receive_answer(now_s, reading.text, part)
        else:
            self._feed_mixed(now_s, chunk, adapter, reading, ends_text)
        if reading.tool_call:
            self._await_tool(now_s)
        elif reading.busy:
            self._pacer.busy(now_s)
        if reading.ending is not None:
            self._next_message()

    def _follow_messages(self, reading: Reading) -> bool:
        """Whether this chunk opens a message. If so, its tags count afresh."""
        if reading.message_id:
            is_new = reading.message_id not in self._tags_by_message
            if is_new:
                self._tags_by_message[reading.message_id] = self._new_tags()
            self._tags = self._tags_by_message[reading.message_id]
            return is_new and reading.ending is None and reading.expects_ending
        # Some servers repeat the role, which marks a start, on every chunk.
        starts = reading.starts and not self._last_was_start
        # Any text before the provider's first chunk was the caller's own.
        if starts or self._last_was_start is None:
            self._next_message(abandon_reasoning=self.ending.message_outcome is Outcome.FAILED)
            self._last_was_start = starts
        if reading.text or reading.reasoning or reading.ending:
            self._last_was_start = reading.starts
        return starts

    def _feed_mixed(self, now_s: float, chunk: Any, adapter: Adapter, reading: Reading, ends_text: bool) -> None:
        """For any chunk but one that holds only the answer's next text."""
        pieces = self._tags.feed(reading.text) if reading.text else []
        if reading.reasoning and not reading.text:
            self._tags.reasoning_came_in_a_field()
        if ends_text:
            is_last = reading.ending is not None and not self.ending.called_tool
            pieces += self._tags.flush(reading.ending is Outcome.COMPLETE if is_last else None)
        if not reading.text:
            self._pass_held(now_s, pieces)
            pieces = []
        elif not reading.text.isspace():
            self.ending.progress_s = now_s
        if self._hider:
            parts = self._parts_without_reasoning(now_s, self._hider, chunk, adapter, reading, pieces)
        else:
            parts = self._parts(chunk, adapter, reading, pieces)
        first, last = parts[0], parts[-1]
        first.first, last.last, last.metadata = True, True, reading.metadata or reading.tool_call
        if reading.text or (reading.reasoning and (self._shows_reasoning or self._hider)):
            for part in parts:
                self._pass_on(now_s, part)
        elif adapter is not STRINGS:
            self._pacer.receive_other(now_s, first.chunk)
        if reading.reasoning and not (reading.text or self._shows_reasoning):
            self._pacer.busy(now_s)

    def _parts(self, chunk: Any, adapter: Adapter, reading: Reading, pieces: list[Piece]) -> list[Part]:
        if reading.text:
            self._last_text = chunk, adapter
        parts = [Part(chunk, adapter, reading.reasoning, Kind.REASONING, True)] if reading.reasoning else []
        parts += [Part(chunk, adapter, *piece) for piece in pieces]
        if len(parts) == 1:
            parts[0].whole = parts[0].text == reading.reasoning + reading.text
        # A chunk whose text is all held still comes out, emptied, for the sake of its other fields.
        return parts or [Part(chunk, adapter)]

    def _parts_without_reasoning(
        self, now_s: float, hider: Hider, chunk: Any, adapter: Adapter, reading: Reading, pieces: list[Piece]
    ) -> list[Part]:
        text = hider.note_delta(reading.text, pieces) if reading.text else ""
        hider.withheld |= bool(reading.reasoning)
        # The caller's own adapter has no rule, so its `rebuild` must leave the reasoning out.
        rule = getattr(adapter, "allowed", None)
        chunk = rule(hider, chunk) if rule else chunk
        if reading.text:
            self._last_text = chunk, adapter
        if text != reading.text or (reading.reasoning and not rule):
            chunk = adapter.rebuild(chunk, Text(text))
        if any(kind is not Kind.ANSWER for _, kind in pieces):
            self._pacer.busy(now_s)
        return [Part(chunk, adapter, text, Kind.ANSWER if text else Kind.MARKUP, whole=True)]

    def _pass_held(self, now_s: float, pieces: list[Piece]) -> None:
        """Text that the tags held goes out in a copy of the last chunk that had any."""
        if self._hider and pieces:
            self._hider.note_delta("", pieces)
        chunk, adapter = self._last_text
        for text, kind in pieces:
            if kind is Kind.ANSWER or not self._hider:
                copy = adapter.rebuild(chunk, Text(text, first=False, last=False))
                self._pass_on(now_s, Part(copy, adapter, text, kind))

    def _pass_on(self, now_s: float, part: Part) -> None:
        if part.kind is Kind.ANSWER:
            self._receive_answer(now_s, part.text, part)
            return
        if part.kind is Kind.REASONING and self._shows_reasoning:
            if self._shows_from_field is None and not part.text.isspace():
                self._shows_from_field = part.from_field
            if self._shows_from_field in (None, part.from_field):
                self._pacer.receive(now_s, part.text, reasoning=True, origin=part)
                return
        self._pacer.receive_other(now_s, part)
        if part.text and not self._shows_reasoning:
            self._pacer.busy(now_s)

    def _receive_answer(self, now_s: float, text: str, part: Part | None) -> None:
        self._pacer.receive(now_s, text, origin=part)
        if text and not text.isspace():
            if part is None or part.adapter is STRINGS:
                self.ending.note_string(now_s)
            else:
                self.ending.has_output = True

    def _await_tool(self, now_s: float) -> None:
        self._pacer.flush()
        self._pacer.busy(now_s)
        self._next_message()

    def _next_message(self, abandon_reasoning: bool = False) -> None:
        self._tags.next_message(abandon_reasoning)
        self._shows_from_field = None


def _describe(chunk: Any) -> str:
    """Names a chunk's type, and none of its text."""
    kind = type(chunk)
    name = kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"
    if not isinstance(chunk, dict):
        return f"type {name}"
    return f"type {name} with the keys {', '.join(str(key)[:30] for key in list(chunk)[:6]) or '(none)'}"
