"""A stream's feature rows, as it came and as paced. This is the hot path of `legato score`.

The result is that of `timeline_of`, `answer_row` and `paced_row`, and a test holds the two ways equal. This way fills
the kernels' table without Python's lists in between, and looks for the text's boundaries only where they count.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from legato.text.boundaries import boundary_positions
from legato.text.tokens import LETTERS_PER_TOKEN, tokens_in
from legato.values import Plan, ranges
from legato_controller.knobs import knobs_of
from legato_controller.simulate import extract_paced
from legato_lab.parsers.streams import EvenChunks, Stream
from legato_model.columns import Column, Floats
from legato_model.features import SEGMENT_WIDTH, Segment, extract
from legato_model.jit import compiler
from legato_model.rows import context_row, segments_of

kernel = compiler(__name__, "legato.text.tokens", "legato.values.ranges", "legato_model.features")

_LATEST_S, _MOST_TOKENS = ranges.SECONDS.high, ranges.TOKENS.high
_context_row = lru_cache(maxsize=1024)(context_row)
_knobs_of = lru_cache(maxsize=1024)(knobs_of)


def measure(stream: Stream, plan: Plan, row: Floats, paced: Floats) -> None:
    """Fills in `row` and `paced`."""
    text, ends = _joined(stream.chunks)
    source = _segments(stream, text, ends)
    row[:] = _context_row(stream.content, stream.profile)
    extract(source, row)
    breaks = np.empty(0)
    if row[Column.STALL_COUNT] > 0 or (plan.pauses and plan.pauses.stop_at):
        breaks = np.array(boundary_positions(text))
        _mark_boundaries(source, breaks)
        extract(source, row)
    paced[:] = row
    extract_paced(source, breaks, _knobs_of(plan), paced)


def _joined(chunks: Sequence[str]) -> tuple[str, NDArray[np.int64]]:
    """The text, and where each chunk ends in it."""
    if isinstance(chunks, EvenChunks):
        return chunks.text, chunks.ends
    return "".join(chunks), np.fromiter(map(len, chunks), np.int64, len(chunks)).cumsum()


def _segments(stream: Stream, text: str, ends: NDArray[np.int64]) -> Floats:
    count = len(ends)
    plain = not stream.thinking_s and count <= ranges.MAX_CHUNKS and tokens_in(text) * LETTERS_PER_TOKEN == len(text)
    if plain and text[: ends[0]].strip():
        source = np.zeros((count, SEGMENT_WIDTH))
        if _fill(source, np.fromiter(stream.arrivals_s, float, count), ends):
            return source
    # Indicators, wide characters, a blank start, or bad input, for which the timeline raises a clear error.
    return segments_of(stream.timeline())


@kernel
def _fill(source: Floats, times_s: Floats, ends: NDArray[np.int64]) -> bool:
    """Writes a segment for each chunk. Returns False at a time or size that may be invalid."""
    previous_s = 0.0
    for i in range(len(source)):
        tokens = (ends[i] - (ends[i - 1] if i else 0)) / LETTERS_PER_TOKEN
        if not (previous_s <= times_s[i] <= _LATEST_S and tokens <= _MOST_TOKENS):
            return False
        source[i, Segment.START_S] = source[i, Segment.END_S] = previous_s = times_s[i]
        source[i, Segment.TOKENS] = tokens
    return True


@kernel
def _mark_boundaries(source: Floats, breaks: Floats) -> None:
    position, next_break = 0.0, 0
    for i in range(len(source)):
        position += source[i, Segment.TOKENS]
        while next_break < len(breaks) and breaks[next_break] < position:
            next_break += 1
        source[i, Segment.AT_BOUNDARY] = next_break < len(breaks) and breaks[next_break] == position
