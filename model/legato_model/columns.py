"""The columns of a feature row, which is all that the curves and the trees know of an answer."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Column(IntEnum):
    ACCURACY = 0
    DENSITY = 1
    # 1 for the answer's task, else 0.
    KNOWLEDGE = 2
    CREATIVE = 3
    CODE = 4
    # 1 for the letter named, -1 for its opposite, NaN if unknown.
    EXTRAVERSION = 5
    INTUITION = 6
    THINKING = 7
    JUDGING = 8
    # -1, 0, 1 or NaN.
    PATIENCE = 9
    # As multiples of the population's.
    READING_SPEED = 10
    STALL_SENSITIVITY = 11
    SPEED_SENSITIVITY = 12
    TOKENS = 13
    # From here on, the delivery. None of these falls when any silence grows.
    WAIT_S = 14
    UNINDICATED_WAIT_S = 15
    PACE_S_PER_TOKEN = 16
    STALL_COUNT = 17
    STALLED_Q1_S = 18
    STALLED_Q2_S = 19
    STALLED_Q3_S = 20
    STALLED_Q4_S = 21
    MID_CLAUSE_S = 22
    UNINDICATED_STALL_S = 23
    # This is how bursts count. A measure of jump size would improve when a stall splits a jump.
    CHOPPY_S = 24
    MID_CLAUSE_COUNT = 25
    # Since format 2. New columns go last, so that the trees of earlier formats still read theirs.
    FELT_PACE_S_PER_TOKEN = 26


NAMES = tuple(column.name.lower() for column in Column)
WIDTH = len(Column)
FIRST_DELIVERY = int(Column.WAIT_S)
# The columns that add up over an answer's stalls and gaps.
INTERRUPTIONS = slice(Column.STALL_COUNT, Column.MID_CLAUSE_COUNT + 1)
STALLED = slice(Column.STALLED_Q1_S, Column.STALLED_Q4_S + 1)
# The direction in which each column may move a score, as LightGBM's monotone_constraints.
MONOTONE = tuple(1 if c <= Column.DENSITY else -1 if c >= FIRST_DELIVERY else 0 for c in Column)

TARGETS = ("overall", "content", "responsiveness")
