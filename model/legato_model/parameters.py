"""The curves' parameters: each one's prior, how sure that is, and where it comes from.

A source ends with its strength: P read in the primary source, S second-hand, C computed from data, A an assumption.
Within its bounds no value of any parameter can break the model's promises.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Prior(NamedTuple):
    value: float
    sd: float
    low: float
    high: float
    source: str


PRIORS = {
    "wrong_quality": Prior(0.05, 0.02, 0, 0.6, "Wrong answers average 1.2 in twelve QoNext ratings (C)"),
    "best_quality": Prior(0.95, 0.1, 0.3, 1, "Right, dense answers average 5 in QoNext (C); kept off the ceiling (A)"),
    "accuracy_bend": Prior(1.5, 0.7, 0.3, 8, "Most of the gain comes before the last errors go: ExpertQA (C)"),
    "filler_loss": Prior(0.33, 0.15, 0, 3, "All filler costs 1.1 points: ExpertQA (C)"),
    "brevity_loss": Prior(0.15, 0.08, 0, 1, "Twice the length adds 0.15 points: ExpertQA (C)"),
    "delivery_floor": Prior(0.45, 0.2, 0, 1, "Content outweighs delivery: QoNext (S); the size (A)"),
    "half_tokens_per_s": Prior(11, 5, 1, 80, "Between QoNext's 2.75 at 20 tokens/s (C) and Zhou's comfort at 13 (S)"),
    "speed_steepness": Prior(1.5, 0.6, 0.2, 6, "QoNext's responsiveness is 1, 2.75, 4.6 at 10, 20, 100 tokens/s (C)"),
    "wait_weight": Prior(0.04, 0.04, 0, 2, "Mild: a 9 s wait is noticed by 66% and costs no usefulness: Tan (P, S)"),
    "stall_count_weight": Prior(1 / 9.35, 0.08, 0, 2, "exp(-N / 9.35), for video: ITU-T P.1203.3 (P)"),
    "stall_time_weight": Prior(1 / 0.92, 1.0, 0, 30, "exp(-L / 0.92 T), for video: ITU-T P.1203.3 (P)"),
    "late_stall_ratio": Prior(1.5, 0.6, 0.1, 8, "Late stalls weigh up to twice early ones: ITU-T P.1203.3 (P)"),
    "boundary_relief": Prior(0.6, 0.25, 0, 1, "Pauses inside a clause hurt most, in speech: Kahng (P); the size (A)"),
    "no_indicator_extra": Prior(0.25, 0.25, 0, 4, "An indicator softens a wait: Kim (P); the size (A)"),
    "choppy_weight": Prior(0.12, 0.1, 0, 2, "Large jumps read worse than an even flow: users' reports (A)"),
    "extravert_pauses": Prior(0.2, 0.2, -2, 2, "Extraverts mind long pauses more: QoNext (S); the size (A)"),
    "steady_types": Prior(0.3, 0.25, -2, 2, "Introverted and judging types prefer a steady pace (A)"),
    "dense_types": Prior(0.15, 0.2, -2, 2, "Introverted and judging types prefer dense content (A)"),
    "impatience": Prior(0.25, 0.2, -2, 2, "Impatient readers mind every delay more (A)"),
    "creative_hurry": Prior(0.4, 0.25, -2, 2, "Creative tasks lean to speed (A)"),
    "knowledge_grace": Prior(0.3, 0.25, -2, 2, "A wait is milder before a hard question: Tan (S); the size (A)"),
    "slow_text_weight": Prior(0.3, 0.2, 0, 1, "Speed later on does not make up for text under reading speed (A)"),
    "long_wait_weight": Prior(1.0, 0.5, 0, 20, "A minute beyond the 20 s that Tan covers halves an answer's worth (A)"),
}
PRIOR_VALUES = np.array([prior.value for prior in PRIORS.values()], float)


class Parameter(IntEnum):
    """Each one's place in a parameter vector, in the order of PRIORS."""

    WRONG_QUALITY = 0
    BEST_QUALITY = 1
    ACCURACY_BEND = 2
    FILLER_LOSS = 3
    BREVITY_LOSS = 4
    DELIVERY_FLOOR = 5
    HALF_TOKENS_PER_S = 6
    SPEED_STEEPNESS = 7
    WAIT_WEIGHT = 8
    STALL_COUNT_WEIGHT = 9
    STALL_TIME_WEIGHT = 10
    LATE_STALL_RATIO = 11
    BOUNDARY_RELIEF = 12
    NO_INDICATOR_EXTRA = 13
    CHOPPY_WEIGHT = 14
    EXTRAVERT_PAUSES = 15
    STEADY_TYPES = 16
    DENSE_TYPES = 17
    IMPATIENCE = 18
    CREATIVE_HURRY = 19
    KNOWLEDGE_GRACE = 20
    SLOW_TEXT_WEIGHT = 21
    LONG_WAIT_WEIGHT = 22
