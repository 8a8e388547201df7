"""Estimates a backend's latency state from the streams that it has sent."""

from collections.abc import Sequence
from itertools import repeat
from statistics import median
from typing import Self

import msgspec

from legato.pacing.release import EARLY_TOKENS
from legato.values import Latency, Timeline, ranges

HEALTHY = Latency(
    first_token_s=0.5, tokens_per_s=40, stalls_per_minute=0, stall_s=1.5, gap_s=0, tokens=250, early_stall_share=0
)
POOLED_STREAMS = 20
# A silence longer than one word's reading time is visible, though not yet a stall. An assumption.
CHOPPY_AFTER_S = 0.25
# A source that sends only batches, with stalls between, has no time between stalls. It is granted this share.
MIN_FLOW_SHARE = 0.05
# How many seconds of the current stream weigh as much as what was known before it. Both are assumptions.
KNOWN_STATE_WEIGHT_S = 30.0
UNKNOWN_STATE_WEIGHT_S = 2.0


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
        self.timed_tokens += tokens
        self.tokens += tokens


def pool(streams: Sequence[Observation]) -> Latency:
    """The state that recent streams show. What they cannot show is left unknown."""
    streams = [stream for stream in streams if stream.tokens]
    if not streams:
        return Latency()
    sums = Observation(*map(sum, zip(*map(msgspec.structs.astuple, streams), strict=True)))
    first_token_s = median(stream.first_token_s for stream in streams)
    return _state(sums, first_token_s, sums.tokens / len(streams), sums.stalled_early / len(streams))


def forecast(stated: Latency, pooled: Latency, so_far: Observation | None = None) -> Latency:
    """A state with every field set: the caller's word, else the pool's, else healthy, then moved by this stream."""
    if so_far is None or not so_far.tokens:
        return _filled(stated, pooled, HEALTHY)
    # Batching shows within a gap or two, so there a guess has no weight at all.
    known = _filled(stated, pooled, Latency(gap_s=pool([so_far]).gap_s), HEALTHY)
    informed = stated.tokens_per_s is not None or pooled.tokens_per_s is not None
    prior = _expected(known, KNOWN_STATE_WEIGHT_S if informed else UNKNOWN_STATE_WEIGHT_S)
    sums = Observation(*map(sum, zip(msgspec.structs.astuple(prior), msgspec.structs.astuple(so_far), strict=True)))
    # An answer that has outrun its expected length is likelier to be halfway than done.
    tokens = max(known.tokens or 0.0, 2 * so_far.tokens)
    return _filled(_state(sums, so_far.first_token_s, tokens, None if so_far.tokens < EARLY_TOKENS else 0.0), known)


def departs(expected: Latency, seen: Observation) -> bool:
    """Whether what was seen since a plan was made is far enough from its forecast to ask for another."""
    if seen.streaming_s < 1:
        return False
    due = _expected(expected, seen.streaming_s)
    return (
        (seen.stalls > 0 and due.stalls < 0.25)
        or max(seen.stalled_s, due.stalled_s) > 2 * min(seen.stalled_s, due.stalled_s) + 2
        or max(seen.timed_tokens, due.timed_tokens) > 2 * min(seen.timed_tokens, due.timed_tokens) + 40
        or seen.squared_gaps > max(1.25 * due.squared_gaps, CHOPPY_AFTER_S * seen.flow_s) + 0.1
    )


def flow_share(stalls_per_minute: float, stall_s: float) -> float:
    """The share of streaming time in which text flows."""
    return max(1 - stalls_per_minute * stall_s / 60, MIN_FLOW_SHARE)


def _expected(state: Latency, streaming_s: float) -> Observation:
    per_minute, stall_s = state.stalls_per_minute or 0.0, state.stall_s or 0.0
    flow_s = streaming_s * flow_share(per_minute, stall_s)
    stalls = streaming_s * per_minute / 60
    return Observation(
        timed_tokens=flow_s * (state.tokens_per_s or 0.0),
        flow_s=flow_s,
        squared_gaps=flow_s * (state.gap_s or 0.0),
        stalls=stalls,
        stalled_s=stalls * stall_s,
    )


def _state(sums: Observation, first_token_s: float, tokens: float, early_stall_share: float | None) -> Latency:
    timed = sums.streaming_s > 0
    flow_s = max(sums.flow_s, MIN_FLOW_SHARE * sums.streaming_s)
    return Latency(
        first_token_s=ranges.SECONDS.clamp(first_token_s),
        tokens_per_s=ranges.TOKENS_PER_S.clamp(sums.timed_tokens / flow_s) if timed else None,
        stalls_per_minute=ranges.STALLS_PER_MINUTE.clamp(60 * sums.stalls / sums.streaming_s) if timed else None,
        stall_s=ranges.SECONDS.clamp(sums.stalled_s / sums.stalls) if sums.stalls else None,
        # Weighted by time: a few long gaps among many tiny ones are what the reader sees.
        gap_s=ranges.GAP_S.clamp(sums.squared_gaps / sums.flow_s) if sums.flow_s else None,
        tokens=ranges.ANSWER_TOKENS.clamp(tokens),
        early_stall_share=early_stall_share,
    )


def _filled(*states: Latency) -> Latency:
    """Each field from the first state that knows it."""
    fields = msgspec.structs.asdict(states[-1])
    for state in states[-2::-1]:
        for name, value in msgspec.structs.asdict(state).items():
            if value is not None:
                fields[name] = value
    return Latency(**fields)
