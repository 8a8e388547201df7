"""The one feature extractor: for summaries, raw timelines, simulations and training alike.

It reads a table of segments. Each is a stretch of text shown evenly from its start to its end; a chunk is a segment
that takes no time. Every feature is a sum that cannot fall when a silence grows, and none depends on how text at one
moment was cut into chunks. The model's promises rest on those two facts.
"""

from enum import IntEnum

import numpy as np

from legato.pacing.latency import CHOPPY_AFTER_S
from legato.pacing.plans import SKIM_TOKENS_PER_S
from legato.values.ranges import STALL_AFTER_S
from legato_model.columns import FIRST_DELIVERY, WIDTH, Column, Floats
from legato_model.jit import compiler

kernel = compiler(
    __name__, "legato.pacing.latency", "legato.pacing.plans", "legato.values.ranges", "legato_model.columns"
)

# 238 words a minute (Brysbaert 2019) at 5.7 letters a word, with its space.
READING_TOKENS_PER_S = 5.65
# Under half of reading speed, text is a dribble and counts as stalled. An assumption.
DRIBBLE_TOKENS_PER_S = READING_TOKENS_PER_S / 2
# A stall counts as one once it has lasted this long, and the next as another after this much text. Both assumptions.
STALL_FELT_S = 0.5
STALL_FORGOTTEN_TOKENS = 8.0
# Added to an answer's length in the pace, so that a short wait for "Yes." is not a slow stream. An assumption.
PACE_ALLOWANCE_TOKENS = 50.0
# What stays after a pause at position 1, so that the pause is seen.
_LAST_SLIVER = 1e-9


class Segment(IntEnum):
    START_S = 0
    END_S = 1
    TOKENS = 2
    AT_BOUNDARY = 3
    # Of the silence before it.
    INDICATOR_S = 4


SEGMENT_WIDTH = len(Segment)
SUMMARY_WIDTH, PAUSE_WIDTH = 5, 3


@kernel.inner
def extract(segments: Floats, row: Floats) -> None:
    """Fills in the length and the delivery columns of `row`."""
    total = 0.0
    for i in range(len(segments)):
        total += segments[i, Segment.TOKENS]
    row[FIRST_DELIVERY:] = 0.0
    row[Column.TOKENS] = total

    # Text earns the reader's good will, in seconds, and time spends it. Time with none left is stalled.
    credit_s = STALL_AFTER_S
    # How much of a new stall the reader would count as such. Stalls spend it, and text restores it.
    fresh = fresh_mid_clause = 1.0
    shown = previous_end_s = skimmed_s = indicated_s = 0.0
    at_boundary = False
    for i in range(len(segments)):
        start_s, end_s, tokens = segments[i, Segment.START_S], segments[i, Segment.END_S], segments[i, Segment.TOKENS]
        indicated_s += segments[i, Segment.INDICATOR_S]
        if tokens <= 0:
            continue
        silence_s = start_s - previous_end_s
        if shown == 0:
            row[Column.WAIT_S] = silence_s
            row[Column.UNINDICATED_WAIT_S] = max(silence_s - indicated_s, 0.0)
        else:
            if silence_s > CHOPPY_AFTER_S:
                row[Column.CHOPPY_S] += min(silence_s, STALL_AFTER_S) - CHOPPY_AFTER_S
            credit_s -= silence_s
            if credit_s < 0:
                stalled_s, credit_s = -credit_s, 0.0
                row[Column.STALLED_Q1_S + min(int(4 * shown / total + 1e-9), 3)] += stalled_s
                row[Column.UNINDICATED_STALL_S] += max(stalled_s - indicated_s, 0.0)
                fresh = _count(row, Column.STALL_COUNT, stalled_s, fresh)
                if not at_boundary:
                    row[Column.MID_CLAUSE_S] += stalled_s
                    fresh_mid_clause = _count(row, Column.MID_CLAUSE_COUNT, stalled_s, fresh_mid_clause)

        shortfall_s = end_s - start_s - tokens * (1 / DRIBBLE_TOKENS_PER_S)
        dribbled_s = shortfall_s - credit_s
        dribbled = tokens * dribbled_s / shortfall_s if dribbled_s > 0 else 0.0
        credit_s = min(max(-dribbled_s, 0.0), STALL_AFTER_S)
        restored = (tokens - dribbled) / STALL_FORGOTTEN_TOKENS
        fresh, fresh_mid_clause = min(fresh + restored, 1.0), min(fresh_mid_clause + restored, 1.0)
        shown += tokens
        if dribbled > 0:
            restored = dribbled / STALL_FORGOTTEN_TOKENS
            fresh = _count(row, Column.STALL_COUNT, dribbled_s, fresh + restored)
            fresh_mid_clause = _count(row, Column.MID_CLAUSE_COUNT, dribbled_s, fresh_mid_clause + restored)
            row[Column.MID_CLAUSE_S] += dribbled_s
            row[Column.UNINDICATED_STALL_S] += dribbled_s
            for quarter in range(4):
                inside = min(shown, total * (quarter + 1) / 4) - max(shown - dribbled, total * quarter / 4)
                row[Column.STALLED_Q1_S + quarter] += dribbled_s * max(inside, 0.0) / dribbled

        skimmed_s = max(max(skimmed_s, start_s) + tokens * (1 / SKIM_TOKENS_PER_S), end_s)
        previous_end_s, indicated_s, at_boundary = end_s, 0.0, segments[i, Segment.AT_BOUNDARY] > 0
    # Timed from the request, so that holding text back and then rushing it can never look faster.
    row[Column.PACE_S_PER_TOKEN] = skimmed_s / (total + PACE_ALLOWANCE_TOKENS)


