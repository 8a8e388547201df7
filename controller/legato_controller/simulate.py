"""Runs a plan over a source with the pacer's own release rule, in steps as long as the source allows.

A step ends where the source starts or stops, where a hold ends, or where the spread of the latest text runs out.
Within one the speed is steady, so an answer takes a few steps for each stall and not twenty for each second.
"""

import math
from collections.abc import Sequence

import numpy as np

from legato.pacing.release import EARLY_TOKENS, release
from legato.values import Plan, Timeline
from legato_controller.knobs import Knob, knobs_of
from legato_model.columns import Floats
from legato_model.features import SEGMENT_WIDTH, Segment, extract
from legato_model.jit import compiler
from legato_model.rows import segments_of

kernel = compiler(__name__, "legato.pacing.release", "legato_controller.knobs", "legato_model.features")
compiled_release = kernel.inner(release)

_NOTHING = 1e-9


def paced_row(row: Floats, timeline: Timeline, plan: Plan, breaks: Sequence[float] | None = None) -> Floats:
    """A copy of `row` with the delivery that `plan` would make of these arrivals.

    `breaks` are the boundaries' positions in tokens, sorted. By default they are those at which a chunk ends.
    """
    source = segments_of(timeline)
    if breaks is None:
        positions = np.cumsum(source[:, Segment.TOKENS])[source[:, Segment.AT_BOUNDARY] > 0]
    else:
        positions = np.array(breaks, float)
    shown = scratch(len(source), len(positions))
    paced = row.copy()
    extract(shown[: simulate(source, positions, knobs_of(plan), shown)], paced)
    return paced


@kernel
def scratch(segments: int, breaks: int) -> Floats:
    """Room for all that `simulate` can write: a segment has up to seven steps, a break one, and a step two outputs."""
    return np.empty((14 * segments + 2 * breaks + 1, SEGMENT_WIDTH))


@kernel.inner
def simulate(source: Floats, breaks: Floats, knobs: Floats, shown: Floats) -> int:
    """Writes the segments that the reader would see, and returns how many there are."""
    if knobs[Knob.FLOOR] > 0 and knobs[Knob.MAX_LAG_S] > 0:
        count = _pace(source, breaks, knobs, shown)
    else:
        count = len(source)
        for i in range(count):
            for column in range(SEGMENT_WIDTH):
                shown[i, column] = source[i, column]
    position = previous_end_s = 0.0
    for i in range(count):
        timer = Knob.AFTER_S if position >= EARLY_TOKENS else Knob.EARLY_AFTER_S if position else Knob.FIRST_AFTER_S
        shown[i, Segment.INDICATOR_S] = max(shown[i, Segment.START_S] - previous_end_s - knobs[timer], 0.0)
        position, previous_end_s = position + shown[i, Segment.TOKENS], shown[i, Segment.END_S]
    return count


@kernel.inner
def _pace(source: Floats, breaks: Floats, knobs: Floats, shown: Floats) -> int:
    floor, ceiling, reserve = knobs[Knob.FLOOR], knobs[Knob.CEILING], knobs[Knob.RESERVE]
    spread_s, guard, max_lag_s = knobs[Knob.SPREAD_S], knobs[Knob.GUARD], knobs[Knob.MAX_LAG_S]
    now_s = arrived_s = source[0, Segment.START_S]
    hold_s, earliest_s = now_s + knobs[Knob.FIRST_HOLD_S], knobs[Knob.EARLIEST_TEXT_S]
    position = received = overdue_before = 0.0
    count = next_break = oldest = 0

    for i in range(len(source)):
        start_s, end_s, tokens = source[i, Segment.START_S], source[i, Segment.END_S], source[i, Segment.TOKENS]
        total, capped = received + tokens, False
        while now_s < end_s:
            flowing = now_s >= start_s
            inflow = tokens / (end_s - start_s) if flowing else 0.0
            until_s = end_s if flowing else start_s
            if not flowing:
                for moment_s in (arrived_s + spread_s, arrived_s + max_lag_s):
                    until_s = moment_s if now_s < moment_s < until_s else until_s

            held = False
            if position == 0:
                short = reserve - received
                full_s = now_s if short <= _NOTHING else now_s + short / inflow if flowing else math.inf
                free_s = max(earliest_s, min(hold_s, full_s))
                held = free_s > now_s
                until_s = min(until_s, free_s) if held else until_s

            # While text flows, a pause matters only until the queue has refilled; in silence it always does.
            stop = math.inf
            if guard > 0 and not held and (not flowing or received - position < guard):
                passable = max(position, received - guard + _NOTHING)
                while next_break < len(breaks) and breaks[next_break] < passable:
                    next_break += 1
                while next_break + 1 < len(breaks) and breaks[next_break + 1] <= received:
                    next_break += 1
                stop = breaks[next_break] if next_break < len(breaks) else math.inf
                if flowing and now_s < now_s + (stop + guard - received) / inflow < until_s:
                    until_s = now_s + (stop + guard - received) / inflow

            # A ceiling under the source's speed holds only until the lag limit is reached.
            if inflow > ceiling and not (held or capped):
                capped, limit_s = True, now_s + (inflow * max_lag_s - received + position) / (inflow - ceiling)
                until_s = limit_s if now_s < limit_s < until_s else until_s

            step_s = until_s - now_s
            received = min(received + inflow * step_s, total)
            if not held and min(stop, received) - position > _NOTHING:
                # With text flowing in, the queue at the step's end is spread over the step as well.
                left_s = spread_s + step_s if flowing else arrived_s + spread_s - now_s
                allowed = min(stop, received) - position
                moved, took_s = compiled_release(step_s, left_s, received - position, allowed, floor, ceiling, reserve)
                if flowing and step_s > max_lag_s:
                    moved = max(moved, min(allowed, received - position - inflow * max_lag_s))
                at_stop = moved == allowed and stop <= received
                if flowing and not at_stop:
                    took_s = step_s
                count = _emit(shown, count, now_s, now_s + took_s, moved, at_stop)
                position = stop if at_stop else position + moved

            due_s = until_s - max_lag_s + _NOTHING
            while oldest < i and source[oldest, Segment.END_S] <= due_s:
                overdue_before, oldest = overdue_before + source[oldest, Segment.TOKENS], oldest + 1
            overdue = overdue_before + _arrived_by(source, oldest, due_s)
            if min(overdue, received) - position > _NOTHING:
                count = _emit(shown, count, until_s, until_s, min(overdue, received) - position, False)
                position = min(overdue, received)
            now_s = until_s
        received, arrived_s = total, end_s

    queued, drain_s = received - position, min(knobs[Knob.DRAIN_S], max_lag_s)
    if queued > _NOTHING or count == 0:
        took_s = compiled_release(drain_s, drain_s, queued, queued, floor, math.inf, 0.0)[1] if drain_s else 0.0
        count = _emit(shown, count, now_s, now_s + took_s, queued, False)
    return count


@kernel.inner
def _arrived_by(source: Floats, index: int, time_s: float) -> float:
    start_s, end_s = source[index, Segment.START_S], source[index, Segment.END_S]
    if time_s <= start_s:
        return 0.0
    return float(source[index, Segment.TOKENS] * min((time_s - start_s) / (end_s - start_s), 1.0))


@kernel.inner
def _emit(shown: Floats, count: int, start_s: float, end_s: float, tokens: float, at_boundary: bool) -> int:
    shown[count, Segment.START_S], shown[count, Segment.END_S] = start_s, end_s
    shown[count, Segment.TOKENS], shown[count, Segment.AT_BOUNDARY] = tokens, at_boundary
    return count + 1
