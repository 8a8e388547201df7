"""The plans that the search may choose from, given the user's own choices and the caller's limits."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from legato.pacing.latency import CHOPPY_AFTER_S, flow_share
from legato.pacing.plans import light_plan
from legato.values import Latency, Limits, Patience, Profile, ranges
from legato_controller.forecast import expected_stalls
from legato_controller.knobs import Knob, knobs_of
from legato_controller.scenarios import EXPECTED_STALLS, LONGEST_GAP, comes_in_batches, has_gaps
from legato_model.columns import Column, Floats
from legato_model.curves import delay_weight, reader_weights
from legato_model.features import READING_TOKENS_PER_S
from legato_model.model import Model
from legato_model.trees import Indexes

# The floor stays this far under the source's mean speed, so that the queue refills between stalls. An assumption.
_REFILL_TOKENS_PER_S = 4.5
# A source this fast fills a large reserve with little lag.
_FAST_TOKENS_PER_S = 30.0
# Between batches the floor only stretches the last letters until the next comes, so it can be low.
_BATCH_FLOOR = 2.0
# Against stalls every ease is long, so that the speed changes gently as the queue runs down and refills.
_STALL_EASES_S = (0.4, 0.6, 0.8, 1.0, 1.3, 1.7)
_GAP_EASES_S = (0.12, 0.2, 0.3)
_RESERVES = (0, 1.5, 3, 5, 7.5, 10, 14, 20)
_GUARDS = (1.5, 3, 5)
_INDICATOR_AFTER_S = (1.0, 1.5)
# A steady source is followed at up to this multiple of its speed, so that its jitter adds no lag.
_HEADROOM = 1.5
# At 25 chunks a second, text looks continuous whatever their size.
_STEADY_GAP_S = 0.04
_DENSE = 0.7
_DELIBERATE_PAUSE_S = {Patience.LOW: 3.0, Patience.HIGH: 5.0}


class Space(NamedTuple):
    """A grid of plans: `base`, with knob `knobs[a]` set to one of the first `sizes[a]` of `values[a]`."""

    base: Floats
    knobs: Indexes
    values: Floats
    sizes: Indexes
    starts: Indexes
    # Simple plans compared with the grid's best, passthrough last. If there are none, the base is not compared either.
    plain_plans: Floats
    # How much of the lag counts: less with a slow source, for which the reader waits anyway, or a steady reader.
    lag_share: float


class _Axis(NamedTuple):
    values: tuple[float, ...]
    # The index of the value in each of the search's two starting plans. The first plan wins a near tie.
    starts: tuple[int, int] = (0, 0)


def space_for(model: Model, context: Floats, state: Latency, profile: Profile, limits: Limits, urgency: float) -> Space:
    """The grid is stretched by how much the model says that this reader minds late and uneven text.

    So the reader's preference still decides where the scenarios cannot tell plans apart.
    """
    parameters = model.tables.parameters
    *_, long_stalls, unevenness = reader_weights(context, parameters)
    delay = delay_weight(context, parameters) * math.sqrt(urgency)
    # A reserve hides short stalls whole, and only a part of long ones.
    unevenness *= long_stalls**0.4
    stalls, reading_tokens_per_s = expected_stalls(state), READING_TOKENS_PER_S * float(context[Column.READING_SPEED])
    floor = _floor(state, reading_tokens_per_s)
    return _space(
        limits,
        profile.fixed_tokens_per_s,
        _earliest_text_s(context, profile, limits),
        delay_weight=_quantised(delay),
        unevenness_weight=_quantised(unevenness),
        any_stalls=stalls > 0,
        stalls_expected=stalls >= EXPECTED_STALLS,
        gap_s=round(20 * (state.choppy_gap_s or 0.0)) / 20 if has_gaps(state) else 0.0,
        batches=comes_in_batches(state),
        fast=(state.tokens_per_s or 0.0) > _FAST_TOKENS_PER_S,
        floor=floor,
        floor_share=round(floor / reading_tokens_per_s, 1),
        steady_tokens_per_s=_steady_tokens_per_s(state),
    )


def _floor(state: Latency, reading_tokens_per_s: float) -> float:
    """Reading speed, or as little as half of it for a source that hardly keeps ahead of the reader."""
    mean = (state.tokens_per_s or 0.0) * flow_share(state.stalls_per_minute or 0.0, state.stall_s or 0.0)
    return round(min(max(mean - _REFILL_TOKENS_PER_S, reading_tokens_per_s / 2), reading_tokens_per_s), 1)


def _steady_tokens_per_s(state: Latency) -> float:
    """A floor that keeps up with a steady source. 0 for bursts, or for clumps that end within a second."""
    tokens_per_s, gap_s = state.tokens_per_s or 0.0, state.gap_s or 0.0
    word_by_word, lasting = gap_s * tokens_per_s <= 2, (state.tokens or 0.0) >= tokens_per_s
    if not (word_by_word or (lasting and gap_s <= _STEADY_GAP_S)):
        return 0.0
    return ranges.TOKENS_PER_S.clamp(float(f"{_HEADROOM * tokens_per_s:.2g}"))


def _scaled(values: Sequence[float], factor: float) -> tuple[float, ...]:
    return tuple(round(value * factor, 2) for value in values)


def _quantised(weight: float) -> float:
    """Coarse and bounded, so that readers share a few cached grids."""
    return round(min(max(weight, 0.5), 2.0), 1)


def _earliest_text_s(context: Floats, profile: Profile, limits: Limits) -> float:
    if limits.deliberate_pause and context[Column.KNOWLEDGE] and context[Column.DENSITY] >= _DENSE:
        return min(_DELIBERATE_PAUSE_S.get(profile.patience or Patience.MEDIUM, 4.0), limits.max_lag_s)
    return 0.0


@lru_cache(maxsize=2048)
def _space(
    limits: Limits,
    fixed: float | None,
    earliest_s: float,
    *,
    delay_weight: float,
    unevenness_weight: float,
    any_stalls: bool,
    stalls_expected: bool,
    gap_s: float,
    batches: bool,
    fast: bool,
    floor: float,
    floor_share: float,
    steady_tokens_per_s: float,
) -> Space:
    base = knobs_of(light_plan(limits))
    base[Knob.FLOOR] = max(base[Knob.FLOOR], steady_tokens_per_s)
    base[Knob.EARLIEST_TEXT_S] = earliest_s
    base[Knob.FIRST_AFTER_S] = round(base[Knob.FIRST_AFTER_S] / delay_weight, 2)
    stretch = math.sqrt(unevenness_weight / delay_weight)
    axes: dict[Knob, _Axis] = {}
    plain_plans = [base.copy(), base.copy()]
    plain_plans[1][Knob.FLOOR] = 0.0
    if fixed is not None:
        base[Knob.FLOOR] = base[Knob.CEILING] = fixed
    elif batches:
        # Batches are never quite regular, so two words at least are kept for a late one.
        axes[Knob.RESERVE] = _Axis(_scaled(_RESERVES[2:], stretch))
        base[Knob.FLOOR], base[Knob.RESERVE] = _BATCH_FLOOR, axes[Knob.RESERVE].values[0]
        base[Knob.SPREAD_S], base[Knob.EASE_S] = gap_s, round(gap_s / 4, 3)
    elif stalls_expected:
        # A reserve goes out at the floor, so a floor under reading speed gets smaller reserves and longer eases.
        axes[Knob.FLOOR] = _Axis((floor,))
        axes[Knob.EASE_S] = _Axis(_scaled(_STALL_EASES_S, stretch / floor_share), (0, 3) if fast else (3, 1))
        axes[Knob.RESERVE] = _Axis(_scaled(_RESERVES, stretch * floor_share**2), (6, 3) if fast else (3, 6))
        axes[Knob.GUARD] = _Axis(_GUARDS)
        axes[Knob.FIRST_HOLD_S] = _Axis((0, min(limits.max_first_hold_s, limits.max_lag_s)), (1, 1))
    elif gap_s or any_stalls:
        # Words from a source with neither gaps nor stalls are left alone, however slowly they come.
        least = floor * max(LONGEST_GAP * gap_s - CHOPPY_AFTER_S, 0.0)
        axes[Knob.FLOOR], axes[Knob.SPREAD_S] = _Axis((floor,)), _Axis((0,))
        axes[Knob.EASE_S] = _Axis(_scaled(_GAP_EASES_S, stretch))
        axes[Knob.RESERVE] = _Axis(_scaled([least + size for size in _RESERVES], stretch), (0, 5))
        if gap_s:
            base[list(axes)] = [axis.values[0] for axis in axes.values()]
    if any_stalls and limits.indicator:
        axes[Knob.AFTER_S] = _Axis(_INDICATOR_AFTER_S)

    values = np.zeros((len(axes), len(_RESERVES)))
    for axis, (choices, _) in enumerate(axes.values()):
        values[axis, : len(choices)] = choices
    starts = dict.fromkeys(tuple(start[which] for _, start in axes.values()) for which in range(2))
    return Space(
        base=base,
        knobs=np.array(list(axes), np.int64),
        values=values,
        sizes=np.array([len(choices) for choices, _ in axes.values()], np.int64),
        starts=np.array(list(starts), np.int64),
        # Where the base bridges no gaps, it is the light plan itself.
        plain_plans=np.array(plain_plans)[2 if fixed is not None or earliest_s else 0 if gap_s else 1 :],
        lag_share=floor_share / stretch,
    )
