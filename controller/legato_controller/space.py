"""The plans that the search may choose from. Users' choices and callers' limits shape it; the model does the rest."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from legato.pacing.plans import light_plan
from legato.values import Content, Latency, Limits, Patience, Profile, Task
from legato_controller.knobs import Knob, knobs_of
from legato_controller.scenarios import expected_stalls, is_batched
from legato_model.columns import Floats
from legato_model.features import DRIBBLE_TOKENS_PER_S, READING_TOKENS_PER_S
from legato_model.rows import TYPICAL_DENSITY
from legato_model.trees import Indexes

# Stalls are expected from this many an answer. Only then may the first text be held.
EXPECTED_STALLS = 0.5
# The slowest text that is safely no dribble.
_CRAWL_TOKENS_PER_S = round(1.1 * DRIBBLE_TOKENS_PER_S, 1)
_RESERVES = (0, 1.5, 3, 4.5, 6, 7.5, 9, 11, 13, 16, 20, 27)
_GUARDS = (0, 1.5, 3, 5, 8, 12)
_INDICATOR_AFTER_S = (0.75, 1.0, 1.5)
_DENSE = 0.7
_DELIBERATE_PAUSE_S = {Patience.LOW: 3.0, Patience.HIGH: 5.0}


class Space(NamedTuple):
    """A grid of plans: `base`, with knob `knobs[a]` set to one of the first `sizes[a]` of `values[a]`."""

    base: Floats
    knobs: Indexes
    values: Floats
    sizes: Indexes
    start: Indexes
    # Whether the light plan and passthrough compete with the grid.
    open_to_plain_plans: bool


def space_for(state: Latency, content: Content, profile: Profile, limits: Limits) -> Space:
    stalls = expected_stalls(state)
    return _space(
        limits,
        profile.fixed_tokens_per_s,
        _earliest_text_s(content, profile, limits),
        any_stalls=stalls > 0,
        stalls_expected=stalls >= EXPECTED_STALLS,
        batched=is_batched(state),
    )


def _earliest_text_s(content: Content, profile: Profile, limits: Limits) -> float:
    density = TYPICAL_DENSITY if content.density is None else content.density
    if limits.deliberate_pause and content.task == Task.KNOWLEDGE and density >= _DENSE:
        return min(_DELIBERATE_PAUSE_S.get(profile.patience or Patience.MEDIUM, 4.0), limits.max_lag_s)
    return 0.0


@lru_cache(maxsize=256)
def _space(
    limits: Limits, fixed: float | None, earliest_s: float, *, any_stalls: bool, stalls_expected: bool, batched: bool
) -> Space:
    base = knobs_of(light_plan(limits))
    base[Knob.EARLIEST_TEXT_S] = earliest_s
    # Each knob's values, and the index at which the search starts.
    axes: dict[Knob, tuple[tuple[float, ...], int]] = {}
    if fixed is not None:
        base[Knob.FLOOR] = base[Knob.CEILING] = fixed
    elif any_stalls or batched:
        # Words from a source that neither stalls nor batches are left alone, however slowly they come.
        axes[Knob.RESERVE] = (_RESERVES, 7) if any_stalls else ((0,), 0)
        axes[Knob.GUARD] = (_GUARDS, 3) if any_stalls else ((0,), 0)
        axes[Knob.SPREAD_S] = (0.15, 0.3, 0.6, 0.9, 1.5), 2 if batched else 0
        axes[Knob.FLOOR] = (_CRAWL_TOKENS_PER_S, READING_TOKENS_PER_S), 0
        if stalls_expected:
            longest_s = math.floor(min(limits.max_first_hold_s, limits.max_lag_s) * 1000) / 1000
            axes[Knob.FIRST_HOLD_S] = (0, longest_s / 4, longest_s / 2, longest_s), 3
    if any_stalls:
        axes[Knob.AFTER_S] = _INDICATOR_AFTER_S, 1

    values = np.zeros((len(axes), len(_RESERVES)))
    for axis, (choices, _) in enumerate(axes.values()):
        values[axis, : len(choices)] = choices
    return Space(
        base=base,
        knobs=np.array(list(axes), np.int64),
        values=values,
        sizes=np.array([len(choices) for choices, _ in axes.values()], np.int64),
        start=np.array([start for _, start in axes.values()], np.int64),
        open_to_plain_plans=fixed is None and not earliest_s,
    )
