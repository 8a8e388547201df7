"""Summarises a run in constant memory, and makes each stream's line for --jsonl."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from legato.values import Basis, Content, PointsLost, Profile
from legato_lab.parsers import Run
from legato_lab.reports.scoring import Batch
from legato_model.columns import Column, Floats

FORMAT_VERSION = 1
POOR_BELOW = 3.0
# Scores are counted in steps of a thousandth of a point, which is then the error of a percentile.
_STEPS_PER_POINT = 1000
# Error texts may each hold a request's id, so their number has to be bounded.
_MOST_CAUSES = 20


class StreamScore(msgspec.Struct, kw_only=True):
    """A line of --jsonl. A failed request has no scores."""

    id: str
    run: str
    failed: bool = False
    error: str | None = None
    overall: float | None = None
    content: float | None = None
    responsiveness: float | None = None
    paced_overall: float | None = None
    points_lost: PointsLost | None = None
    extrapolated: bool = False
    upper_bound: bool = False
    # The model's version. No person gave these scores.
    predicted_by: str


class RunSummary(msgspec.Struct, kw_only=True):
    """The scores are None where every request failed."""

    name: str
    file: str
    format: str
    requests: int
    scored: int
    failed: int
    failure_causes: dict[str, int]
    chunks: int
    upper_bound: bool
    notes: list[str]
    # Each failed request counts as a 1.
    mean_mos_with_failures: float | None = None
    mean_mos: float | None = None
    p10_mos: float | None = None
    mean_content: float | None = None
    mean_responsiveness: float | None = None
    share_under_3: float | None = None
    share_stalled: float | None = None
    share_extrapolated: float | None = None
    mean_first_token_s: float | None = None
    points_lost: PointsLost | None = None
    points_lost_to_delivery: float | None = None
    paced_mean_mos: float | None = None
    pacing_gain: float | None = None
    # The 0th to the 100th.
    mos_percentiles: list[float] = []


class ScoreReport(msgspec.Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    model_version: str
    basis: Basis
    # What was assumed where a stream did not say.
    content: Content
    profile: Profile
    runs: list[RunSummary]


def stream_scores(run: Run, batch: Batch, model_version: str) -> Iterator[StreamScore]:
    arrays = (batch.scores, batch.paced_overall, batch.points_lost)
    scored = zip(*(array.round(4).tolist() for array in arrays), batch.extrapolated, strict=True)
    for id, error in batch.outcomes:
        if error:
            yield StreamScore(id=id, run=run.name, failed=True, error=error, predicted_by=model_version)
            continue
        (overall, content, responsiveness), paced, lost, extrapolated = next(scored)
        yield StreamScore(
            id=id,
            run=run.name,
            overall=overall,
            content=content,
            responsiveness=responsiveness,
            paced_overall=paced,
            points_lost=PointsLost(*lost),
            extrapolated=extrapolated,
            upper_bound=run.hides_stalls,
            predicted_by=model_version,
        )


class RunTotals:
    def __init__(self) -> None:
        self._causes: Counter[str] = Counter()
        self._chunks = self._extrapolated = self._stalled = self._poor = 0
        self._paced = self._instant = self._wait_s = 0.0
        self._scores, self._lost = np.zeros(3), np.zeros(len(PointsLost.__struct_fields__))
        self._counts = np.zeros(4 * _STEPS_PER_POINT + 1, int)

    def add(self, batch: Batch) -> None:
        for _, error in batch.outcomes:
            if error:
                self._causes[error if error in self._causes or len(self._causes) < _MOST_CAUSES else "other"] += 1
        overall = batch.scores[:, 0]
        self._chunks += batch.chunks
        self._extrapolated += sum(batch.extrapolated)
        self._stalled += int((batch.rows[:, Column.STALL_COUNT] > 0).sum())
        self._poor += int((overall < POOR_BELOW).sum())
        self._paced += float(batch.paced_overall.sum())
        self._instant += float(batch.instant_overall.sum())
        self._wait_s += float(batch.rows[:, Column.WAIT_S].sum())
        self._scores += batch.scores.sum(axis=0)
        self._lost += batch.points_lost.sum(axis=0)
        np.add.at(self._counts, np.rint((overall - 1) * _STEPS_PER_POINT).astype(int), 1)

    def summary(self, path: Path, run: Run) -> RunSummary:
        scored, failed = int(self._counts.sum()), self._causes.total()
        summary = RunSummary(
            name=run.name,
            file=str(path),
            format=run.format,
            requests=scored + failed,
            scored=scored,
            failed=failed,
            failure_causes=dict(self._causes.most_common()),
            chunks=self._chunks,
            upper_bound=run.hides_stalls,
            notes=run.notes,
        )
        if scored or failed:
            summary.mean_mos_with_failures = (float(self._scores[0]) + failed) / (scored + failed)
        if scored:
            overall, summary.mean_content, summary.mean_responsiveness = (self._scores / scored).tolist()
            summary.mean_mos, summary.paced_mean_mos = overall, self._paced / scored
            summary.pacing_gain = summary.paced_mean_mos - overall
            summary.points_lost_to_delivery = self._instant / scored - overall
            summary.mos_percentiles = self._percentiles(scored).round(4).tolist()
            summary.p10_mos = summary.mos_percentiles[10]
            summary.share_under_3, summary.share_stalled = self._poor / scored, self._stalled / scored
            summary.share_extrapolated = self._extrapolated / scored
            summary.mean_first_token_s = self._wait_s / scored
            summary.points_lost = PointsLost(*(self._lost / scored).tolist())
        return summary

    def _percentiles(self, scored: int) -> Floats:
        """Interpolated between ranks, as numpy's are."""
        ranks, below = np.linspace(0, scored - 1, 101), self._counts.cumsum()
        lower, upper = (np.searchsorted(below, edge(ranks), side="right") for edge in (np.floor, np.ceil))
        percentiles: Floats = 1 + (lower + (upper - lower) * (ranks % 1)) / _STEPS_PER_POINT
        return percentiles
