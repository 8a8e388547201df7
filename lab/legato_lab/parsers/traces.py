"""Legato's own format: a stream a line."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import msgspec

from legato.errors import InvalidArgumentError
from legato.values import Content, Patience, Profile, Task, ranges
from legato_lab.parsers.streams import NO_OUTPUT, Run, Source, Stream, failed_stream


class _Line(msgspec.Struct):
    arrivals_s: list[float] | None = None
    chunks: list[str] | None = None
    id: str | int | None = None
    kinds: list[tuple[str, int]] | None = None
    thinking_s: list[tuple[float, float]] | None = None
    accuracy: float | None = None
    density: float | None = None
    task: str | None = None
    mbti: str | None = None
    patience: str | int | None = None
    error: str | None = None
    failed: bool | None = None
    hides_stalls: bool | None = None


def read(source: Source) -> Iterator[Run]:
    run = Run(source.path.stem, "traces", iter(()))
    run.streams = _streams(source, run)
    yield run


def _streams(source: Source, run: Run) -> Iterator[Stream]:
    for number, (where, line) in enumerate(source.records(_Line), 1):
        if line.hides_stalls:
            run.hides_stalls = True
        try:
            stream = _stream(str(number if line.id is None else line.id), where, line)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"{where}: {error}") from None
        yield stream


def _stream(id: str, where: str, line: _Line) -> Stream:
    if line.error or line.failed:
        return failed_stream(id, where, line.error or "")
    if line.arrivals_s is None or line.chunks is None:
        raise InvalidArgumentError("a trace needs both arrivals_s and chunks")
    ranges.check_column("chunks", line.chunks, len(line.arrivals_s), required=True)
    if not any(line.chunks):
        return failed_stream(id, where, NO_OUTPUT)
    if line.kinds and (sum(n for _, n in line.kinds) != len(line.chunks) or min(n for _, n in line.kinds) < 0):
        raise InvalidArgumentError(f"kinds: its counts must add up to the {len(line.chunks):,} chunks")
    if line.thinking_s:
        edges_s = [edge_s for span in line.thinking_s for edge_s in span]
        ranges.SECONDS.check_each("thinking_s", edges_s)
        if any(earlier > later for earlier, later in pairwise(edges_s)):
            raise InvalidArgumentError("thinking_s: must be [start, stop] spans in order, none overlapping")
    return Stream(
        id=id,
        where=where,
        arrivals_s=line.arrivals_s,
        chunks=line.chunks,
        kinds=line.kinds or (),
        thinking_s=line.thinking_s or (),
        content=_content(line.accuracy, line.density, line.task),
        profile=_profile(line.mbti, line.patience),
    )


@lru_cache(maxsize=1024)
def _content(accuracy: float | None, density: float | None, task: str | None) -> Content:
    task = (task or "").strip().lower().removeprefix("task_") or None
    ranges.check_choice("task", task, Task)
    return Content(accuracy=accuracy, density=density, task=Task(task) if task else None)


@lru_cache(maxsize=1024)
def _profile(mbti: str | None, patience: str | int | None) -> Profile:
    """Patience is a word, the API's name for it, or QoNext's 1 to 3."""
    word = str("" if patience is None else patience).strip().lower().removeprefix("patience_")
    level = dict(zip("123", Patience, strict=True)).get(word, word) or None
    ranges.check_choice("patience", level, Patience)
    return Profile(mbti=mbti or None, patience=Patience(level) if level else None)
