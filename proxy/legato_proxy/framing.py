"""Splits a stream's bytes into events, and writes events back. It does no I/O.

An event that the pacer does not cut goes out as the bytes that came in. So does all that is not a JSON object.
"""

import re
from abc import ABC, abstractmethod
from typing import Any

import msgspec

from legato_proxy.errors import UpstreamError
from legato_proxy.settings import MAX_EVENT_BYTES, MIB

_decode, _encode = msgspec.json.Decoder(dict).decode, msgspec.json.Encoder().encode
_CR = ord("\r")


class Parsed(dict[str, Any]):
    """An event's JSON object. The parts that the pacer cuts from it are plain dicts."""

    __slots__ = ("raw",)
    raw: bytes


class Unparsed(msgspec.Struct, frozen=True, gc=False):
    """Anything else, such as a comment or `[DONE]`. The pacer keeps it in its place."""

    raw: bytes


Event = Parsed | Unparsed


class Framing(ABC):
    allows_comments = False

    def __init__(self) -> None:
        # The start of an event whose end has not come.
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[Event]:
        """The events that `data` completes."""
        if len(self._buffer) > MAX_EVENT_BYTES:
            raise UpstreamError(f"sent an event of more than {MAX_EVENT_BYTES // MIB} MiB")
        return self._split(data)

    def finish(self) -> list[Event]:
        """What is left when the stream has ended cleanly."""
        return [self._parse(bytes(self._buffer))] if self._buffer else []

    def encode(self, chunk: Any) -> bytes:
        return self._frame(chunk) if type(chunk) is dict else chunk.raw

    def encode_error(self, error: dict[str, Any]) -> bytes:
        return self._frame(error)

    @abstractmethod
    def _split(self, data: bytes) -> list[Event]: ...

    def _parse(self, raw: bytes) -> Event:
        return _event(raw, raw)

    def _frame(self, chunk: dict[str, Any]) -> bytes:
        return _encode(chunk)


class ServerSentEvents(Framing):
    # Two line ends, each of them LF, CRLF or CR. A last CR waits for the next byte, which may be its LF.
    _BLANK_LINE = re.compile(rb"[\r\n](?:(?<=\r)\n)?+(?:\r?\n|\r(?=.))")

    def __init__(self) -> None:
        super().__init__()
        self._has_event_names = False
        self.allows_comments = True

    def finish(self) -> list[Event]:
        # A comment would become part of a last event that lacks its blank line.
        self.allows_comments = not self._buffer
        return super().finish()

    def encode_error(self, error: dict[str, Any]) -> bytes:
        self._has_event_names = True
        return self._frame(error)

    def _split(self, data: bytes) -> list[Event]:
        # Nearly every read of a live stream is one event of one line, which needs no buffering or splitting.
        line, _, rest = data.partition(b"\n")
        if rest == b"\n" and line[:5] == b"data:" and not self._buffer and _CR not in line:
            return [_event(data, line[5:])]
        buffer, events, start = self._buffer, [], 0
        unsearched = max(len(buffer) - 3, 0)
        buffer += data
        for blank_line in self._BLANK_LINE.finditer(buffer, unsearched):
            events.append(self._parse(bytes(buffer[start : blank_line.end()])))
            start = blank_line.end()
        del buffer[:start]
        return events

    def _parse(self, raw: bytes) -> Event:
        data = []
        for line in raw.splitlines():
            if line.startswith(b"data:"):
                data.append(line[5:])
            elif line.startswith(b"event:"):
                self._has_event_names = True
        # Gemini sends an error in mid-stream as bare JSON.
        return _event(raw, b"\n".join(data) or raw)

    def _frame(self, chunk: dict[str, Any]) -> bytes:
        # The APIs that name their events repeat the name as the `type`.
        name = b"event: %b\n" % str(chunk["type"]).encode() if self._has_event_names and "type" in chunk else b""
        return b"%bdata: %b\n\n" % (name, _encode(chunk))


class JsonLines(Framing):
    """Ollama's framing: one JSON object on each line."""

    def _split(self, data: bytes) -> list[Event]:
        *lines, rest = data.split(b"\n")
        if lines:
            lines[0], self._buffer = bytes(self._buffer) + lines[0], bytearray()
        self._buffer += rest
        return [self._parse(line + b"\n") for line in lines]

    def _frame(self, chunk: dict[str, Any]) -> bytes:
        return _encode(chunk) + b"\n"


class JsonArray(Framing):
    """Gemini's framing without `alt=sse`: one array, whose brackets and commas are rewritten."""

    # An escaped character, or one that opens or closes a string or an object.
    _SYNTAX = re.compile(rb'\\.?|["{}]', re.DOTALL)

    def __init__(self) -> None:
        super().__init__()
        self._searched = self._depth = 0
        self._in_string = False
        self._separator = b"["

    def finish(self) -> list[Event]:
        if self._buffer.strip(b"[ \t\r\n") != b"]":
            raise UpstreamError("ended its reply before the end of the array")
        return [Unparsed(b"]")]

    def encode(self, chunk: Any) -> bytes:
        raw = super().encode(chunk)
        if raw == b"]":
            return b"[]" if self._separator == b"[" else raw
        separator, self._separator = self._separator, b",\r\n"
        return separator + raw

    def encode_error(self, error: dict[str, Any]) -> bytes:
        return self.encode(error)

    def _split(self, data: bytes) -> list[Event]:
        buffer, events, start = self._buffer, [], 0
        buffer += data
        searched = len(buffer)
        for match in self._SYNTAX.finditer(buffer, self._searched):
            token = match[0]
            if token == b"\\":
                # The character that it escapes has not come yet.
                searched = match.start()
            elif token == b'"':
                self._in_string = not self._in_string
            elif token in (b"{", b"}") and not self._in_string:
                self._depth += 1 if token == b"{" else -1
                if not self._depth:
                    events.append(self._parse(bytes(buffer[start : match.end()])))
                    start = match.end()
        del buffer[:start]
        self._searched = searched - start
        return events

    def _parse(self, raw: bytes) -> Event:
        return super()._parse(raw.lstrip(b"[, \t\r\n"))


def _event(raw: bytes, data: bytes) -> Event:
    try:
        event = Parsed(_decode(data))
    except (ValueError, RecursionError):
        return Unparsed(raw)
    event.raw = raw
    return event
