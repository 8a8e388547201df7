"""Draws a few seeded streams that a backend in a forecast state might send."""

import math

import numpy as np

from legato.pacing.latency import CHOPPY_AFTER_S, flow_share
from legato.pacing.release import EARLY_TOKENS
from legato.values import Latency, ranges
from legato_controller.forecast import expected_stalls
from legato_model.columns import Floats
from legato_model.features import SEGMENT_WIDTH, Segment
from legato_model.jit import compiler
from legato_model.trees import Indexes

kernel = compiler(__name__, "legato.pacing.release", "legato_model.features")

SCENARIOS = 8
# About a minute of reading. The rest of a longer answer is extrapolated.
HORIZON_TOKENS = 340.0
MAX_SEGMENTS = 48
# A gap is worth hiding if more than about two words would have come during it. An assumption.
_GAP_TOKENS = 3.0
# With more than this share of the time in gaps, text is taken to come in batches.
_BATCHED_SHARE = 0.75
# With at least this many stalls per answer, the backend counts as stalling and the first text may be held.
EXPECTED_STALLS = 0.5
# Gaps and the text between them vary by up to this share. An assumption.
_GAP_SPREAD = 0.4
LONGEST_GAP = 1 + _GAP_SPREAD
# Clauses of about nine words, varying by half. An assumption.
_CLAUSE_TOKENS = 13.0
# Load drifts, so the next stream's stalls may differ in length from the state's by about this share. An assumption.
_SEVERITY_SPREAD = 0.35
# The same load slows the text between stalls. Recorded streams' speeds differ from their forecasts by 0.20 to 0.28.
_SPEED_SPREAD = 0.25
_STALL_AFTER_S = ranges.STALL_AFTER_S


def _exponential_draws(random: np.random.Generator) -> Floats:
    """Stratified unit exponentials: each column has one from every quantile band, so few scenarios cover the range."""
    edges = np.linspace(1, 0, SCENARIOS + 1)
    integral = edges * (1 - np.log(np.maximum(edges, 1e-300)))
    band_means = -np.diff(integral) * SCENARIOS
    return np.ascontiguousarray(random.permuted(np.tile(band_means, (MAX_SEGMENTS, 1)), axis=1).T)


_random = np.random.default_rng(0)
_RUNS, _STALLS = _exponential_draws(_random), _exponential_draws(_random)
# Early stalls go to the first scenarios, so those are sorted to be the ones that stall soonest anyway.
_RUNS[:, 0].sort()
# A server that has just worked off its queue of prompts is unlikely to stall again at once. An assumption.
_RUNS[:, 1:] = (1 + _RUNS[:, 1:]) / 2
# Each scenario's load, in standard deviations, and what it multiplies the stalls and the time per token by.
_LOAD = _random.permutation(np.linspace(-1.5, 1.5, SCENARIOS))
_SEVERITY, _SLOWDOWN = (np.exp(s * _LOAD) / np.exp(s * _LOAD).mean() for s in (_SEVERITY_SPREAD, _SPEED_SPREAD))
_GAPS, _BATCHES = 1 + _GAP_SPREAD * np.random.default_rng(1).triangular(-1, 0, 1, (2, SCENARIOS, MAX_SEGMENTS))
BREAKS = np.cumsum(_random.gamma(4, _CLAUSE_TOKENS / 4, (SCENARIOS, 2 * int(HORIZON_TOKENS / _CLAUSE_TOKENS))), axis=1)


def comes_in_batches(state: Latency) -> bool:
    """Whether batches are the backend's main trouble."""
    flowing = flow_share(state.stalls_per_minute or 0.0, state.stall_s or 0.0)
    return (state.choppy_share or 0.0) > _BATCHED_SHARE and flowing > _BATCHED_SHARE and has_gaps(state)


def has_gaps(state: Latency) -> bool:
    """Whether the plan must bridge gaps shorter than a stall. A reserve for stalls bridges occasional ones anyway."""
    share, gap_s = state.choppy_share or 0.0, state.choppy_gap_s or 0.0
    if not share or gap_s <= CHOPPY_AFTER_S or gap_s * (state.tokens_per_s or 0.0) <= _GAP_TOKENS:
        return False
    return share > _BATCHED_SHARE or expected_stalls(state) < EXPECTED_STALLS


