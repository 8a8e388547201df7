"""When each piece of an answer arrived and was shown, from which its two timelines are made."""

import io
import math
from array import array
from dataclasses import dataclass, field
from itertools import islice, pairwise

from legato.pacing.events import Event, ThinkingStarted
from legato.pacing.latency import Observation
from legato.text.timeline import Span, retimed, timeline_of
from legato.values import Timeline, ranges

# With room left for the empty chunk that marks a final silence.
_MOST_PIECES = ranges.MAX_CHUNKS - 2
# No character is a whole token, so a piece of this length always fits a Timeline.
_LONGEST_PIECE = int(ranges.TOKENS.high)


class TextLog:
    """When each piece of a text came. Pieces are split or merged as needed to fit a Timeline's limits.

    It keeps arrays: with a thousand answers open, an object for each piece would slow the garbage collector.
    """

    __slots__ = ("_ends", "_text", "_times_s", "last_s", "length")

    def __init__(self, text: io.StringIO) -> None:
        self._times_s, self._ends, self._text = array("d"), array("q"), text
        self.last_s, self.length = 0.0, 0

    def __len__(self) -> int:
        return len(self._ends)

    def add(self, now_s: float, characters: int) -> None:
        while characters > _LONGEST_PIECE:
            self.add(now_s, _LONGEST_PIECE)
            characters -= _LONGEST_PIECE
        if len(self._ends) == _MOST_PIECES:
            del self._times_s[::2], self._ends[::2]
        self.last_s = now_s
        self.length += characters
        self._times_s.append(now_s)
        self._ends.append(self.length)

    def has_pieces_of(self, other: "TextLog") -> bool:
        return self._ends == other._ends

    @property
    def times_s(self) -> list[float]:
        times_s = self._times_s.tolist()
        return times_s if self.last_s <= ranges.SECONDS.high else list(map(ranges.SECONDS.clamp, times_s))

    @property
    def chunks(self) -> list[str]:
        text = self._text.getvalue()
        return [text[start:end] for start, end in pairwise([0, *self._ends])]


@dataclass(slots=True, eq=False, repr=False)
class History:
    arrived: TextLog = field(init=False)
    shown: TextLog = field(init=False)
    observed: Observation = field(default_factory=Observation)
    # When the indicator showed.
    thinking_s: list[Span] = field(default_factory=list)
    # Whether the latest text was reasoning.
    reasoning: bool = False
    _text: io.StringIO = field(default_factory=io.StringIO)
    # Where in the text each run starts. Runs of the answer and of reasoning alternate.
    _run_starts: "array[int]" = field(default_factory=lambda: array("q", [0]))
    _busy_s: list[Span] = field(default_factory=list)
    _busy_since_s: float | None = None

    def __post_init__(self) -> None:
        # Until it has been read, a StringIO keeps each string in a list, which every garbage collection would walk.
        self._text.readline()
        self.arrived, self.shown = TextLog(self._text), TextLog(self._text)

    def add_arrival(self, now_s: float, text: str, tokens: float, reasoning: bool) -> None:
        busy_s = 0.0
        if self._busy_since_s is not None:
            busy_s = now_s - self._busy_since_s
            self._busy_s.append((self._busy_since_s, now_s))
            self._busy_since_s = None
        if reasoning != self.reasoning:
            self.reasoning = reasoning
            self._run_starts.append(self.arrived.length)
        self.observed.add(now_s - self.arrived.last_s, tokens, busy_s)
        self.arrived.add(now_s, len(text))
        self._text.write(text)

    def add_switch(self, now_s: float, switch: Event) -> None:
        """The indicator has started or stopped."""
        if isinstance(switch, ThinkingStarted):
            self.thinking_s.append((now_s, math.inf))
        else:
            self.thinking_s[-1] = (self.thinking_s[-1][0], now_s)

    def mark_busy(self, since_s: float) -> None:
        if self._busy_since_s is None:
            self._busy_since_s = max(since_s, self.arrived.last_s)

    @property
    def busy(self) -> bool:
        """Whether a tool or hidden reasoning explains the present silence."""
        return self._busy_since_s is not None

    def text_from(self, offset: int) -> str:
        """All that arrived after the first `offset` characters, reasoning included."""
        self._text.seek(offset)
        return self._text.read()

    def answer_text(self) -> str:
        """All that has arrived, without reasoning."""
        text = self._text.getvalue()
        runs = pairwise([*self._run_starts, len(text)])
        return "".join(text[start:end] for start, end in islice(runs, 0, None, 2))

    def arrived_timeline(self, waited_until_s: float | None = None) -> Timeline:
        """`waited_until_s` is when the reader stopped waiting for more text. A stall up to then is included."""
        ongoing = [] if self._busy_since_s is None else [(self._busy_since_s, math.inf)]
        end_s = _end_of_silence(self.arrived, waited_until_s)
        return timeline_of(self.arrived.times_s, self.arrived.chunks, busy_s=self._busy_s + ongoing, end_s=end_s)

    def shown_timeline(self, waited_until_s: float | None = None) -> Timeline:
        # If text was still arriving, a long silence on screen means only that the caller had stopped reading.
        text_flowed = len(self.shown) and _end_of_silence(self.arrived, waited_until_s) is None
        end_s = None if text_flowed else _end_of_silence(self.shown, waited_until_s)
        return timeline_of(self.shown.times_s, self.shown.chunks, thinking_s=self.thinking_s, end_s=end_s)

    def timelines(self, waited_until_s: float | None = None) -> tuple[Timeline, Timeline]:
        """As it arrived, and as it was shown."""
        arrived = self.arrived_timeline(waited_until_s)
        if self.shown.has_pieces_of(self.arrived) and not arrived.ends_in_silence:
            return arrived, retimed(arrived, self.shown.times_s, self.thinking_s)
        return arrived, self.shown_timeline(waited_until_s)


def _end_of_silence(log: TextLog, until_s: float | None) -> float | None:
    """`until_s`, if the silence before it was a stall or the first wait."""
    if until_s is None or (len(log) and until_s - log.last_s <= ranges.STALL_AFTER_S):
        return None
    return ranges.SECONDS.clamp(until_s)
