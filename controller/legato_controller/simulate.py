"""Runs a plan over a source with the pacer's own release rule, in steps as long as the source allows.

A step ends where the source starts or stops, where a hold ends, or where the speed reaches reading speed or the floor.
Each is taken at its mean speed, so an answer takes a few steps for each stall and not forty for each second.
"""

import math
from collections.abc import Sequence

import numpy as np

from legato.pacing.release import EARLY_TOKENS, release
from legato.values import Plan, Timeline
from legato_controller.knobs import Knob, knobs_of
from legato_model.columns import Floats
from legato_model.features import READING_TOKENS_PER_S, SEGMENT_WIDTH, Segment, extract
from legato_model.jit import compiler
from legato_model.rows import segments_of

kernel = compiler(__name__, "legato.pacing.release", "legato_controller.knobs", "legato_model.features")
kernel.inner(release)

_EPSILON = 1e-9
# In tokens. A queue this close to the size at which the speed leaves the floor counts as that size.
_QUEUE_TOLERANCE = 0.25
# How many of a segment's steps may end at a change of speed. `scratch` relies on this bound.
_MAX_SPLITS = 3


def paced_row(row: Floats, timeline: Timeline, plan: Plan, breaks: Sequence[float] | None = None) -> Floats:
    """A copy of `row` with the delivery that `plan` would make of these arrivals.

    `breaks` are the boundaries' positions in tokens, sorted. By default they are those at which a chunk ends.
    """
    source = segments_of(timeline)
    if breaks is None:
        positions = np.cumsum(source[:, Segment.TOKENS])[source[:, Segment.AT_BOUNDARY] > 0]
    else:
        positions = np.array(breaks, float)
    paced = row.copy()
    extract_paced(source, positions, knobs_of(plan), paced)
    return paced


def extract_paced(source: Floats, breaks: Floats, knobs: Floats, row: Floats) -> None:
    """Fills in the delivery columns of `row` for the source as the plan would show it."""
    # As the search's are, so that one compiled `simulate` serves both.
    breaks.setflags(write=False)
    shown = scratch(len(source), len(breaks))
    extract(shown[: simulate(source, breaks, knobs, shown)[0]], row)


@kernel.helper
def scratch(segments: int, breaks: int) -> Floats:
    """Room for all that `simulate` can write: a segment has up to ten steps, a break one, and a step two outputs."""
    return np.empty((20 * segments + 2 * breaks + 1, SEGMENT_WIDTH))


@kernel.in_place
def simulate(source: Floats, breaks: Floats, knobs: Floats, shown: Floats) -> tuple[int, float]:
    """Writes the segments that the reader would see. Returns how many there are, and the sum of all tokens' lags."""
    if knobs[Knob.FLOOR] > 0 and knobs[Knob.MAX_LAG_S] > 0:
        count, lag_s = _pace(source, breaks, knobs, shown)
    else:
        count, lag_s = len(source), 0.0
        for i in range(count):
            for column in range(SEGMENT_WIDTH):
                shown[i, column] = source[i, column]
    position = previous_end_s = 0.0
    for i in range(count):
        timer = Knob.AFTER_S if position >= EARLY_TOKENS else Knob.EARLY_AFTER_S if position else Knob.FIRST_AFTER_S
        shown[i, Segment.INDICATOR_S] = max(shown[i, Segment.START_S] - previous_end_s - knobs[timer], 0.0)
        position, previous_end_s = position + shown[i, Segment.TOKENS], shown[i, Segment.END_S]
    return count, lag_s


