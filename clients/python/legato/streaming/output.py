"""The three forms in which an answer comes out: events, the source's own chunks, and server-sent events."""

import json
from collections.abc import Sequence
from json.encoder import encode_basestring_ascii
from typing import Any

import msgspec

from legato.pacing.events import Event, Other, Text, ThinkingStarted, ThinkingStopped
from legato.reading.reader import Part
from legato.values import Outcome


class End(msgspec.Struct, frozen=True):
    """Follows an answer's last event."""

    answer_id: str
    outcome: Outcome


class Heartbeat(msgspec.Struct, frozen=True):
    """Nothing has been sent for a while, and a proxy could take the response for dead."""


Step = Event | End | Heartbeat


def as_events(step: Step) -> Sequence[Event]:
    """A chunk that held both text and metadata becomes its text, then an Other with the rest."""
    if isinstance(step, Text):
        part: Part | None = step.origin
        if part is None:
            return (step,)
        text = Text(step.text, step.reasoning, part.chunk, part.first and step.first, part.last and step.last)
        return (text, _metadata_of(part)) if part.metadata and step.last else (text,)
    if isinstance(step, Other) and isinstance(step.chunk, Part):
        return (_metadata_of(step.chunk),) if step.chunk.metadata else ()
    return () if isinstance(step, End | Heartbeat) else (step,)


def as_chunks(step: Step) -> Sequence[Any]:
    """A chunk that the pacer did not cut is the very object that went in."""
    if type(step) is Text:
        return (step.text if step.origin is None else step.origin.as_chunk(step.text, step.first, step.last),)
    match step:
        case Other(chunk=Part() as part):
            return (part.as_chunk(part.text),) if part.text or not isinstance(part.chunk, str) else ()
        case Other():
            return (step.chunk,)
    return ()


def as_sse(step: Step) -> Sequence[str]:
    if type(step) is Text:
        return _frame("reasoning" if step.reasoning else "text", f'{{"text": {encode_basestring_ascii(step.text)}}}')
    match step:
        case ThinkingStarted() | ThinkingStopped():
            return _frame("thinking", json.dumps({"on": isinstance(step, ThinkingStarted)}))
        case Heartbeat():
            return (": keep-alive\n\n",)
        case End():
            return _frame("done", json.dumps({"answer_id": step.answer_id, "outcome": step.outcome}))
    return ()


def _frame(event: str, data: str) -> tuple[str]:
    # As JSON in ASCII, no text can end a line or a frame.
    return (f"event: {event}\ndata: {data}\n\n",)


def _metadata_of(part: Part) -> Other:
    if part.whole and not part.text:
        return Other(part.chunk)
    return Other(part.adapter.rebuild(part.chunk, Text("", part.from_field)))
