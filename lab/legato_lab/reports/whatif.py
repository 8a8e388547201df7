"""Sweeps QoNext's five factors, and the first wait, through the model."""

from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple

import msgspec
from msgspec import structs

from legato.values import Basis, Content, Delivery, Pause, Profile, Scores, Task, ranges
from legato.values.base import Checked
from legato_model.columns import Floats
from legato_model.model import Model
from legato_model.rows import answer_row

FORMAT_VERSION = 1
# QoNext's middle level. It stands in where the case has no pause whose position could be swept.
SWEPT_PAUSE_S = 5.0
_BISECTIONS = 40


class Factor(NamedTuple):
    label: str
    levels: Sequence[float]


# QoNext's levels, with some between and beyond them.
FACTORS = {
    "accuracy": Factor("Accuracy", (0, 0.25, 0.5, 0.75, 0.9, 1)),
    "density": Factor("Density", (0, 0.25, 0.5, 0.75, 0.9, 1)),
    "tokens_per_s": Factor("Speed (tokens/s)", (3, 5, 10, 20, 50, 100)),
    "first_token_s": Factor("First wait (s)", (0, 1, 2, 5, 10, 20)),
    "pause_s": Factor("Pause length (s)", (0, 1, 3, 5, 7, 15)),
    "pause_position": Factor("Pause position", (0, 0.1, 0.25, 0.5, 0.75, 0.9)),
}
_PAIRS = (
    ("first_token_s", "tokens_per_s"),
    ("pause_s", "pause_position"),
    ("accuracy", "density"),
    ("accuracy", "tokens_per_s"),
)


class Case(Checked, frozen=True, kw_only=True):
    """The answer that the sweeps start from."""

    accuracy: float
    density: float
    task: Task | None
    first_token_s: float
    tokens_per_s: float
    tokens: float
    pause_s: Annotated[float, ranges.SECONDS]
    pause_position: Annotated[float, ranges.SHARE]

    def row(self, profile: Profile) -> Floats:
        pauses = [Pause(position=self.pause_position, duration_s=self.pause_s)] if self.pause_s else []
        delivery = Delivery(
            first_token_s=self.first_token_s, tokens_per_s=self.tokens_per_s, tokens=self.tokens, pauses=pauses
        )
        return answer_row(delivery, Content(accuracy=self.accuracy, density=self.density, task=self.task), profile)


class Change(msgspec.Struct):
    change: str
    overall: float
    gain: float


class Sweep(msgspec.Struct):
    factor: str
    levels: Sequence[float]
    scores: list[Scores]


class Grid(msgspec.Struct):
    """`overall[i][j]` is at the ith level of `rows` and the jth of `columns`."""

    rows: str
    columns: str
    overall: list[list[float]]


class WhatIf(msgspec.Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    model_version: str
    basis: Basis
    case: Case
    profile: Profile
    scores: Scores
    extrapolated: bool
    target_mos: float
    # Each with everything else as in the case. None where no value reaches the target.
    min_tokens_per_s: float | None
    max_first_token_s: float | None
    changes: list[Change]
    sweeps: list[Sweep]
    grids: list[Grid]


def what_if(model: Model, case: Case, profile: Profile, target_mos: float) -> WhatIf:
    ranges.RATING.check("target", target_mos)

    def scores(**changed: float) -> Scores:
        return model.score_row(structs.replace(case, **changed).row(profile))[0]

    def limit(factor: str, best: float, worst: float) -> float | None:
        return _limit(lambda level: scores(**{factor: level}).overall >= target_mos, best, worst)

    def sweep(name: str) -> Sweep:
        held = {"pause_s": SWEPT_PAUSE_S} if name == "pause_position" and not case.pause_s else {}
        return Sweep(name, FACTORS[name].levels, [scores(**held, **{name: level}) for level in FACTORS[name].levels])

    def grid(down: str, across: str) -> Grid:
        cells = [[scores(**{down: a, across: b}).overall for b in FACTORS[across].levels] for a in FACTORS[down].levels]
        return Grid(down, across, cells)

    now = scores()
    changed = {words: scores(**change).overall for words, change in _changes(case).items()}
    return WhatIf(
        model_version=model.version,
        basis=model.manifest.basis,
        case=case,
        profile=profile,
        scores=now,
        extrapolated=bool(model.out_of_range(case.row(profile)[None])[0]),
        target_mos=target_mos,
        min_tokens_per_s=limit("tokens_per_s", ranges.TOKENS_PER_S.high, ranges.TOKENS_PER_S.low),
        max_first_token_s=limit("first_token_s", ranges.SECONDS.low, ranges.SECONDS.high),
        changes=[Change(words, overall, overall - now.overall) for words, overall in changed.items()],
        sweeps=list(map(sweep, FACTORS)),
        grids=[grid(*pair) for pair in _PAIRS],
    )


def _changes(case: Case) -> dict[str, dict[str, float]]:
    changes = {
        "Halve the first wait": {"first_token_s": case.first_token_s / 2},
        "Double the speed": {"tokens_per_s": ranges.TOKENS_PER_S.clamp(2 * case.tokens_per_s)},
        "Halve the errors": {"accuracy": (1 + case.accuracy) / 2},
        "Halve the filler": {"density": (1 + case.density) / 2},
    }
    if case.pause_s:
        changes |= {"Remove the pause": {"pause_s": 0}, "Move the pause to the start": {"pause_position": 0}}
    return changes


def _limit(is_enough: Callable[[float], bool], best: float, worst: float) -> float | None:
    """The worst level that is still enough. Scores never rise with slowness or waiting, so bisection finds it."""
    if not is_enough(best):
        return None
    if is_enough(worst):
        return worst
    for _ in range(_BISECTIONS):
        middle = (best + worst) / 2
        best, worst = (middle, worst) if is_enough(middle) else (best, middle)
    return best
