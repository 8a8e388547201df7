"""Turns an answer and a condition into timed cues, and the browser's display times into a timeline."""

import math
from collections.abc import Sequence
from enum import StrEnum
from itertools import accumulate

import msgspec

from legato.text.timeline import timeline_of
from legato.values import Timeline, ranges

# Long enough to see the text jump, and under a stall, so that bursts are measured apart from stalls. An assumption.
BURST_GAP_S = 0.6


class Pattern(StrEnum):
    NO_PAUSE = "no pause"
    AT_START = "pause at the start"
    AT_QUARTER = "pause at 25%"
    AT_HALF = "pause at 50%"
    AT_THREE_QUARTERS = "pause at 75%"
    SEVERAL = "three short pauses"
    BURSTS = "bursts"

    @property
    def positions(self) -> tuple[float, ...]:
        """The share of the text before each pause."""
        return _POSITIONS.get(self, ())


_POSITIONS: dict[Pattern, tuple[float, ...]] = {
    Pattern.AT_START: (0.0,),
    Pattern.AT_QUARTER: (0.25,),
    Pattern.AT_HALF: (0.5,),
    Pattern.AT_THREE_QUARTERS: (0.75,),
    Pattern.SEVERAL: (0.25, 0.5, 0.75),
}


class Condition(msgspec.Struct, frozen=True, kw_only=True):
    """How an answer is delivered. None marks a factor that does not apply to the pattern."""

    pattern: Pattern
    tokens_per_s: float
    # The total, split among the pauses, so that several can be compared with a single one.
    pause_s: float | None = None
    indicator: bool | None = None
    at_boundary: bool | None = None


class Cue(msgspec.Struct, frozen=True, omit_defaults=True):
    """Show this text or, with none, turn the indicator on. Text turns it off."""

    at_s: float
    text: str = ""


class Viewing(msgspec.Struct, frozen=True):
    """The cues, and when the browser really showed each."""

    cues: list[Cue]
    shown_s: list[float]

    def __post_init__(self) -> None:
        ranges.check_column("shown_s", self.shown_s, len(self.cues), required=True)
        Timeline(times_s=self.shown_s, tokens=[0.0] * len(self.shown_s))  # Refuses times out of range or of order.

    @property
    def worst_error_s(self) -> float:
        return max(abs(shown_s - cue.at_s) for cue, shown_s in zip(self.cues, self.shown_s, strict=True))

    def timeline(self) -> Timeline:
        texts = [index for index, cue in enumerate(self.cues) if cue.text]
        thinking_s = [(self.shown_s[i], self.shown_s[i + 1]) for i, cue in enumerate(self.cues) if not cue.text]
        return timeline_of([self.shown_s[i] for i in texts], [self.cues[i].text for i in texts], thinking_s=thinking_s)


def cues_for(pieces: Sequence[str], condition: Condition) -> list[Cue]:
    sizes = _measured(pieces)
    paused_before = _pause_indexes(sizes, condition.pattern, bool(condition.at_boundary))
    assert paused_before is not None, "the design offers only the placements that a text allows"
    cues, now_s = list[Cue](), 0.0
    for index, (piece, tokens) in enumerate(zip(pieces, sizes.tokens, strict=True)):
        if index in paused_before:
            if condition.indicator:
                cues.append(Cue(round(now_s, 4)))
            now_s += (condition.pause_s or 0.0) / len(paused_before)
        at_s = math.ceil(now_s / BURST_GAP_S) * BURST_GAP_S if condition.pattern == Pattern.BURSTS else now_s
        cues.append(Cue(round(at_s, 4), piece))
        now_s += tokens / condition.tokens_per_s
    return cues


def placements(pieces: Sequence[str], pattern: Pattern) -> list[bool]:
    """The values of `at_boundary` that this text allows. A single long clause has no end to pause at."""
    sizes = _measured(pieces)
    return [at_boundary for at_boundary in (False, True) if _pause_indexes(sizes, pattern, at_boundary) is not None]


def _measured(pieces: Sequence[str]) -> Timeline:
    return timeline_of([0.0] * len(pieces), pieces)


def _pause_indexes(sizes: Timeline, pattern: Pattern, at_boundary: bool) -> set[int] | None:
    """The index of the piece after each pause. None if a pause has no suitable place near its position."""
    if pattern == Pattern.AT_START:
        return {0}
    *shown, total = accumulate(sizes.tokens)
    free = {i + 1: tokens / total for i, tokens in enumerate(shown) if sizes.at_boundary[i] == at_boundary}
    places = set()
    for position in pattern.positions:
        nearest = min(((abs(share - position), place) for place, share in free.items()), default=None)
        # Any further, and it would be nearer to the next position than to its own.
        if nearest is None or nearest[0] >= 0.125:
            return None
        places.add(nearest[1])
    return places
