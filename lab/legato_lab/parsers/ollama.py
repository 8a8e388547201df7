"""Ollama's streamed responses, from /api/generate or /api/chat: a chunk a line, and streams end to end."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate, groupby

import msgspec

from legato.errors import InvalidArgumentError
from legato_lab.parsers.streams import NO_OUTPUT, Run, Source, Stream, failed_stream

# How far a wall-clock stamp may lie before the start of its own request.
_CLOCK_SLACK_S = 1.0


class _Message(msgspec.Struct):
    content: str | None = None
    thinking: str | None = None
    tool_calls: list[object] | None = None


class _Line(msgspec.Struct):
    created_at: datetime | None = None
    response: str | None = None
    thinking: str | None = None
    message: _Message | None = None
    done: bool = False
    done_reason: str | None = None
    eval_count: int | None = None
    total_duration: int | None = None
    error: str | None = None


def read(source: Source) -> Iterator[Run]:
    run = Run(source.path.stem, "Ollama", iter(()))
    run.streams = _streams(source, run)
    yield run


def _streams(source: Source, run: Run) -> Iterator[Stream]:
    left_out = Counter[str]()
    for number, (where, lines) in enumerate(_requests(source), 1):
        id, last = str(number), lines[-1]
        text = "" if last.error else "".join(text for _, _, text in _pieces(where, lines))
        if last.error or not last.done:
            yield failed_stream(id, where, last.error or "cut off")
        elif not text.strip() and any(line.message and line.message.tool_calls for line in lines):
            left_out["turns that only call a tool"] += 1
        elif text:
            yield _stream(id, where, lines)
        elif last.done_reason in ("load", "unload"):
            left_out["requests that only load or unload the model"] += 1
        else:
            yield failed_stream(id, where, NO_OUTPUT)
    run.notes += [f"{what} show no text, and are left out: {count:,}" for what, count in left_out.items()]


def _requests(source: Source) -> Iterator[tuple[str, list[_Line]]]:
    """Each request's lines, and where they end."""
    lines: list[_Line] = []
    where = ""
    for where, line in source.records(_Line):
        lines.append(line)
        if line.error or line.done:
            earlier = _count_earlier(lines)
            yield from ((where, part) for part in (lines[:earlier], lines[earlier:]) if part)
            lines = []
    if lines:
        raise InvalidArgumentError(
            f'{where}: the stream is cut off before its "done" line, which holds its start; record it again'
        )


def _count_earlier(lines: list[_Line]) -> int:
    """How many of these lines are from before the last one's request began: those of a request that broke off."""
    last = lines[-1]
    # With a line for each token or fewer, they can all be the last request's own.
    if not (last.created_at and last.total_duration) or len(lines) - 1 <= (last.eval_count or 0):
        return 0
    started_s = last.created_at.timestamp() - last.total_duration / 1e9 - _CLOCK_SLACK_S
    return sum(line.created_at is not None and line.created_at.timestamp() < started_s for line in lines)


def _stream(id: str, where: str, lines: list[_Line]) -> Stream:
    pieces = list(_pieces(where, lines))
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