@kernel.inner
def _count(row: Floats, column: int, stalled_s: float, fresh: float) -> float:
    """Adds to a soft count of stalls, and returns the freshness left."""
    counted = min(fresh, stalled_s / STALL_FELT_S)
    row[column] += counted
    return min(fresh - counted, 1.0)


@kernel
def extract_summaries(summaries: Floats, pauses: Floats, rows: Floats) -> None:
    """`extract` for even flows with pauses in them.

    A summary is first_token_s, tokens_per_s, tokens, indicator and its number of pauses. A pause is position,
    duration_s and at_boundary; those of all summaries lie end to end, and are sorted here in place.
    """
    segments = np.empty((len(pauses) + 1, SEGMENT_WIDTH))
    first = 0
    for i in range(len(summaries)):
        silence_s, tokens_per_s, tokens, indicator = summaries[i, 0], summaries[i, 1], summaries[i, 2], summaries[i, 3]
        count = int(summaries[i, 4])
        _sort_by_position(pauses[first : first + count])
        now_s = position = 0.0
        used = 0
        for j in range(first, first + count + 1):
            last = j == first + count
            until = 1.0 if last else min(pauses[j, 0], 1 - _LAST_SLIVER)
            if until > position:
                segments[used, Segment.START_S] = now_s + silence_s
                now_s += silence_s + (until - position) * tokens / tokens_per_s
                segments[used, Segment.END_S] = now_s
                segments[used, Segment.TOKENS] = (until - position) * tokens
                segments[used, Segment.AT_BOUNDARY] = 1.0
                segments[used, Segment.INDICATOR_S] = silence_s * indicator
                used, position, silence_s = used + 1, until, 0.0
            if not last:
                silence_s += pauses[j, 1]
                # Pauses at one place are one pause, and one that claims a boundary must not excuse another.
                if used and not pauses[j, 2]:
                    segments[used - 1, Segment.AT_BOUNDARY] = 0.0
        extract(segments[:used], rows[i])
        # The segments' sum can differ in its last bit, and so cross a tree's threshold.
        rows[i, Column.TOKENS] = tokens
        first += count


@kernel
def extract_packed(numbers: Floats) -> None:
    """`extract_summaries` for one row, with its summary and its pauses behind it: each array made in Python is slow."""
    first_pause = WIDTH + SUMMARY_WIDTH
    pauses = numbers[first_pause:].reshape((-1, PAUSE_WIDTH))
    extract_summaries(numbers[WIDTH:first_pause].reshape((1, -1)), pauses, numbers[:WIDTH].reshape((1, -1)))


@kernel
def _sort_by_position(pauses: Floats) -> None:
    for i in range(1, len(pauses)):
        if pauses[i, 0] < pauses[i - 1, 0]:
            order, unsorted = np.argsort(pauses[:, 0]), pauses.copy()
            for j in range(len(pauses)):
                for k in range(PAUSE_WIDTH):
                    pauses[j, k] = unsorted[order[j], k]
            return
