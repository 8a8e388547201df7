"""Forecasts a source: a few seeded streams that a backend in this latency state might send."""

import math

import numpy as np

from legato.pacing.latency import CHOPPY_AFTER_S, flow_share
from legato.pacing.release import EARLY_TOKENS
from legato.values import Latency, ranges
from legato_model.columns import Floats
from legato_model.features import SEGMENT_WIDTH, Segment
from legato_model.jit import compiler
from legato_model.trees import Indexes

kernel = compiler(__name__, "legato.pacing.release", "legato_model.features")

SCENARIOS = 8
# About a minute of reading. Longer answers are taken to go on as they began.
HORIZON_TOKENS = 340.0
MAX_SEGMENTS = 48
# A chunk of more than about two words is a batch. An assumption.
BATCH_TOKENS = 3.0
# Clauses of about nine words, varying by half. An assumption.
_CLAUSE_TOKENS = 13.0
# Load drifts, so the next stream's stalls may differ in length from the state's by about this share. An assumption.
_SEVERITY_SPREAD = 0.35
_STALL_AFTER_S = ranges.STALL_AFTER_S


def _exponential_draws(random: np.random.Generator) -> Floats:
    """Unit exponentials. Each column holds one from every band of the distribution, so few scenarios cover it."""
    edges = np.linspace(1, 0, SCENARIOS + 1)
    integral = edges * (1 - np.log(np.maximum(edges, 1e-300)))
    band_means = -np.diff(integral) * SCENARIOS
    return np.ascontiguousarray(random.permuted(np.tile(band_means, (MAX_SEGMENTS, 1)), axis=1).T)


_random = np.random.default_rng(0)
_RUNS, _STALLS = _exponential_draws(_random), _exponential_draws(_random)
# The scenarios that stall soonest anyway are the ones that a backend's early stalls are given to.
_RUNS[:, 0].sort()
_SEVERITY = np.exp(_SEVERITY_SPREAD * _random.permutation(np.linspace(-1.5, 1.5, SCENARIOS)))
_SEVERITY /= _SEVERITY.mean()
BREAKS = np.cumsum(_random.gamma(4, _CLAUSE_TOKENS / 4, (SCENARIOS, 2 * int(HORIZON_TOKENS / _CLAUSE_TOKENS))), axis=1)


def expected_stalls(state: Latency) -> float:
    """In one answer."""
    per_minute = state.stalls_per_minute or 0.0
    flow_s = (state.tokens or 0.0) / (state.tokens_per_s or math.inf)
    stalls = flow_s / flow_share(per_minute, state.stall_s or 0.0) * per_minute / 60
    return max(stalls, state.early_stall_share or 0.0) if state.stall_s else 0.0


def batch_gap_s(state: Latency) -> float:
    """The time between batches, or 0 if text does not come in batches."""
    gap_s = state.gap_s or 0.0
    return float(gap_s) if gap_s > CHOPPY_AFTER_S and gap_s * (state.tokens_per_s or 0.0) > BATCH_TOKENS else 0.0


def scenarios(state: Latency) -> tuple[Floats, Indexes]:
    """A table of segments for each scenario, and how many of its rows are used. `state` has every field set."""
    per_minute, stall_s = state.stalls_per_minute or 0.0, state.stall_s or 0.0
    return _draw(
        float(state.first_token_s or 0.0),
        float(state.tokens_per_s or 0.0),
        min(float(state.tokens or 0.0), HORIZON_TOKENS),
        60 * flow_share(per_minute, stall_s) / per_minute if per_minute else math.inf,
        float(stall_s),
        batch_gap_s(state),
        round((state.early_stall_share or 0.0) * SCENARIOS),
    )


@kernel
def _draw(
    first_token_s: float, tokens_per_s: float, tokens: float, run_s: float, stall_s: float, batch_s: float, early: int
) -> tuple[Floats, Indexes]:
    """Stalls come at random and outlast the shortest possible by a random time. `early` scenarios start with one."""
    count = SCENARIOS if math.isfinite(run_s) or early else 1
    sources, lengths = np.zeros((count, MAX_SEGMENTS, SEGMENT_WIDTH)), np.zeros(count, np.int64)
    shortest_s = min(stall_s, _STALL_AFTER_S)
    for scenario in range(count):
        now_s, left, run = first_token_s, tokens, 0
        left_in_run = run_s * _RUNS[scenario, 0] * tokens_per_s
        if scenario < early:
            left_in_run = min(left_in_run, EARLY_TOKENS * (scenario + 0.5) / early)
        while left > 0 and lengths[scenario] < MAX_SEGMENTS:
            size = min(left, left_in_run, batch_s * tokens_per_s if batch_s else left)
            segment = sources[scenario, lengths[scenario]]
            segment[Segment.START_S], segment[Segment.TOKENS] = now_s, size
            segment[Segment.END_S] = now_s if batch_s else now_s + size / tokens_per_s
            lengths[scenario] += 1
            left, left_in_run = left - size, left_in_run - size
            if batch_s == 0 or left_in_run > 0:
                now_s += size / tokens_per_s
            if left_in_run <= 0 and run + 1 < MAX_SEGMENTS:
                now_s += (shortest_s + (stall_s - shortest_s) * _STALLS[scenario, run]) * _SEVERITY[scenario]
                run += 1
                left_in_run = run_s * _RUNS[scenario, run] * tokens_per_s
    return sources, lengths
