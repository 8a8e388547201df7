"""What has arrived and is not shown yet, in order. Text leaves it in whole grapheme clusters."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import msgspec
import regex

from legato.pacing.events import Event, Other, Text
from legato.text.tokens import LETTERS_PER_TOKEN, tokens_in

# \X alone counts back through a run of flags at each one, which takes quadratic time.
_CLUSTERS = regex.compile(r"\p{RI}{2}(?=\p{RI})|\X")
_LONGEST_CLUSTER = 64
# Far below a letter's size, and far above the rounding error of a position.
_EPSILON_TOKENS = 1e-6


class _Chunk(msgspec.Struct):
    arrived_s: float
    text: str
    reasoning: bool
    origin: Any
    start: float
    end: float
    taken: int = 0
    # Where each cluster starts, in tokens, and ends, in characters. Empty where every character is a cluster.
    cluster_starts: Sequence[float] = ()
    cluster_ends: Sequence[int] = ()

    def segment(self, previous: str) -> str:
        """Finds the clusters, of which the first may continue `previous`. Returns the last."""
        clusters: list[str] = _CLUSTERS.findall(previous + self.text)
        self.cluster_starts = list(accumulate(map(tokens_in, clusters[:-1]), initial=self.start - tokens_in(previous)))
        self.cluster_ends = list(accumulate(map(len, clusters), initial=-len(previous)))
        return clusters[-1][-_LONGEST_CLUSTER:]

    def characters_before(self, position: float) -> int:
        if self.cluster_ends:
            return self.cluster_ends[bisect_left(self.cluster_starts, position)]
        return math.ceil((position - self.start) * LETTERS_PER_TOKEN) if position < self.end else len(self.text)


class Backlog:
    """A queue measured in tokens from the answer's start."""

    __slots__ = ("chunks", "last_cluster", "received")

    def __init__(self) -> None:
        self.received = 0.0
        self.chunks: deque[_Chunk] = deque()
        self.last_cluster = ""

    def add(self, arrived_s: float, text: str, tokens: float, reasoning: bool, origin: Any) -> None:
        """With no text, `origin` is a chunk to pass on as it is."""
        chunk = _Chunk(arrived_s, text, reasoning, origin, self.received, self.received + tokens)
        if text:
            joined = self.last_cluster + text
            # In ASCII every character is a cluster, except CR LF.
            self.last_cluster = (
                text[-1] if joined.isascii() and "\r" not in joined else chunk.segment(self.last_cluster)
            )
        self.received = chunk.end
        self.chunks.append(chunk)

    def arrived_by(self, time_s: float) -> float:
        """The position reached by the waiting chunks that had arrived by then, or 0."""
        position = 0.0
        for chunk in self.chunks:
            if chunk.arrived_s > time_s:
                break
            position = chunk.end
        return position

    def end_of_chunk(self, position: float) -> float:
        """Where the first waiting chunk to reach `position` ends."""
        for chunk in self.chunks:
            if chunk.end >= position - _EPSILON_TOKENS:
                return chunk.end
        return self.received

    def take(self, position: float) -> list[Event]:
        """Moves out every cluster that starts before `position`, and the other chunks that this uncovers."""
        events: list[Event] = []
        while self.chunks:
            chunk = self.chunks[0]
            if chunk.text:
                size = len(chunk.text)
                cut = size if chunk.end <= position else chunk.characters_before(position - _EPSILON_TOKENS)
                if cut <= chunk.taken:
                    break
                part = chunk.text[chunk.taken : cut]
                events.append(Text(part, chunk.reasoning, chunk.origin, not chunk.taken, cut == size))
                chunk.taken = cut
                if cut < size:
                    break
            else:
                events.append(Other(chunk.origin))
            self.chunks.popleft()
        return events