def scenarios(state: Latency) -> tuple[Floats, Indexes]:
    """A table of segments for each scenario, and how many of its rows are used. `state` has every field set."""
    per_minute, stall_s = state.stalls_per_minute or 0.0, state.stall_s or 0.0
    run_s = 60 * flow_share(per_minute, stall_s) / per_minute if per_minute else math.inf
    tokens_per_s, gap_share = state.tokens_per_s or 0.0, state.choppy_share or 0.0
    if not has_gaps(state):
        # Gaps cluster around stalls, so in place of drawing them, half of their time is moved into the stalls.
        moved = min(gap_share / 2, stall_s / 2 / run_s) if per_minute else 0.0
        stall_s, run_s = stall_s + (moved and moved * run_s), run_s * (1 - moved)
        tokens_per_s, gap_share = tokens_per_s / (1 - moved), 0.0
    if (early := state.early_stall_share or 0.0) > (stalls := expected_stalls(state)) / 2 > 0:
        # The rate of stalls is then mostly that of the early ones, which are drawn apart.
        run_s /= max(1 - early / stalls, 0.01)
    return _draw(
        float(state.first_token_s or 0.0),
        float(tokens_per_s),
        min(float(state.tokens or 0.0), HORIZON_TOKENS),
        run_s,
        float(stall_s),
        float(gap_share),
        float(state.choppy_gap_s or 0.0),
        round((state.early_stall_share or 0.0) * SCENARIOS),
    )


@kernel
def _draw(
    first_token_s: float,
    mean_tokens_per_s: float,
    tokens: float,
    run_s: float,
    stall_s: float,
    gap_share: float,
    gap_s: float,
    early: int,
) -> tuple[Floats, Indexes]:
    """Stalls come at random, and last the minimum plus a random time. The first `early` scenarios start with one.

    Between stalls, gaps of about `gap_s` take `gap_share` of the time.
    """
    count = SCENARIOS if math.isfinite(run_s) or early or 0 < gap_share <= _BATCHED_SHARE else 1
    sources, lengths = np.zeros((count, MAX_SEGMENTS, SEGMENT_WIDTH)), np.zeros(count, np.int64)
    shortest_s = min(stall_s, _STALL_AFTER_S)
    batched = gap_share > _BATCHED_SHARE
    for scenario in range(count):
        tokens_per_s = mean_tokens_per_s / (_SLOWDOWN[scenario] if count > 1 else 1.0)
        between_gaps = tokens_per_s * gap_s / (1.0 if batched else gap_share) if gap_share else math.inf
        now_s, left, run = first_token_s, tokens, 0
        until_stall = run_s * _RUNS[scenario, 0] * tokens_per_s
        if scenario < early:
            until_stall = min(until_stall, EARLY_TOKENS * (scenario + 0.5) / early)
        for i in range(MAX_SEGMENTS):
            until_gap = between_gaps * (_BATCHES[scenario, i] if batched else _RUNS[-1 - scenario, i])
            # Servers that batch send their first token alone.
            size = min(left, until_stall, 1.0 if i == 0 and batched else until_gap)
            segment = sources[scenario, i]
            segment[Segment.START_S], segment[Segment.TOKENS] = now_s, size
            now_s += 0.0 if batched else size / tokens_per_s * (1 - gap_share)
            segment[Segment.END_S], lengths[scenario] = now_s, i + 1
            left, until_stall = left - size, until_stall - size
            if left <= 0:
                break
            if until_stall > 0:
                now_s += min(gap_s * _GAPS[scenario, i], _STALL_AFTER_S)
            else:
                now_s += (shortest_s + (stall_s - shortest_s) * _STALLS[scenario, run]) * _SEVERITY[scenario]
                run = (run + 1) % MAX_SEGMENTS
                until_stall = run_s * _RUNS[scenario, run] * tokens_per_s
    return sources, lengths
