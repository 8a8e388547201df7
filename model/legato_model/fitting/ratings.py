"""Ratings as arrays, which is the input to fitting."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from legato_model.columns import TARGETS, Column, Floats

Mask = NDArray[np.bool_]
Codes = NDArray[np.intp]

CHANNELS = (*TARGETS, "like")
OVERALL, CONTENT, RESPONSIVENESS, LIKE = range(len(CHANNELS))
# The code of the backend of answers that name none.
UNNAMED = 0


@dataclass(frozen=True)
class Ratings:
    """Rated answers, in columns."""

    # Feature rows. Where the delivery is unknown its columns are zero, which no real delivery's pace is.
    rows: Floats
    # For each of CHANNELS: 1 to 5, or 1 for a like and 0 for a dislike. NaN where none was given.
    given: Floats
    rater: Codes
    # Raters who may be one person share a number here, and so are never split between folds.
    person: Codes
    backend: Codes
    task: Codes

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Mask) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @property
    def delivered(self) -> Mask:
        return self.rows[:, Column.PACE_S_PER_TOKEN] > 0

    @property
    def usable(self) -> Mask:
        """Which of `given` can be learnt from. A responsiveness rating needs a known delivery."""
        usable: Mask = ~np.isnan(self.given)
        usable[:, RESPONSIVENESS] &= self.delivered
        return usable


def assign_folds(person: Codes, folds: int, seed: int) -> Codes:
    """Each row's fold. A person lies in one, and the folds are about equal in rows."""
    _, codes, sizes = np.unique(person, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    fold_of = np.empty(len(sizes), np.intp)
    fold_of[largest_first] = np.arange(len(sizes)) % folds
    return fold_of[codes]


def distinct_rows(rows: Floats) -> tuple[Floats, Codes]:
    """The distinct rows, and each row's place among them. A designed study has few, which makes it quick to fit."""
    # As bytes, so that one NaN equals another.
    keys = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], place
