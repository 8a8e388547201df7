"""Each backend's totals by the minute, hour and day, shared by all replicas. They hold nothing about any user."""

import math
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from legato.values.figures import DAY_S, HOUR_S, RETENTION_S
from legato_service.store.base import Database
from legato_service.store.documents import Transaction, digest, transact, unpack

MAX_BACKENDS = 250
OTHER_BACKENDS = "(other backends)"
SCORE_BINS_PER_POINT = 10
SCORE_BINS = 4 * SCORE_BINS_PER_POINT + 1
# Points, seconds and tokens are summed as whole multiples of 1 / SCALE, so that subtraction is exact.
SCALE = 10_000

_SPACE, _BACKENDS = "totals", "backends"


class Sum(IntEnum):
    """The positions in a stored row of sums. New ones go at the end, where older rows read as zero."""

    # Two histograms of the predicted score.
    RAW_BINS = 0
    SHOWN_BINS = SCORE_BINS
    ANSWERS = 2 * SCORE_BINS
    SCORED = auto()
    WITH_TEXT = auto()
    FAILED = auto()
    STOPPED = auto()
    REGENERATED = auto()
    LIKED = auto()
    DISLIKED = auto()
    STALLS = auto()
    SHADOW_ANSWERS = auto()
    # These are multiplied by SCALE.
    RAW_SCORE = auto()
    SHOWN_SCORE = auto()
    LOST_TO_ACCURACY = auto()
    LOST_TO_DENSITY = auto()
    LOST_TO_WAIT = auto()
    LOST_TO_SPEED = auto()
    LOST_TO_STALLS = auto()
    RAW_LOST_TO_ACCURACY = auto()
    RAW_LOST_TO_DENSITY = auto()
    RAW_LOST_TO_WAIT = auto()
    RAW_LOST_TO_SPEED = auto()
    RAW_LOST_TO_STALLS = auto()
    FIRST_TOKEN_S = auto()
    TIMED_TOKENS = auto()
    FLOW_S = auto()
    STALLED_S = auto()
    LAG_S = auto()
    SHADOW_GAIN = auto()


WIDTH = max(Sum) + 1
SCALED = slice(Sum.RAW_SCORE, Sum.SHADOW_GAIN + 1)
# In the order of PointsLost.
POINTS_LOST = slice(Sum.LOST_TO_ACCURACY, Sum.LOST_TO_STALLS + 1)
RAW_POINTS_LOST = slice(Sum.RAW_LOST_TO_ACCURACY, Sum.RAW_LOST_TO_STALLS + 1)
Sums = NDArray[np.int64]


class Minute(NamedTuple):
    backend: str
    start_unix_s: int


class Totals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, changes: Mapping[Minute, Sums], writer: str, batch: int) -> None:
        """Adds all of `changes` at once. A writer numbers its batches, so that repeating its latest adds nothing."""
        now, receipt = time.time(), f"writer:{writer}"

        def change(transaction: Transaction) -> None:
            if transaction.get(receipt, int) == batch:
                return
            last_used = transaction.get(_BACKENDS, dict[str, int]) or {}
            rows: dict[str, tuple[Sums, float]] = {}
            for (backend, unix_s), sums in changes.items():
                backend = _admit(last_used, backend, unix_s, now)
                for name, ttl_s in _rows_at(backend, unix_s, now):
                    before = rows[name][0] if name in rows else _padded(transaction.get(name, list[int]) or [])
                    rows[name] = before + sums, ttl_s
            for name, (sums, ttl_s) in rows.items():
                transaction.put(name, sums.tolist(), ttl_s=ttl_s)
            transaction.put(_BACKENDS, last_used, ttl_s=RETENTION_S[DAY_S] + DAY_S)
            transaction.put(receipt, batch, ttl_s=DAY_S)

        names = {name for backend, unix_s in changes for name, _ in _rows_at(backend, unix_s, now)}
        transact(self._database, _SPACE, [receipt, _BACKENDS, *names], change)

    def backends(self, since_unix_s: float) -> list[str]:
        """The names that may have been used since then."""
        [data] = self._database.read(_SPACE, [_BACKENDS])
        last_used = unpack(data, dict[str, int]) if data else {}
        return [backend for backend, hour in last_used.items() if hour + HOUR_S > since_unix_s]

    def read(self, backend: str, step_s: int, starts: Sequence[int]) -> Sums:
        """A row for each of the steps that start at these times."""
        sums = np.zeros((len(starts), WIDTH), np.int64)
        for row, data in zip(sums, self._database.read(_SPACE, _names(backend, step_s, starts)), strict=True):
            if data:
                stored = unpack(data, list[int])[:WIDTH]
                row[: len(stored)] = stored
        return sums


def _admit(last_used: dict[str, int], backend: str, unix_s: int, now: float) -> str:
    """Returns the name to count under, and notes its use. At the limit, a name idle for a day is evicted."""
    if backend not in last_used and len(last_used) >= MAX_BACKENDS:
        idlest = min(last_used, key=last_used.__getitem__)
        if last_used[idlest] + HOUR_S < now - DAY_S:
            del last_used[idlest]
        else:
            backend = OTHER_BACKENDS
    last_used[backend] = max(last_used.get(backend, 0), unix_s - unix_s % HOUR_S)
    return backend


def _rows_at(backend: str, unix_s: int, now: float) -> Iterable[tuple[str, float]]:
    """The names of the rows that cover this time and are still kept, with the time that each has left."""
    for step_s, retention_s in RETENTION_S.items():
        start = unix_s - unix_s % step_s
        if (ttl_s := start + step_s + retention_s - now) > 0:
            yield _names(backend, step_s, [start])[0], math.ceil(ttl_s)


def _names(backend: str, step_s: int, starts: Collection[int]) -> list[str]:
    prefix = f"{digest('backend', backend)}:{step_s}:"
    return [f"{prefix}{start}" for start in starts]


def _padded(stored: list[int]) -> Sums:
    return np.array((stored + [0] * WIDTH)[:WIDTH], np.int64)
