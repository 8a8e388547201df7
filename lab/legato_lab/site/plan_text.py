"""Pacing plans in words, and how one differs from another."""

from collections.abc import Callable
from typing import NamedTuple

from legato.values import Boundary, Plan, ranges

_PLACES = {None: "anywhere", Boundary.CLAUSE: "at a clause end", Boundary.SENTENCE: "at a sentence end"}


class _Setting(NamedTuple):
    name: str
    unit: str
    read: Callable[[Plan], float | None]
    # What a plan does when the value is lower, and when it is higher.
    lower: str
    higher: str

    def text(self, plan: Plan) -> str:
        if (value := self.read(plan)) is None:
            return "–"
        return "unlimited" if value >= ranges.TOKENS_PER_S.high else f"{round(value, 1 + (value < 10)):,g} {self.unit}"


_SETTINGS = (
    _Setting(
        "Slowest speed",
        "tokens/s",
        lambda plan: plan.speed.floor_tokens_per_s if plan.speed else None,
        "lets text slow down further",
        "keeps text moving faster",
    ),
    _Setting(
        "Fastest speed",
        "tokens/s",
        lambda plan: plan.speed.ceiling_tokens_per_s if plan.speed else None,
        "has a lower top speed",
        "has a higher top speed",
    ),
    _Setting(
        "Kept for a stall",
        "tokens",
        lambda plan: plan.speed.reserve_tokens if plan.speed else None,
        "keeps less text back for a stall",
        "keeps more text back for a stall",
    ),
    _Setting(
        "Bursts spread over",
        "s",
        lambda plan: plan.speed.spread_s if plan.speed else None,
        "shows bursts sooner",
        "spreads bursts out more",
    ),
    _Setting(
        "First text held up to",
        "s",
        lambda plan: plan.pauses.first_hold_s if plan.pauses else None,
        "shows the first text sooner",
        "holds the first text longer",
    ),
    _Setting(
        "Most delay",
        "s",
        lambda plan: None if plan.passthrough else plan.max_lag_s,
        "allows less delay",
        "allows more delay",
    ),
    _Setting(
        "Indicator in a pause after",
        "s",
        lambda plan: plan.indicator.after_s if plan.indicator else None,
        "shows the indicator sooner",
        "shows the indicator later",
    ),
)


def plan_rows(plan: Plan) -> dict[str, str]:
    """The same rows for every plan, so that plans can stand side by side."""
    return {
        "Text is": "shown as it comes" if plan.passthrough else "paced",
        **{setting.name: setting.text(plan) for setting in _SETTINGS},
        "Pauses fall": _pauses(plan),
    }


def differences(plan: Plan, other: Plan) -> list[str]:
    """What `plan` does that `other` does not, each as a phrase that starts with a verb."""
    if plan.passthrough != other.passthrough:
        return ["shows text as it comes, unpaced" if plan.passthrough else "paces the text"]
    found = []
    for setting in _SETTINGS:
        value, others = setting.read(plan), setting.read(other)
        if value is not None and others is not None and setting.text(plan) != setting.text(other):
            does = setting.lower if value < others else setting.higher
            found.append(f"{does} ({setting.text(plan)}, not {setting.text(other)})")
    if _pauses(plan) != _pauses(other):
        found.append(f"pauses {_pauses(plan)}, not {_pauses(other)}")
    return found or ["differs only in finer settings"] * (plan != other)


def _pauses(plan: Plan) -> str:
    return _PLACES[plan.pauses.stop_at if plan.pauses else None]
