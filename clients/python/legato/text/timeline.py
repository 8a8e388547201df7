"""Turns timed text into a Timeline, which holds sizes and no words."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate

from msgspec import structs

from legato.text.boundaries import boundary_positions
from legato.text.tokens import LETTERS_PER_TOKEN, tokens_in
from legato.values import Timeline

Span = tuple[float, float]


def timeline_of(
    times_s: Sequence[float],
    chunks: Sequence[str],
    *,
    thinking_s: Iterable[Span] = (),
    busy_s: Iterable[Span] = (),
    end_s: float | None = None,
) -> Timeline:
    """`thinking_s` are the spans in which an indicator showed, and `busy_s` those of tools and hidden reasoning.

    `end_s` is when the reader stopped waiting, if the answer ended in silence.
    """
    if end_s is not None:
        times_s, chunks = [*times_s, end_s], [*chunks, ""]
    text = "".join(chunks)
    tokens = [len(chunk) / LETTERS_PER_TOKEN for chunk in chunks] if text.isascii() else list(map(tokens_in, chunks))
    at_boundary = list(map(set(boundary_positions(text)).__contains__, accumulate(tokens)))
    # Blank chunks at the start leave the screen empty, so they count with the first that does not.
    if first := next((index for index, chunk in enumerate(chunks) if chunk.strip()), 0):
        tokens[: first + 1] = [0.0] * first + [sum(tokens[: first + 1])]
    return Timeline(
        times_s=times_s,
        tokens=tokens,
        at_boundary=at_boundary,
        indicator_s=_covered(times_s, thinking_s),
        busy_s=_covered(times_s, busy_s),
        ends_in_silence=end_s is not None,
    )


def retimed(timeline: Timeline, times_s: Sequence[float], thinking_s: Iterable[Span]) -> Timeline:
    """The same chunks, shown at other times. It spares measuring them again."""
    return structs.replace(timeline, times_s=times_s, indicator_s=_covered(times_s, thinking_s), busy_s=[])


def _covered(times_s: Sequence[float], spans: Iterable[Span]) -> list[float]:
    """How much of the silence before each chunk the spans cover. They must not overlap one another."""
    covered: list[float] = []
    for start, end in spans:
        covered = covered or [0.0] * len(times_s)
        for index in range(bisect_right(times_s, start), len(times_s)):
            covered[index] += max(min(end, times_s[index]) - start, 0.0)
            start = times_s[index]
            if start >= end:
                break
    return covered
