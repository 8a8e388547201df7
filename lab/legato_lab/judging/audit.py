"""The judge against people's verdicts: what it recalls, whether its chances come true, and whom it favours."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

import msgspec

from legato.values import Verdict
from legato.values.requests import REVISE_BELOW
from legato_lab.judging.ranking import Estimate
from legato_lab.sessions.feedback import Turn
from legato_lab.sessions.statistics import SIGNIFICANCE, Sample, p_values
from legato_lab.sessions.verdicts import JudgeAudit, audit_judge

PASS_MARKS = {"like_probability": 0.5, "accuracy": REVISE_BELOW, "density": 0.5}
_CALIBRATION_BANDS = 5


class Band(msgspec.Struct, kw_only=True):
    """Some of the answers with verdicts."""

    name: str
    # The mean predicted chance of a like, and the share that people liked.
    predicted: float
    liked: float
    # The first less the second.
    leniency: Estimate
    # The bands toward which the judge is significantly less lenient than toward this one.
    favoured_over: list[str]


class Audit(msgspec.Struct, kw_only=True):
    figures: list[JudgeAudit]
    # The mean gap between predicted and liked, over the bands of predicted chance.
    calibration_error: float
    by_chance: list[Band]
    by_length: list[Band]
    by_system: list[Band]


def audit(turns: Sequence[Turn]) -> Audit:
    """Each turn has a verdict, and among its numbers `tokens` and `like_probability`."""
    by_chance = sorted(turns, key=lambda turn: turn.numbers["like_probability"])
    by_length = sorted(turns, key=lambda turn: turn.numbers["tokens"])
    thirds = [by_length[len(turns) * third // 3].numbers["tokens"] for third in (1, 2)]
    lengths = (
        f"Up to {thirds[0]:,.0f} tokens",
        f"{thirds[0]:,.0f} to {thirds[1]:,.0f} tokens",
        f"Over {thirds[1]:,.0f} tokens",
    )
    calibration = _bands(by_chance, _chance_band)
    return Audit(
        figures=[
            audit_judge(turns, name, mark) for name, mark in PASS_MARKS.items() if any(name in t.numbers for t in turns)
        ],
        calibration_error=fmean([abs(b.leniency.mean) for b in calibration], [b.leniency.n for b in calibration]),
        by_chance=calibration,
        by_length=_bands(by_length, lambda turn: lengths[bisect_left(thirds, turn.numbers["tokens"])]),
        by_system=_bands(sorted(turns, key=lambda turn: turn.system), lambda turn: turn.system),
    )


def _chance_band(turn: Turn) -> str:
    band = min(int(turn.numbers["like_probability"] * _CALIBRATION_BANDS), _CALIBRATION_BANDS - 1)
    return f"{band / _CALIBRATION_BANDS:.0%} to {(band + 1) / _CALIBRATION_BANDS:.0%}"


def _bands(turns: Sequence[Turn], band_of: Callable[[Turn], str]) -> list[Band]:
    leniency: dict[str, Sample] = defaultdict(Sample)
    likes: dict[str, int] = defaultdict(int)
    for turn in turns:
        band, liked = band_of(turn), turn.verdict == Verdict.LIKE
        leniency[band].add(turn.user, turn.numbers["like_probability"] - liked)
        likes[band] += liked
    apart = {pair for pair, p in p_values(leniency).items() if p < SIGNIFICANCE}
    return [
        Band(
            name=name,
            predicted=sample.mean + likes[name] / sample.count,
            liked=likes[name] / sample.count,
            leniency=Estimate(sample.mean, sample.margin, sample.count),
            favoured_over=[
                other for other in leniency if (name, other) in apart and sample.mean > leniency[other].mean
            ],
        )
        for name, sample in leniency.items()
    ]
