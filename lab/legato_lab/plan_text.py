"""Pacing plans in words, for the terminal and the playground alike, and how one differs from another."""

from typing import NamedTuple

from legato.values import Boundary, Plan, ranges

_UNITS = {"_tokens_per_s": "tokens/s", "_tokens": "tokens", "_s": "s"}
_PLACES = {None: "anywhere", Boundary.CLAUSE: "at a clause end", Boundary.SENTENCE: "at a sentence end"}


class _Setting(NamedTuple):
    name: str
    # The part of a Plan that holds it, if any, and its field.
    path: str
    # What a plan does when the value is lower, and when it is higher.
    lower: str
    higher: str

    def read(self, plan: Plan) -> float | None:
        """None where the plan lacks that part, or where it holds no text back at all."""
        part, _, field = self.path.rpartition(".")
        if plan.passthrough and part != "indicator":
            return None
        return getattr(getattr(plan, part) if part else plan, field, None)

    def text(self, plan: Plan) -> str:
        if (value := self.read(plan)) is None:
            return "–"
        unit = next(unit for ending, unit in _UNITS.items() if self.path.endswith(ending))
        return "unlimited" if value >= ranges.TOKENS_PER_S.high else f"{round(value, 1 + (value < 10)):,g} {unit}"


_SETTINGS = (
    _Setting("Slowest speed", "speed.floor_tokens_per_s", "lets text slow down further", "keeps text moving faster"),
    _Setting("Fastest speed", "speed.ceiling_tokens_per_s", "has a lower top speed", "has a higher top speed"),
    _Setting("Kept for a stall", "speed.reserve_tokens", "keeps less text in reserve", "keeps more text in reserve"),
    _Setting("Bursts spread over", "speed.spread_s", "shows bursts sooner", "spreads bursts out more"),
    _Setting("First text held up to", "pauses.first_hold_s", "starts the text sooner", "starts the text later"),
    _Setting("No text before", "pauses.earliest_text_s", "makes a shorter pause first", "makes a longer pause first"),
    _Setting("Most delay", "max_lag_s", "allows less delay", "allows more delay"),
    _Setting("Indicator at first after", "indicator.first_after_s", "marks a wait sooner", "marks a wait later"),
    _Setting("Indicator in a pause after", "indicator.after_s", "marks a pause sooner", "marks a pause later"),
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
