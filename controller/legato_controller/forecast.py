"""Forecasts a backend's next answer from its recent streams, the caller's figures and the answer so far.

The service, replay and the reports all forecast through `Forecaster`.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from statistics import median
from typing import Self

from msgspec import structs

from legato.pacing.latency import CHOPPY_AFTER_S, MIN_FLOW_SHARE, Observation, flow_share
from legato.pacing.release import EARLY_TOKENS
from legato.values import Latency, ranges

HEALTHY = Latency(
    first_token_s=0.5,
    tokens_per_s=40,
    stalls_per_minute=0,
    stall_s=1.5,
    gap_s=0,
    tokens=250,
    early_stall_share=0,
    choppy_share=0,
    choppy_gap_s=0.5,
)
POOLED_STREAMS = 20
# A backend has recovered after this many smooth streams in a row, each of at least this many tokens. Assumptions.
_RECOVERY_STREAMS = 4
_RECOVERY_MIN_TOKENS = 20
# How many seconds of the current stream weigh as much as what was known before it. Both are assumptions.
_KNOWN_STATE_WEIGHT_S = 30.0
_UNKNOWN_STATE_WEIGHT_S = 2.0
_UNKNOWN = Latency()


class Forecaster:
    """What is known of one backend. Immutable, so threads can share one."""

    def __init__(self, streams: Iterable[Observation] = ()) -> None:
        """`streams` are its recent ones, oldest first."""
        self._streams = [stream for stream in streams if stream.tokens][-POOLED_STREAMS:]

    @cached_property
    def pooled(self) -> Latency:
        current = _representative(self._streams, lambda stream: stream.stalled_s)
        return _with_batches(_pool(_representative(current, lambda stream: stream.choppy_s)))

    def after(self, *streams: Observation) -> Self:
        """What is known once the backend has sent these too."""
        return type(self)([*self._streams, *streams])

    def forecast(self, stated: Latency = _UNKNOWN, so_far: Observation | None = None) -> Latency:
        """Sets every field: from `stated`, else the recent streams, else HEALTHY, then averaged with `so_far`."""
        stated = _with_batches(stated)
        if not (so_far and so_far.tokens):
            return _merged(stated, self.pooled, HEALTHY)
        # Speed and batching show within a few chunks, so there this stream replaces the healthy default.
        own = _pool([so_far])
        measured = structs.replace(own, stalls_per_minute=None, stall_s=None, tokens=None, early_stall_share=None)
        known = _merged(stated, self.pooled, measured if so_far.flow_s > CHOPPY_AFTER_S else _UNKNOWN, HEALTHY)
        informed = stated.tokens_per_s is not None or self.pooled.tokens_per_s is not None
        prior = Observation.expected(known, _KNOWN_STATE_WEIGHT_S if informed else _UNKNOWN_STATE_WEIGHT_S)
        # An answer that has outrun its expected length is likelier to be halfway than done.
        tokens = max(known.tokens or 0.0, 2 * so_far.tokens)
        early_stall_share = None if so_far.tokens < EARLY_TOKENS else 0.0
        return _merged(_state(_sum([prior, so_far]), so_far.first_token_s, tokens, early_stall_share), known)


def expected_stalls(state: Latency) -> float:
    """How many stalls one answer is expected to have."""
    per_minute = state.stalls_per_minute or 0.0
    flow_s = (state.tokens or 0.0) / (state.tokens_per_s or math.inf)
    stalls = flow_s / flow_share(per_minute, state.stall_s or 0.0) * per_minute / 60
    return max(stalls, state.early_stall_share or 0.0) if state.stall_s else 0.0


def _representative(streams: Sequence[Observation], trouble_s: Callable[[Observation], float]) -> Sequence[Observation]:
    """The streams that represent the backend now, for one kind of trouble: stalls or gaps.

    Those are the streams since the trouble began or, once it has ended, the smooth ones. A stream with more trouble
    than all the others together is an outlier, and is left out.
    """
    episode: list[Observation] = []
    smooth_run = 0
    for stream in streams:
        if trouble_s(stream):
            smooth_run = 0
        elif stream.tokens >= _RECOVERY_MIN_TOKENS:
            smooth_run += 1
        if smooth_run >= _RECOVERY_STREAMS:
            episode.clear()
        elif episode or trouble_s(stream):
            episode.append(stream)
    troubles_s = list(map(trouble_s, episode))
    if episode and 2 * max(troubles_s) > sum(troubles_s):
        del episode[troubles_s.index(max(troubles_s))]
    if any(map(trouble_s, episode)):
        return episode
    smooth = [stream for stream in streams if not trouble_s(stream)]
    # A few words, as of an answer that broke off, do not show that the backend is smooth.
    return smooth if sum(stream.tokens for stream in smooth) >= _RECOVERY_MIN_TOKENS else streams


def _pool(streams: Sequence[Observation]) -> Latency:
    """The streams' average state. A field that they cannot show is None."""
    if not streams:
        return _UNKNOWN
    sums, first_token_s = _sum(streams), median(stream.first_token_s for stream in streams)
    return _state(sums, first_token_s, sums.tokens / len(streams), sums.stalled_early / len(streams))


def _sum(streams: Sequence[Observation]) -> Observation:
    return Observation(*map(sum, zip(*map(structs.astuple, streams), strict=True)))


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
        choppy_share=ranges.SHARE.clamp(sums.choppy_s / sums.flow_s) if sums.choppy_gaps else None,
        choppy_gap_s=ranges.GAP_S.clamp(sums.choppy_s / sums.choppy_gaps) if sums.choppy_gaps else None,
    )


def _with_batches(state: Latency) -> Latency:
    """Where only the typical gap is known, every gap is taken to be that long."""
    if state.gap_s is None or state.choppy_share is not None:
        return state
    if state.gap_s <= CHOPPY_AFTER_S:
        return structs.replace(state, choppy_share=0.0)
    return structs.replace(state, choppy_share=1.0, choppy_gap_s=state.choppy_gap_s or state.gap_s)


def _merged(*states: Latency) -> Latency:
    """Each field from the first state that knows it."""
    fields = structs.asdict(states[-1])
    for state in states[-2::-1]:
        if state is not _UNKNOWN:
            fields |= {name: value for name, value in structs.asdict(state).items() if value is not None}
    return Latency(**fields)
