"""What one stream shows of its backend, and whether that fits the forecast."""

from itertools import repeat
from typing import Self

import msgspec

from legato.pacing.release import EARLY_TOKENS
from legato.values import Latency, Timeline, ranges

# A silence longer than one word's reading time is visible, though not yet a stall. An assumption.
CHOPPY_AFTER_S = 0.25
# A source that sends only batches, with stalls between, has no time between stalls. It is granted this share.
MIN_FLOW_SHARE = 0.05


class Observation(msgspec.Struct):
    """Sums over one stream's chunks, from which a state follows."""

    first_token_s: float = 0.0
    tokens: float = 0.0
    # Without the first chunk, whose time is the first wait.
    timed_tokens: float = 0.0
    flow_s: float = 0.0
    squared_gaps: float = 0.0
    stalls: float = 0.0
    stalled_s: float = 0.0
    # 1 if it stalled near its start.
    stalled_early: float = 0.0
    # The visible gaps that were not stalls. Their time is part of `flow_s`.
    choppy_gaps: float = 0.0
    choppy_s: float = 0.0

    @classmethod
    def of(cls, timeline: Timeline) -> Self:
        seen, previous_s, busy_s = cls(), 0.0, 0.0
        for time_s, tokens, excused_s in zip(timeline.times_s, timeline.tokens, timeline.busy_s or repeat(0.0)):  # noqa: B905
            busy_s += excused_s
            if tokens:
                seen.add(time_s - previous_s, tokens, busy_s)
                previous_s, busy_s = time_s, 0.0
        if timeline.ends_in_silence and (silence_s := timeline.times_s[-1] - previous_s) > ranges.STALL_AFTER_S:
            # The next text would have come no sooner than this.
            seen.add(silence_s, ranges.ANSWER_TOKENS.low, busy_s)
        return seen

    @classmethod
    def expected(cls, state: Latency, streaming_s: float) -> Self:
        """What a backend in this state sends in that time, on average."""
        per_minute, stall_s = state.stalls_per_minute or 0.0, state.stall_s or 0.0
        flow_s, stalls = streaming_s * flow_share(per_minute, stall_s), streaming_s * per_minute / 60
        choppy_s = flow_s * (state.choppy_share or 0.0)
        return cls(
            timed_tokens=flow_s * (state.tokens_per_s or 0.0),
            flow_s=flow_s,
            squared_gaps=flow_s * (state.gap_s or 0.0),
            stalls=stalls,
            stalled_s=stalls * stall_s,
            choppy_gaps=choppy_s / max(state.choppy_gap_s or 0.0, CHOPPY_AFTER_S),
            choppy_s=choppy_s,
        )

    @property
    def streaming_s(self) -> float:
        return self.flow_s + self.stalled_s

    def add(self, silence_s: float, tokens: float, busy_s: float = 0.0) -> None:
        """Counts one chunk, and the silence before it, of which `busy_s` was not the backend's fault."""
        if not self.tokens:
            # The reader waits through hidden reasoning too, and that wait is what a plan must expect.
            self.first_token_s, self.tokens = silence_s, tokens
            return
        gap_s = silence_s - busy_s if silence_s > busy_s else 0.0
        if gap_s > ranges.STALL_AFTER_S:
            self.stalls += 1
            self.stalled_s += gap_s
            self.stalled_early = 1.0 if self.tokens < EARLY_TOKENS else self.stalled_early
        else:
            self.flow_s += gap_s
            self.squared_gaps += gap_s * gap_s
            if gap_s > CHOPPY_AFTER_S:
                self.choppy_gaps += 1
                self.choppy_s += gap_s
        self.timed_tokens += tokens
        self.tokens += tokens


def departs(forecast: Latency, seen: Observation) -> bool:
    """Whether what was seen since a plan was made is far enough from its forecast to ask for another."""
    if seen.streaming_s < CHOPPY_AFTER_S:
        return False
    due = Observation.expected(forecast, seen.streaming_s)
    return (
        (seen.stalls > 0 and due.stalls < 0.25)
        or max(seen.stalled_s, due.stalled_s) > 2 * min(seen.stalled_s, due.stalled_s) + 2
        or seen.timed_tokens > 1.5 * due.timed_tokens + 15
        or due.timed_tokens > 2 * seen.timed_tokens + 40
        or seen.choppy_s > 2 * due.choppy_s + CHOPPY_AFTER_S
    )


def flow_share(stalls_per_minute: float, stall_s: float) -> float:
    """The share of streaming time in which text flows."""
    return max(1 - stalls_per_minute * stall_s / 60, MIN_FLOW_SHARE)
