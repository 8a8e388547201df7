"""The curves' parameters: each one's prior, how sure that is, and where it comes from.

A source ends with its strength: P read in the primary source, S second-hand, C computed from data, A an assumption.
Within its bounds no value of any parameter can break the model's promises.
"""

from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np


class Prior(NamedTuple):
    value: float
    sd: float
    low: float
    high: float
    source: str


class Parameter(IntEnum):
    """As a number, each is its place in a parameter vector."""

    prior: Prior

    def __new__(cls, *prior: Any) -> Self:
        member = int.__new__(cls, len(cls.__members__))
        member._value_, member.prior = int(member), Prior(*prior)
        return member

    WRONG_QUALITY = Prior(0.05, 0.02, 0, 0.6, "Wrong answers average 1.2 in twelve QoNext ratings (C)")
    BEST_QUALITY = Prior(0.95, 0.1, 0.3, 1, "Right, dense answers average 5 in QoNext (C); kept off the ceiling (A)")
    ACCURACY_BEND = Prior(1.5, 0.7, 0.3, 8, "Most of the gain comes before the last errors go: ExpertQA (C)")
    FILLER_LOSS = Prior(0.33, 0.15, 0, 3, "All filler costs 1.1 points: ExpertQA (C)")
    BREVITY_LOSS = Prior(0.15, 0.08, 0, 1, "Twice the length adds 0.15 points: ExpertQA (C)")
    DELIVERY_FLOOR = Prior(0.45, 0.2, 0, 1, "Content outweighs delivery: QoNext (S); the size (A)")
    HALF_TOKENS_PER_S = Prior(11, 5, 1, 80, "Between QoNext's 2.75 at 20 tokens/s (C) and Zhou's comfort at 13 (S)")
    SPEED_STEEPNESS = Prior(1.5, 0.6, 0.2, 6, "QoNext's responsiveness is 1, 2.75, 4.6 at 10, 20, 100 tokens/s (C)")
    WAIT_WEIGHT = Prior(0.04, 0.04, 0, 2, "Mild: a 9 s wait is noticed by 66% and costs no usefulness: Tan (P, S)")
    STALL_COUNT_WEIGHT = Prior(1 / 9.35, 0.08, 0, 2, "exp(-N / 9.35), for video: ITU-T P.1203.3 (P)")
    STALL_TIME_WEIGHT = Prior(1 / 0.92, 1.0, 0, 30, "exp(-L / 0.92 T), for video: ITU-T P.1203.3 (P)")
    LATE_STALL_RATIO = Prior(1.5, 0.6, 0.1, 8, "Late stalls weigh up to twice early ones: ITU-T P.1203.3 (P)")
    BOUNDARY_RELIEF = Prior(0.6, 0.25, 0, 1, "Pauses inside a clause hurt most, in speech: Kahng (P); the size (A)")
    NO_INDICATOR_EXTRA = Prior(0.25, 0.25, 0, 4, "An indicator softens a wait: Kim (P); the size (A)")
    CHOPPY_WEIGHT = Prior(0.12, 0.1, 0, 2, "Large jumps read worse than an even flow: users' reports (A)")
    EXTRAVERT_PAUSES = Prior(0.2, 0.2, -2, 2, "Extraverts mind long pauses more: QoNext (S); the size (A)")
    STEADY_TYPES = Prior(0.3, 0.25, -2, 2, "Introverted and judging types prefer a steady pace (A)")
    DENSE_TYPES = Prior(0.15, 0.2, -2, 2, "Introverted and judging types prefer dense content (A)")
    IMPATIENCE = Prior(0.25, 0.2, -2, 2, "Impatient readers mind every delay more (A)")
    CREATIVE_HURRY = Prior(0.4, 0.25, -2, 2, "Creative tasks lean to speed (A)")
    KNOWLEDGE_GRACE = Prior(0.3, 0.25, -2, 2, "A wait is milder before a hard question: Tan (S); the size (A)")
    SLOW_TEXT_WEIGHT = Prior(0.3, 0.2, 0, 1, "Speed later on does not make up for text under reading speed (A)")
    LONG_WAIT_WEIGHT = Prior(1.0, 0.5, 0, 20, "A minute beyond the 20 s that Tan covers halves an answer's worth (A)")


PRIORS = {parameter.name.lower(): parameter.prior for parameter in Parameter}
PRIOR_VALUES = np.array([prior.value for prior in PRIORS.values()], float)
