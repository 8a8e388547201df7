"""The plans that the search may choose from, given the user's own choices and the caller's limits."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from legato.pacing.plans import light_plan
from legato.values import Latency, Limits, Patience, Profile
from legato_controller.knobs import Knob, knobs_of
from legato_controller.scenarios import batch_gap_s, expected_stalls
from legato_model.columns import Column, Floats
from legato_model.curves import delay_weight, reader_weights
from legato_model.features import READING_TOKENS_PER_S
from legato_model.model import Model
from legato_model.trees import Indexes

# Stalls are expected from this many an answer. Only then may the first text be held.
EXPECTED_STALLS = 0.5
# Safely above a dribble; the slowest ordinary reader (175 words a minute; Brysbaert 2019); the average one.
_FLOORS = (3.1, 4.15, READING_TOKENS_PER_S)
# None is shorter, so that the speed changes gently as a reserve runs down and refills.
_SPREADS_S = (0.4, 0.6, 0.9, 1.5)
_RESERVES = (0, 1.5, 3, 4.5, 6, 7.5, 9, 11, 13, 16, 20, 27)
_GUARDS = (2.5, 4, 6, 9, 13)
_INDICATOR_AFTER_S = (0.75, 1.0, 1.5)
_DENSE = 0.7
_DELIBERATE_PAUSE_S = {Patience.LOW: 3.0, Patience.HIGH: 5.0}


class Space(NamedTuple):
    """A grid of plans: `base`, with knob `knobs[a]` set to one of the first `sizes[a]` of `values[a]`."""

    base: Floats
    knobs: Indexes
    values: Floats
    sizes: Indexes
    starts: Indexes
    # Whether the light plan and passthrough compete with the grid.
    open_to_plain_plans: bool


def space_for(model: Model, context: Floats, state: Latency, profile: Profile, limits: Limits, urgency: float) -> Space:
    """The grid is stretched by how much the model says that this reader minds late and uneven text.

    So where the forecast cannot tell plans apart, the reader's leaning still decides.
    """
    parameters = model.tables.parameters
    haste, unrest = delay_weight(context, parameters) * math.sqrt(urgency), reader_weights(context, parameters)[3]
    stalls = expected_stalls(state)
    return _space(
        limits,
        profile.fixed_tokens_per_s,
        _earliest_text_s(context, profile, limits),
        haste=_in_steps(haste),
        unrest=_in_steps(unrest),
        any_stalls=stalls > 0,
        stalls_expected=stalls >= EXPECTED_STALLS,
        batch_s=math.ceil(round(batch_gap_s(state) * 20, 6)) / 20,
    )


def _in_steps(leaning: float) -> float:
    """Coarse and bounded, so that readers share a few grids."""
    return round(min(max(leaning, 0.5), 2.0), 1)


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
    haste: float,
    unrest: float,
    any_stalls: bool,
    stalls_expected: bool,
    batch_s: float,
) -> Space:
    base = knobs_of(light_plan(limits))
    if batch_s:
        base[Knob.FLOOR], base[Knob.SPREAD_S] = READING_TOKENS_PER_S, batch_s
    base[Knob.EARLIEST_TEXT_S] = earliest_s
    base[Knob.FIRST_AFTER_S] = round(base[Knob.FIRST_AFTER_S] / haste, 2)
    # Each knob's values, and which of them make the usual, the lean and the deep plan that the search starts from.
    axes: dict[Knob, tuple[tuple[float, ...], tuple[int, int, int]]] = {}
    if fixed is not None:
        base[Knob.FLOOR] = base[Knob.CEILING] = fixed
    elif any_stalls or batch_s:
        # Words from a source that neither stalls nor batches are left alone, however slowly they come.
        if any_stalls:
            axes[Knob.RESERVE] = tuple(round(size * math.sqrt(unrest / haste), 1) for size in _RESERVES), (6, 3, 9)
            axes[Knob.GUARD] = _GUARDS, (2, 0, 1)
        axes[Knob.FLOOR] = _FLOORS, (1, 0, 0)
        axes[Knob.SPREAD_S] = (
            tuple(round(span_s * math.sqrt(unrest), 2) for span_s in _SPREADS_S),
            (1, 0, 2) if batch_s else (0, 0, 0),
        )
        if stalls_expected:
            longest_s = min(limits.max_first_hold_s, limits.max_lag_s)
            axes[Knob.FIRST_HOLD_S] = (0, longest_s / 2, longest_s), (2, 2, 2)
    if any_stalls:
        axes[Knob.AFTER_S] = _INDICATOR_AFTER_S, (1, 1, 1)

    values = np.zeros((len(axes), len(_RESERVES)))
    for axis, (choices, _) in enumerate(axes.values()):
        values[axis, : len(choices)] = choices
    starts = dict.fromkeys(tuple(start[which] for _, start in axes.values()) for which in range(3))
    return Space(
        base=base,
        knobs=np.array(list(axes), np.int64),
        values=values,
        sizes=np.array([len(choices) for choices, _ in axes.values()], np.int64),
        starts=np.array(list(starts), np.int64),
        open_to_plain_plans=fixed is None and not earliest_s,
    )
