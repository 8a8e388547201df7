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
# Text slower than each of these speeds adds that share of its shortfall to the stalled time, so that the cost rises
# gradually from nothing at the first (170 words a minute, a slow reader) to the whole time at a freeze. Assumptions.
STALL_SPEEDS = (4.0, 3.0, 2.0)
STALL_SHARES = (0.5, 0.3, 0.2)
# A stall counts as one once it has lasted this long, and the next as another after this much text. Both assumptions.
STALL_FELT_S = 1.0
STALL_FORGOTTEN_TOKENS = 32.0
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


@kernel.in_place
def extract(segments: Floats, row: Floats) -> None:
    """Fills in the length and the delivery columns of `row`."""
    total = 0.0
    for i in range(len(segments)):
        total += segments[i, Segment.TOKENS]
    for column in range(FIRST_DELIVERY, WIDTH):
        row[column] = 0.0
    row[Column.TOKENS] = total

    # At each speed, a token earns the time that it takes to read, and waiting spends it. With none left, time is lost.
    credits_s, reader_credit_s, reader_idle_s = (STALL_AFTER_S, STALL_AFTER_S, STALL_AFTER_S), STALL_AFTER_S, 0.0
    # How much of a new stall would count as one. Stalls spend it, and text restores it.
    fresh = fresh_mid_clause = 1.0
    shown = previous_end_s = skimmed_s = indicated_s = 0.0
    at_boundary = False
    for i in range(len(segments)):
        start_s, end_s, tokens = segments[i, Segment.START_S], segments[i, Segment.END_S], segments[i, Segment.TOKENS]
        indicated_s += segments[i, Segment.INDICATOR_S]
        if tokens <= 0:
            continue
        silence_s, flow_s = start_s - previous_end_s, end_s - start_s
        if shown == 0:
            row[Column.WAIT_S] = silence_s
            row[Column.UNINDICATED_WAIT_S] = max(silence_s - indicated_s, 0.0)
            silence_s = 0.0
        elif silence_s > CHOPPY_AFTER_S:
            row[Column.CHOPPY_S] += min(silence_s, STALL_AFTER_S) - CHOPPY_AFTER_S

        # The highest speed always has the least credit.
        if silence_s > credits_s[0]:
            stalled_s = 0.0
            for k in range(3):
                stalled_s += STALL_SHARES[k] * max(silence_s - credits_s[k], 0.0)
            row[Column.STALLED_Q1_S + min(int(4 * shown / total + 1e-9), 3)] += stalled_s
            # An indicator can show only in a long silence, so slow text is not charged for lacking one.
            row[Column.UNINDICATED_STALL_S] += max(min(stalled_s, silence_s - STALL_AFTER_S) - indicated_s, 0.0)
            fresh = _count(row, Column.STALL_COUNT, stalled_s, fresh)
            if not at_boundary:
                row[Column.MID_CLAUSE_S] += stalled_s
                fresh_mid_clause = _count(row, Column.MID_CLAUSE_COUNT, stalled_s, fresh_mid_clause)

        # A slow flow uses up the credit at one speed after another, and stalls at a steady rate in between.
        passed = rate_s = 0.0
        for k in range(4):
            shortfall_s = flow_s - tokens * (1 / STALL_SPEEDS[k]) if k < 3 else 0.0
            credit_s = max(credits_s[min(k, 2)] - silence_s, 0.0)
            until = credit_s / shortfall_s if shortfall_s > credit_s else 1.0
            size, stalled_s = tokens * (until - passed), rate_s * (until - passed)
            fresh += size * (1 / STALL_FORGOTTEN_TOKENS)
            fresh_mid_clause += size * (1 / STALL_FORGOTTEN_TOKENS)
            if stalled_s > 0:
                _add_slow_text(row, shown + tokens * passed, size, stalled_s)
                fresh = _count(row, Column.STALL_COUNT, stalled_s, fresh)
                fresh_mid_clause = _count(row, Column.MID_CLAUSE_COUNT, stalled_s, fresh_mid_clause)
            fresh, fresh_mid_clause = min(fresh, 1.0), min(fresh_mid_clause, 1.0)
            if until == 1.0:
                break
            passed, rate_s = until, rate_s + STALL_SHARES[k] * shortfall_s

        credits_s = (
            _credit_after(credits_s[0], silence_s, flow_s, tokens * (1 / STALL_SPEEDS[0]))[0],
            _credit_after(credits_s[1], silence_s, flow_s, tokens * (1 / STALL_SPEEDS[1]))[0],
            _credit_after(credits_s[2], silence_s, flow_s, tokens * (1 / STALL_SPEEDS[2]))[0],
        )
        reader_credit_s, idle_s = _credit_after(reader_credit_s, silence_s, flow_s, tokens * (1 / READING_TOKENS_PER_S))
        shown, reader_idle_s = shown + tokens, reader_idle_s + idle_s
        skimmed_s = max(max(skimmed_s, start_s) + tokens * (1 / SKIM_TOKENS_PER_S), end_s)
        previous_end_s, indicated_s, at_boundary = end_s, 0.0, segments[i, Segment.AT_BOUNDARY] > 0
    set_pace(row, skimmed_s, reader_idle_s)


