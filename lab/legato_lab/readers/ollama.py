"""Ollama's streamed responses, from /api/generate or /api/chat: a chunk a line, and streams end to end."""

from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate, groupby

import msgspec

from legato.errors import InvalidArgumentError
from legato_lab.readers.streams import NO_OUTPUT, Run, Source, Stream, failed_stream


class _Message(msgspec.Struct):
    content: str | None = None
    thinking: str | None = None


class _Line(msgspec.Struct):
    created_at: datetime | None = None
    response: str | None = None
    thinking: str | None = None
    message: _Message | None = None
    done: bool = False
    total_duration: int | None = None
    error: str | None = None


def read(source: Source) -> Iterator[Run]:
    yield Run(source.path.stem, "Ollama", _streams(source))


def _streams(source: Source) -> Iterator[Stream]:
    lines: list[_Line] = []
    number, where = 1, ""
    for where, line in source.records(_Line):
        lines.append(line)
        if line.error or line.done:
            yield failed_stream(str(number), where, line.error) if line.error else _stream(str(number), where, lines)
            lines, number = [], number + 1
    if lines:
        raise InvalidArgumentError(
            f'{where}: the stream is cut off before its "done" line, which holds its start; record it again'
        )


def _stream(id: str, where: str, lines: list[_Line]) -> Stream:
    pieces = list(_pieces(where, lines))
    if not pieces:
        return failed_stream(id, where, NO_OUTPUT)
    ended, total_ns = lines[-1].created_at, lines[-1].total_duration
    if ended is None or not total_ns:
        raise InvalidArgumentError(f'{where}: the "done" line needs created_at and total_duration; save it whole')
    ended_s = ended.timestamp()
    # These are wall-clock stamps, which can step back a little.
    arrivals_s = accumulate((round(total_ns / 1e9 + (at_s - ended_s), 6) for at_s, _, _ in pieces), max, initial=0.0)
    return Stream(
        id=id,
        where=where,
        arrivals_s=list(arrivals_s)[1:],
        chunks=[text for _, _, text in pieces],
        kinds=[(kind, len(list(run))) for kind, run in groupby(kind for _, kind, _ in pieces)],
    )


def _pieces(where: str, lines: list[_Line]) -> Iterator[tuple[float, str, str]]:
    """The time, kind and text of each chunk."""
    kind = "text"
    for line in lines:
        if line.created_at is None:
            raise InvalidArgumentError(f"{where}: a line of this stream has no created_at; save the lines whole")
        message = line.message
        thinking, text = (message.thinking, message.content) if message else (line.thinking, line.response)
        if thinking:
            yield line.created_at.timestamp(), "reasoning", thinking
        if text:
            kind = "reasoning" if "<think>" in text else kind
            yield line.created_at.timestamp(), kind, text
            kind = "text" if "</think>" in text else kind
