"""What every format is read into."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from legato.errors import InvalidArgumentError
from legato.text.timeline import Span, timeline_of
from legato.text.tokens import LETTERS_PER_TOKEN
from legato.values import Content, Profile, Timeline, ranges
from legato_lab.tables.json_lines import decode

T = TypeVar("T")
NO_OUTPUT = "no output"
# A clause every dozen tokens, so that a pacer finds about as many boundaries as in prose.
_STAND_IN = "stand-in text takes the place of what was said, and it has the same size as the answer that came. "


class EvenChunks(Sequence[str]):
    """A text cut into chunks of even length. Scoring needs only their ends, so they are cut at first use."""

    def __init__(self, text: str, count: int) -> None:
        self.text = text
        self.ends: NDArray[np.int64] = np.arange(1, count + 1) * len(text) // count

    @cached_property
    def _chunks(self) -> list[str]:
        return [self.text[start:end] for start, end in pairwise([0, *self.ends.tolist()])]

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, index: Any) -> Any:
        return self._chunks[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._chunks)


class Stream(msgspec.Struct, frozen=True, kw_only=True):
    """One request. Every chunk counts as shown text, whatever its kind."""

    id: str
    # The file and line, for messages.
    where: str
    # Seconds from the request.
    arrivals_s: Sequence[float] = ()
    chunks: Sequence[str] = ()
    # Runs of chunks, such as [("reasoning", 30), ("text", 12)]. Empty means all text.
    kinds: Sequence[tuple[str, int]] = ()
    # When an indicator showed.
    thinking_s: Sequence[Span] = ()
    content: Content = Content()
    profile: Profile = Profile()
    # Why the request failed, if it did. A failed request must never be scored.
    error: str = ""

    @property
    def failed(self) -> bool:
        return bool(self.error)

    def timeline(self) -> Timeline:
        """This is where the times are checked, so that they are checked once."""
        try:
            return timeline_of(self.arrivals_s, self.chunks, thinking_s=self.thinking_s)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"{self.where}: {str(error).replace('times_s', 'arrivals_s')}") from None


@dataclass
class Run:
    """One load test or trace file. `streams` reads the file as it goes: use it once, and before the next run."""

    name: str
    format: str
    streams: Iterator[Stream]
    # The format keeps only mean gaps, so any score is an upper bound.
    hides_stalls: bool = False
    # Caveats to show with the scores. Complete once `streams` is used up.
    notes: list[str] = field(default_factory=list)


@dataclass
class Source:
    """A file's JSON records, each with its line number."""

    path: Path
    texts: Iterable[tuple[int, bytes]]
    # Told of the bytes that have been dealt with, not merely read.
    on_bytes: Callable[[int], object]
    _unreported_bytes: int = 0

    def records(self, kind: type[T]) -> Iterator[tuple[str, T]]:
        """Each record, and where it is."""
        decoder, name = msgspec.json.Decoder(kind, strict=False), str(self.path)
        for line, text in self.texts:
            self._unreported_bytes = len(text)
            yield f"{name}: line {line}", decode(self.path, line, text, decoder)
            self.on_bytes(self._unreported_bytes)

    def reporting(self, parts: Iterable[T], count: int) -> Iterator[T]:
        """The `count` parts of the current record, each reported as an equal share of its bytes."""
        for left, part in zip(range(count, 0, -1), parts, strict=True):
            yield part
            share = self._unreported_bytes // left
            self._unreported_bytes -= share
            self.on_bytes(share)


def timed_stream(id: str, where: str, first_s: float, gaps_s: Sequence[float], text: str) -> Stream:
    """From a first wait and the gaps after it. The tools do not keep each chunk's text, so it is cut evenly."""
    chunks = EvenChunks(text, len(gaps_s) + 1)
    return Stream(id=id, where=where, arrivals_s=list(accumulate(gaps_s, initial=first_s)), chunks=chunks)


def stand_in(where: str, tokens: float) -> str:
    """Text of this many tokens, for a tool that kept none."""
    ranges.TOKENS.check(f"{where}: output tokens", tokens)
    letters = int(tokens * LETTERS_PER_TOKEN)
    return (_STAND_IN * (letters // len(_STAND_IN) + 1))[:letters]


def failed_stream(id: str, where: str, error: object) -> Stream:
    """Keeps the line of the error that names the cause: the last of a traceback, else the first."""
    lines = str(error).strip().splitlines() or ["failed"]
    cause = lines[-1 if lines[0].startswith("Traceback") else 0].strip()
    return Stream(id=id, where=where, error=cause if len(cause) <= 120 else cause[:119] + "…")
