"""The pacer's core: chunks and the time go in, events and the next wake-up come out.

Times are seconds from the request. Whatever the plan and the chunking:
- Everything that goes in comes out once, in order, and never before it arrived.
- If `poll` is called by `wake_s`, no text is later than the plan's `max_lag_s`, nor the last than its `drain_s`.
- No cut is added inside a grapheme cluster.
- The indicator starts and stops in turn, and has stopped by the end.
"""

import math
from bisect import bisect_left
from operator import attrgetter
from typing import Any

from legato.pacing.backlog import Backlog
from legato.pacing.events import Event, Text
from legato.pacing.history import History
from legato.pacing.indicator import IndicatorTimer
from legato.pacing.plans import light_plan
from legato.pacing.release import FRAME_S, release
from legato.text.boundaries import BoundaryScanner, Break
from legato.text.tokens import tokens_in
from legato.values import Boundary, PausePlacement, Plan

_NO_PAUSES = PausePlacement()
_POSITION = attrgetter("position")
# Text that ends in one of these has probably ended a sentence, though only the next character will settle it.
_SENTENCE_MARKS = frozenset(".!?…。！？")
# Rounding must not decide whether a moment has come.
_EPSILON_S = 1e-9
# Text is due this long before its limit, so that a timer that fires a little late still keeps to it.
_SLACK_S = 0.01
# A frame also shows the text that would be overdue before the next.
_LOOK_AHEAD_S = FRAME_S + _SLACK_S + 2 * _EPSILON_S
# A frame may last three times as long to finish a chunk, if it then shows no more than a word. At reading speeds that
# halves the events, each of which costs the backend a write. Both are assumptions about what still looks even.
_LONGEST_STRETCH = 3
_WORD_TOKENS = 1.5
# Text that comes to an idle pacer goes out whole if it would take no longer than this.
_WORD_S = 2 * FRAME_S


