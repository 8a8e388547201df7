"""The difference that pacing makes to real ratings: paced users against the holdout."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from legato_lab.training import clustered
from legato_lab.training.answers import Answer
from legato_lab.training.panel import Panel
from legato_model.fitting import CHANNELS, LIKE

ARMS = ("paced", "holdout")
# With fewer users than this in an arm, skewed ratings make the interval unreliable. An assumption.
FEWEST_USERS = 20
# The usual rule for a share: at least this many users on its rarer side.
_FEWEST_OF_EACH_THUMB = 5


class Arm(Struct):
    users: int
    ratings: int
    mean: float | None


class Lift(Struct):
    """Of one rating, or of the share of likes. With too little data there is no difference and no interval."""

    measure: str
    paced: Arm
    holdout: Arm
    verdict: str
    difference: float | None = None
    interval: tuple[float, float] | None = None


class LiftReport(Struct):
    lifts: list[Lift]
    notes: list[str]


def measure_lift(answers: Sequence[Answer]) -> LiftReport:
    arms_of: dict[str, set[str]] = {}
    for answer in answers:
        if answer.arm and answer.rater:
            arms_of.setdefault(answer.rater, set()).add(answer.arm)
    inside = [answer for answer in answers if answer.arm and len(arms_of.get(answer.rater, ())) == 1]
    notes = []
    if outside := sum(not (answer.arm and answer.rater) for answer in answers):
        notes.append(f"Answers left out for having no arm or no user: {outside:,}.")
    if moved := sum(len(arms) > 1 for arms in arms_of.values()):
        notes.append(f"Users left out for being in both arms, as after a change of the holdout share: {moved:,}.")
    if any(answer.simulated for answer in inside):
        notes.append("These ratings are simulated.")
    lifts = []
    if inside:
        panel = Panel(inside)
        lifts = [_lift(panel, c) for c in range(len(CHANNELS)) if not np.isnan(panel.ratings.given[:, c]).all()]
    if not lifts:
        notes.append(
            "Too little data: no rated answer is from a holdout experiment. Set LEGATO_HOLDOUT_SHARE to run one."
        )
    return LiftReport(lifts, notes)


def _lift(panel: Panel, channel: int) -> Lift:
    given, user = panel.ratings.given[:, channel], panel.ratings.rater
    arm_of = np.array([answer.arm for answer in panel.answers])
    masks = [(arm_of == arm) & ~np.isnan(given) for arm in ARMS]
    paced, holdout = (
        Arm(len(np.unique(user[mask])), int(mask.sum()), float(given[mask].mean()) if mask.any() else None)
        for mask in masks
    )
    first, second = (clustered.mean(user[mask], given[mask]) if mask.any() else None for mask in masks)
    name = CHANNELS[channel]
    if not first or not second or min(paced.users, holdout.users) < FEWEST_USERS:
        return Lift(name, paced, holdout, f"too little data: each arm needs {FEWEST_USERS} users who rated")
    rarest = min(len(np.unique(user[mask & (given == thumb)])) for mask in masks for thumb in (0, 1))
    if channel == LIKE and rarest < _FEWEST_OF_EACH_THUMB:
        verdict = f"too little data: each arm needs {_FEWEST_OF_EACH_THUMB} users who liked and as many who disliked"
        return Lift(name, paced, holdout, verdict)
    difference = first.minus(second)
    if difference.variance < 1e-12:
        return Lift(name, paced, holdout, "too little data: the ratings do not vary between users")
    low, high = difference.interval
    verdict = "paced is rated higher" if low > 0 else "paced is rated lower" if high < 0 else "no difference shown"
    return Lift(name, paced, holdout, verdict, difference.value, (low, high))