@kernel.inner
def set_pace(row: Floats, elapsed_s: float, reader_idle_s: float) -> None:
    """Both paces are timed from the request, so that holding text back and then rushing it can never look faster.

    The felt pace adds the time for which an average reader had nothing to read, which later speed does not make up
    for. In a stream that is slow throughout, the elapsed time already holds that, and the two paces are equal.
    """
    tokens = row[Column.TOKENS]
    felt_s = max(elapsed_s, min(elapsed_s, tokens / READING_TOKENS_PER_S) + reader_idle_s)
    row[Column.PACE_S_PER_TOKEN] = elapsed_s / (tokens + PACE_ALLOWANCE_TOKENS)
    row[Column.FELT_PACE_S_PER_TOKEN] = felt_s / (tokens + PACE_ALLOWANCE_TOKENS)


@kernel.inner
def _credit_after(credit_s: float, silence_s: float, flow_s: float, earned_s: float) -> tuple[float, float]:
    """The credit after a silence and then a flow of text, and the time that they spent with none."""
    left_s = max(credit_s - silence_s, 0.0) + earned_s - flow_s
    return min(max(left_s, 0.0), STALL_AFTER_S), max(silence_s - credit_s, 0.0) + max(-left_s, 0.0)


@kernel.inner
def _add_slow_text(row: Floats, position: float, tokens: float, stalled_s: float) -> None:
    """Adds stalled time that is spread evenly over `tokens` from `position` on."""
    row[Column.MID_CLAUSE_S] += stalled_s
    quarter_tokens, s_per_token = row[Column.TOKENS] / 4, stalled_s / tokens
    for quarter in range(4):
        inside = min(position + tokens, quarter_tokens * (quarter + 1)) - max(position, quarter_tokens * quarter)
        row[Column.STALLED_Q1_S + quarter] += s_per_token * max(inside, 0.0)


@kernel.inner
def _count(row: Floats, column: int, stalled_s: float, fresh: float) -> float:
    """Adds to a soft count of stalls, and returns the freshness left."""
    counted = min(fresh, stalled_s / STALL_FELT_S)
    row[column] += counted
    return fresh - counted


@kernel
def extract_summaries(numbers: Floats, answers: int) -> None:
    """`extract` for even flows with pauses in them. It takes one array, since each that Python makes is slow.

    A summary is first_token_s, tokens_per_s, tokens, indicator and its number of pauses. A pause is position,
    duration_s and at_boundary; those of all summaries lie end to end, and are sorted here in place.
    """
    rows, summaries, pauses = unpack(numbers, answers)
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


@kernel.helper
def unpack(numbers: Floats, answers: int) -> tuple[Floats, Floats, Floats]:
    """The three tables that lie end to end in `numbers`: feature rows, summaries and pauses."""
    first_summary, first_pause = answers * WIDTH, answers * (WIDTH + SUMMARY_WIDTH)
    return (
        numbers[:first_summary].reshape((answers, WIDTH)),
        numbers[first_summary:first_pause].reshape((answers, SUMMARY_WIDTH)),
        numbers[first_pause:].reshape((-1, PAUSE_WIDTH)),
    )


@kernel.inner
def _sort_by_position(pauses: Floats) -> None:
    """Shell sort. numba takes a second to compile its own sort."""
    gap = len(pauses)
    while gap > 1:
        gap = gap // 3 | 1
        for i in range(gap, len(pauses)):
            while i >= gap and pauses[i, 0] < pauses[i - gap, 0]:
                for k in range(PAUSE_WIDTH):
                    pauses[i, k], pauses[i - gap, k] = pauses[i - gap, k], pauses[i, k]
                i -= gap