class Pacer:
    """Paces one answer. It does no I/O and reads no clock, so it fits any event loop.

    Give it text with `receive`, then call `poll` for the events to show, and again at `wake_s`. Call `end` when the
    source has ended, and go on until `done`.
    """

    __slots__ = (
        "_backlog",
        "_breaks",
        "_changed",
        "_ended_s",
        "_first_arrival_s",
        "_frame_end_s",
        "_indicator",
        "_moving",
        "_pauses",
        "_position",
        "_scanned",
        "_scanner",
        "_word_tokens",
        "history",
        "plan",
        "skipped",
    )

    def __init__(self, plan: Plan | None = None) -> None:
        """With no plan it runs the light one, which evens out bursts and shows the indicator."""
        self.history = History()
        self.skipped = False
        self._backlog = Backlog()
        # Most plans place no pauses, so text is scanned only once one does.
        self._scanner: BoundaryScanner | None = None
        self._scanned = 0
        self._breaks: list[Break] = []
        self._indicator = IndicatorTimer()
        self._position = 0.0
        self._first_arrival_s = math.inf
        self._ended_s: float | None = None
        self._frame_end_s = 0.0
        # Whether the last frame left text that could move. If so the next starts where it ended, however late we wake.
        self._moving = False
        self._changed = False
        self.set_plan(plan or light_plan())

    def set_plan(self, plan: Plan) -> None:
        """Switches plans at any time. It has no effect after `skip`."""
        if not self.skipped:
            self.plan = plan
            self._pauses = plan.pauses or _NO_PAUSES
            self._word_tokens = (
                _WORD_S * plan.speed.floor_tokens_per_s if plan.speed and not self._pauses.stop_at else 0.0
            )
            self._indicator.configure(plan.indicator)
            self._changed = True

    def skip(self) -> None:
        """Shows all that has arrived, and the rest as it comes."""
        self.set_plan(Plan(passthrough=True, indicator=self.plan.indicator))
        self.skipped = True

    def receive(self, now_s: float, text: str, *, reasoning: bool = False, origin: Any = None) -> None:
        """Takes text to show. `origin` comes back on each `Text` event that holds a part of it."""
        if not text:
            return
        if reasoning != self.history.reasoning:
            # An answer is not held behind its reasoning.
            self.flush()
        tokens = tokens_in(text)
        self._backlog.add(now_s, text, tokens, reasoning, origin)
        self.history.add_arrival(now_s, text, tokens, reasoning)
        if now_s < self._first_arrival_s:
            self._first_arrival_s = now_s
        self._changed = True

    def receive_other(self, now_s: float, chunk: Any, *, visible: bool = False) -> None:
        """Takes a chunk that keeps its place behind the text. A `visible` one stops the indicator, as text does."""
        self._backlog.add(now_s, "", 0.0, False, chunk)
        if visible:
            self._indicator.saw_output(now_s, self._position)

    def busy(self, now_s: float) -> None:
        """From now until the next text, the source is reasoning unseen or waiting for a tool, and not stalling."""
        self.history.mark_busy(now_s)

    def flush(self) -> None:
        """Lets out at once all that has arrived, as before a tool call."""
        self._position = self._backlog.received

    def end(self, now_s: float) -> None:
        """The source has ended. What is waiting goes out within the plan's `drain_s`."""
        self._ended_s = now_s
        self._changed = True

    @property
    def done(self) -> bool:
        """Whether the source has ended and nothing is waiting."""
        return self._ended_s is not None and not self._backlog.chunks

    def holds(self, chunks: int, tokens: float) -> bool:
        """Whether at least this many chunks, or this many tokens, are waiting."""
        return len(self._backlog.chunks) >= chunks or self._backlog.received - self._position >= tokens

    def poll(self, now_s: float) -> list[Event]:
        """The events that are due. Call it after any other method, and again at `wake_s`."""
        backlog, indicator = self._backlog, self._indicator
        if self.plan.passthrough:
            self.flush()
        queued = backlog.received - self._position
        if not queued:
            self._moving = False
        elif queued <= self._word_tokens and self._position and not self._moving and now_s >= self._frame_end_s:
            # A lone word, which most chunks of a healthy stream are, needs no frame worked out.
            self._position = backlog.received
            self._frame_end_s = now_s + _WORD_S * queued / self._word_tokens
        elif now_s + _EPSILON_S >= self._frame_due_s():
            self._run_frame(now_s)

        events = backlog.take(self._position)
        for event in events:
            if type(event) is Text:
                self.history.shown.add(now_s, len(event.text))
                # Blank lines at the start leave the screen empty.
                if indicator.has_output or not event.text.isspace():
                    indicator.saw_output(now_s, self._position)
        if self._ended_s is not None and not backlog.chunks:
            indicator.configure(None)
        if now_s + _EPSILON_S >= indicator.due_s:
            switch = indicator.switch(now_s + _EPSILON_S)
            self.history.add_switch(now_s, switch)
            events.insert(0, switch)
        return events

    @property
    def wake_s(self) -> float:
        """When to poll next if nothing arrives. Infinite if only an arrival can change anything."""
        indicator_s = self._indicator.due_s
        frame_s = self._frame_due_s() if self._moving or self._backlog.chunks else math.inf
        return frame_s if frame_s < indicator_s else indicator_s

    def _frame_due_s(self) -> float:
        if not self._backlog.chunks:
            # The last cluster shows before the position has passed it. Were it left there, the next text would leap.
            return self._frame_end_s if self._moving and self._ended_s is None else math.inf
        limit_s = self._backlog.chunks[0].arrived_s + self.plan.max_lag_s
        if self._ended_s is not None:
            limit_s = min(limit_s, self._ended_s + self.plan.drain_s)
        if not (self._moving or self._changed):
            return limit_s - FRAME_S
        due_s = self._frame_end_s
        if not self._position and self._ended_s is None:
            due_s = max(due_s, min(self._held_until_s(), limit_s - FRAME_S))
        latest_s = limit_s - _SLACK_S
        return due_s if due_s < latest_s else latest_s

    def _held_until_s(self) -> float:
        speed = self.plan.speed
        filled = speed and self._backlog.received >= speed.reserve_tokens + speed.floor_tokens_per_s * speed.ease_s
        return max(self._pauses.earliest_text_s, 0.0 if filled else self._first_arrival_s + self._pauses.first_hold_s)

    def _run_frame(self, now_s: float) -> None:
        plan, backlog, position = self.plan, self._backlog, self._position
        speed, stop = plan.speed, backlog.received
        assert speed is not None
        start_s = self._frame_end_s if self._moving and self._frame_end_s < now_s else now_s
        if self._ended_s is None:
            left_s = self.history.arrived.last_s + speed.spread_s - start_s
            if left_s < speed.ease_s:
                left_s = speed.ease_s
            ceiling, reserve = speed.ceiling_tokens_per_s, speed.reserve_tokens
        else:
            left_s, ceiling, reserve = self._ended_s + plan.drain_s - _SLACK_S - start_s, math.inf, 0.0
        queued, step_s = stop - position, now_s + FRAME_S - start_s
        moved, took_s = release(step_s, left_s, queued, queued, speed.floor_tokens_per_s, ceiling, reserve)
        # Finding boundaries costs as much as all the rest, and none can matter while the reserve is ample.
        pauses = self._pauses
        if pauses.stop_at and self._ended_s is None and queued - _LONGEST_STRETCH * moved < pauses.guard_tokens:
            stop = self._stop()
        reached = self._landing(moved, stop)
        end_s = start_s + took_s * (reached - position) / moved
        if backlog.chunks and backlog.chunks[0].arrived_s <= (due_by_s := now_s + _LOOK_AHEAD_S - plan.max_lag_s):
            reached = max(reached, backlog.arrived_by(due_by_s))
        self._position = reached
        self._moving = reached != stop and reached < backlog.received
        self._frame_end_s = end_s if end_s > now_s else now_s
        self._changed = False

    def _landing(self, moved: float, stop: float) -> float:
        """Where a frame ends: never past `stop`, and a little further on where that spares cutting a word in two."""
        position = self._position
        if stop - position - _EPSILON_S <= (moved if self._moving else moved * _WORD_S / FRAME_S):
            return stop
        end = self._backlog.end_of_chunk(position + moved)
        if (word := end - position - _EPSILON_S) <= _WORD_TOKENS and word <= _LONGEST_STRETCH * moved:
            return end if end < stop else stop
        return position + moved

    def _stop(self) -> float:
        """The last boundary, if too little text lies beyond it to be worth passing; or else the text's end."""
        received = self._backlog.received
        if unscanned := self.history.text_from(self._scanned):
            self._scanner = self._scanner or BoundaryScanner()
            del self._breaks[: bisect_left(self._breaks, self._position, key=_POSITION)]
            self._breaks += self._scanner.feed(unscanned)
            self._scanned += len(unscanned)
        if self._backlog.last_cluster in _SENTENCE_MARKS and not (self._scanner and self._scanner.in_markup):
            return received
        for boundary in reversed(self._breaks):
            position = boundary.position
            if position < self._position or received - position >= self._pauses.guard_tokens:
                break
            if boundary.ends_sentence or self._pauses.stop_at == Boundary.CLAUSE:
                return position
        return received
