"""One answer on its way: a pacer that also keeps both timelines and knows when its plan is out of date.

The sync client, the async client and replay all drive this. It does no I/O and reads no clock.
"""

import io
import math
import operator
from array import array
from itertools import accumulate, chain, islice, pairwise
from typing import Any

from legato.pacing import latency
from legato.pacing.events import Event, Text, ThinkingStarted, ThinkingStopped
from legato.pacing.pacer import Pacer
from legato.text.timeline import Span, timeline_of
from legato.text.tokens import tokens_in
from legato.values import PASSTHROUGH, Latency, Plan, Timeline, ranges

# The wait between requests for a plan grows with the stream, so that sending the stream so far stays linear.
_REPLAN_AFTER_S = 1.0
_REPLAN_AFTER_SHARE = 0.2
_LATEST_S = ranges.SECONDS.high
_MOST_ENTRIES = 2 * ranges.MAX_CHUNKS


class TextLog:
    """When each piece of a text came. An endless stream is folded so that it always fits a Timeline.

    It is one array, of times and lengths in turn. With a thousand answers open, each further object that a chunk
    touches is a cache miss, and each that it leaves behind slows the garbage collector.
    """

    __slots__ = ("_entries", "_text")

    def __init__(self, text: io.StringIO) -> None:
        self._entries, self._text = array("d"), text

    def __len__(self) -> int:
        return len(self._entries) // 2

    def add(self, now_s: float, characters: int) -> None:
        entries = self._entries
        if len(entries) == _MOST_ENTRIES:
            lengths = map(operator.add, entries[1::4], entries[3::4])
            self._entries = entries = array("d", chain.from_iterable(zip(entries[2::4], lengths, strict=True)))
        entries.append(now_s if now_s < _LATEST_S else _LATEST_S)
        entries.append(characters)

    @property
    def times_s(self) -> list[float]:
        return self._entries[::2].tolist()

    @property
    def chunks(self) -> list[str]:
        text = self._text.getvalue()
        return [text[start:end] for start, end in pairwise(accumulate(map(int, self._entries[1::2]), initial=0))]


class PacedAnswer(Pacer):
    __slots__ = (
        "_asked_s",
        "_busy_s",
        "_busy_since_s",
        "_forecast",
        "_run_starts",
        "_since_plan",
        "arrived",
        "shown",
        "skipped",
        "thinking_s",
    )

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.arrived, self.shown = TextLog(self._text), TextLog(self._text)
        self.thinking_s: list[Span] = []
        self.skipped = False
        self._busy_s: list[Span] = []
        self._busy_since_s: float | None = None
        self._forecast: Latency | None = None
        self._since_plan = latency.Observation()
        self._asked_s = 0.0
        # Where in the text each run starts. Runs of the answer and of reasoning take turns.
        self._run_starts = array("q", [0])

    def follow(self, plan: Plan, forecast: Latency) -> None:
        """Switches to a plan from the service, and watches whether the stream keeps to its forecast."""
        if not self.skipped:
            self.set_plan(plan)
            self._forecast = forecast
            self._since_plan = latency.Observation(tokens=self._since_plan.tokens)

    def wants_plan(self, now_s: float) -> bool:
        """True once each time that the stream has left its forecast. Answer it with `follow`."""
        if self._forecast is None or now_s < self._asked_s * (1 + _REPLAN_AFTER_SHARE) + _REPLAN_AFTER_S:
            return False
        if not latency.departs(self._forecast, self._since_plan):
            return False
        self._asked_s = now_s
        return True

    def skip(self) -> None:
        """Shows all that has arrived, and the rest as it comes."""
        self.skipped, self._forecast = True, None
        self.set_plan(Plan(passthrough=True, indicator=self.plan.indicator) if self.plan.indicator else PASSTHROUGH)

    def busy(self, since_s: float) -> None:
        """From then until the next text, the source is reasoning unseen or waiting for a tool, and not stalling."""
        if self._busy_since_s is None:
            self._busy_since_s = max(since_s, self._last_arrival_s)

    def receive(self, now_s: float, text: str, *, reasoning: bool = False, origin: Any = None) -> None:
        if not text:
            return
        busy_s = 0.0
        if self._busy_since_s is not None:
            busy_s = now_s - self._busy_since_s
            self._busy_s.append((self._busy_since_s, now_s))
            self._busy_since_s = None
        self._since_plan.add(now_s - self._last_arrival_s, tokens_in(text), busy_s)
        self.arrived.add(now_s, len(text))
        if reasoning != self._reasoning:
            self._run_starts.append(self._text.tell())
        Pacer.receive(self, now_s, text, reasoning=reasoning, origin=origin)

    def let_through(self, now_s: float, text: str) -> float:
        silence_s = now_s - self._last_arrival_s
        if self._busy_since_s is None and (tokens := Pacer.let_through(self, now_s, text)):
            self._since_plan.add(silence_s, tokens)
            self.arrived.add(now_s, len(text))
            self.shown.add(now_s, len(text))
            return tokens
        return 0.0

    def poll(self, now_s: float) -> list[Event]:
        events = Pacer.poll(self, now_s)
        for event in events:
            if isinstance(event, Text):
                self.shown.add(now_s, len(event.text))
            elif isinstance(event, ThinkingStarted):
                self.thinking_s.append((now_s, math.inf))
            elif isinstance(event, ThinkingStopped):
                self.thinking_s[-1] = (self.thinking_s[-1][0], now_s)
        return events

    def arrived_text(self) -> str:
        """Without reasoning."""
        text = self._text.getvalue()
        runs = pairwise([*self._run_starts, len(text)])
        return "".join(text[start:end] for start, end in islice(runs, 0, None, 2))

    def arrived_timeline(self) -> Timeline:
        return timeline_of(self.arrived.times_s, self.arrived.chunks, busy_s=self._busy_s)

    def shown_timeline(self) -> Timeline:
        return timeline_of(self.shown.times_s, self.shown.chunks, thinking_s=self.thinking_s)