@kernel.inner
def _pace(source: Floats, breaks: Floats, knobs: Floats, shown: Floats) -> tuple[int, float]:
    floor, ceiling, reserve = knobs[Knob.FLOOR], knobs[Knob.CEILING], knobs[Knob.RESERVE]
    ease_s, guard, max_lag_s = knobs[Knob.EASE_S], knobs[Knob.GUARD], knobs[Knob.MAX_LAG_S]
    spread_s = max(knobs[Knob.SPREAD_S], ease_s)
    now_s = arrived_s = source[0, Segment.START_S]
    hold_s, earliest_s = now_s + knobs[Knob.FIRST_HOLD_S], knobs[Knob.EARLIEST_TEXT_S]
    position = received = overdue_before = lag_s = 0.0
    count = next_break = oldest = 0

    for i in range(len(source)):
        start_s, end_s, tokens = source[i, Segment.START_S], source[i, Segment.END_S], source[i, Segment.TOKENS]
        total, capped, splits = received + tokens, False, 0
        source_speed = tokens / (end_s - start_s) if end_s > start_s else 0.0
        while now_s < end_s:
            flowing = now_s >= start_s
            inflow = source_speed if flowing else 0.0
            until_s = end_s if flowing else start_s
            queued = received - position

            # The speed follows the queue while text flows in, and again once the latest text's spread has run down.
            easing_from_s = arrived_s + spread_s - ease_s
            follows_s = spread_s if flowing else ease_s if now_s >= easing_from_s else 0.0
            surplus = queued - reserve - floor * follows_s
            if flowing:
                if surplus < -_QUEUE_TOLERANCE and inflow > floor and splits < _MAX_SPLITS:
                    splits += 1
                    until_s = _sooner(now_s, now_s - surplus / (inflow - floor), until_s)
            elif queued > _EPSILON:
                until_s = _sooner(now_s, arrived_s + max_lag_s, _sooner(now_s, easing_from_s, until_s))
                if (
                    follows_s
                    and surplus > _QUEUE_TOLERANCE
                    and until_s - now_s > follows_s / 4
                    and splits < _MAX_SPLITS - 1
                ):
                    splits += 1
                    speed = (queued - reserve) / follows_s
                    slower = READING_TOKENS_PER_S if floor < READING_TOKENS_PER_S < speed / 1.5 else floor
                    until_s = _sooner(now_s, now_s + follows_s * math.log(speed / slower), until_s)

            held = False
            if position == 0:
                short = reserve + floor * ease_s - received
                full_s = now_s if short <= _EPSILON else now_s + short / inflow if flowing else math.inf
                free_s = max(earliest_s, min(hold_s, full_s))
                held = free_s > now_s
                until_s = min(until_s, free_s) if held else until_s

            # While text flows, a pause matters only until the queue has refilled; in silence it always does.
            stop = math.inf
            if guard > 0 and not held and (not flowing or queued < guard):
                passable = max(position, received - guard + _EPSILON)
                while next_break < len(breaks) and breaks[next_break] < passable:
                    next_break += 1
                while next_break + 1 < len(breaks) and breaks[next_break + 1] <= received:
                    next_break += 1
                stop = breaks[next_break] if next_break < len(breaks) else math.inf
                if flowing:
                    until_s = _sooner(now_s, now_s + (stop + guard - received) / inflow, until_s)

            # A ceiling under the source's speed holds only until the lag limit is reached.
            if inflow > ceiling and not (held or capped):
                limit_s = now_s + (inflow * max_lag_s - queued) / (inflow - ceiling)
                capped, until_s = limit_s <= until_s, _sooner(now_s, limit_s, until_s)

            step_s = until_s - now_s
            received = min(received + inflow * step_s, total)
            waited_s = (queued + inflow * step_s / 2) * step_s
            allowed = 0.0 if held else min(stop, received) - position
            if allowed > _EPSILON:
                left_s, at_floor = (
                    arrived_s + spread_s - now_s,
                    surplus < (-_QUEUE_TOLERANCE if flowing else _QUEUE_TOLERANCE),
                )
                if follows_s:
                    left_s = math.inf if at_floor else _mean_horizon(step_s, follows_s)
                ahead = queued + inflow * (0.0 if at_floor else left_s - follows_s if follows_s else step_s)
                moved, took_s = release(step_s, left_s, ahead, allowed, floor, ceiling, reserve)
                if flowing and step_s > max_lag_s:
                    moved = max(moved, min(allowed, received - position - inflow * max_lag_s))
                at_stop = moved == allowed and stop <= received
                if flowing and not at_stop:
                    took_s = step_s
                count = _emit(shown, count, now_s, now_s + took_s, moved, at_stop)
                position = stop if at_stop else position + moved
                waited_s -= moved * (step_s - took_s / 2)
                if follows_s and not at_floor and floor * step_s < moved < min(allowed, ceiling * step_s):
                    # The queue moves along a curve, on which the surplus is the speed times `follows_s`.
                    waited_s = min(reserve * step_s + moved * follows_s, (queued + inflow * step_s) * step_s)
            lag_s += waited_s

            due_s = until_s - max_lag_s + _EPSILON
            while oldest < i and source[oldest, Segment.END_S] <= due_s:
                overdue_before, oldest = overdue_before + source[oldest, Segment.TOKENS], oldest + 1
            overdue = overdue_before + _arrived_by(source, oldest, due_s)
            if min(overdue, received) - position > _EPSILON:
                count = _emit(shown, count, until_s, until_s, min(overdue, received) - position, False)
                position = min(overdue, received)
            now_s = until_s
        received, arrived_s = total, end_s

    queued, drain_s = received - position, min(knobs[Knob.DRAIN_S], max_lag_s)
    if queued > _EPSILON or count == 0:
        took_s = release(drain_s, drain_s, queued, queued, floor, math.inf, 0.0)[1] if drain_s else 0.0
        count = _emit(shown, count, now_s, now_s + took_s, queued, False)
        lag_s += queued * took_s / 2
    return count, lag_s


@kernel.inner
def _sooner(now_s: float, moment_s: float, until_s: float) -> float:
    """The step's end: `moment_s` if that falls within the step, else `until_s`."""
    return moment_s if now_s < moment_s < until_s else until_s


@kernel.inner
def _mean_horizon(step_s: float, horizon_s: float) -> float:
    """Spreading a queue evenly over this time moves as much in the step as following it with that horizon does.

    It is step / (1 - exp(-step / horizon)), with the first terms of exp's series.
    """
    x = step_s / horizon_s
    return step_s + horizon_s / (1 + x * (1 / 2 + x * (1 / 6)))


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
