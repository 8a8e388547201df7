"""A backend's live figures in words, for the terminal and the dashboard alike."""

from typing import NamedTuple

from legato.values import Figures

# Under this many points, a cost is not worth a sentence.
_NOTICEABLE = 0.05


class Cost(NamedTuple):
    cause: str
    points: float


def display_name(backend: str) -> str:
    return backend or "(unnamed)"


def costs(figures: Figures) -> list[Cost]:
    """The predicted points that each cause takes from the mean score as shown."""
    lost = figures.points_lost
    return [
        Cost("waiting", lost.wait),
        Cost("speed", lost.speed),
        Cost("stalls", lost.stalls),
        Cost("failures", figures.points_lost_to_failures),
        Cost("accuracy", lost.accuracy),
        Cost("filler", lost.density),
    ]


def worst_cost(figures: Figures) -> str:
    """One sentence on what costs the backend's users the most."""
    if figures.shown is None:
        return "Its answers held no text to score."
    cause, points = max(costs(figures), key=lambda cost: cost.points)
    if points < _NOTICEABLE:
        return "Nothing measured costs its users much."
    subject, evidence = {
        "waiting": ("Waiting costs", _waiting(figures)),
        "speed": ("Slow text costs", figures.tokens_per_s and f"it comes at {figures.tokens_per_s:,.3g} tokens/s"),
        "stalls": ("Stalls cost", _stalls(figures)),
        "failures": ("Failures cost", f"{100 * figures.failed_share:.3g}% of answers fail"),
        "accuracy": ("Inaccurate content costs", ""),
        "filler": ("Filler costs", ""),
    }[cause]
    return f"{subject} the most, {points:.2f} points{f': {evidence}' if evidence else ''}."


def _waiting(figures: Figures) -> str:
    return "no text came" if figures.first_token_s is None else f"the first text takes {figures.first_token_s:,.1f} s"


def _stalls(figures: Figures) -> str:
    if figures.stall_s is None:
        return "text comes in bursts"
    if figures.stalls_per_answer < 0.5:
        return f"one of {figures.stall_s:,.1f} s in every {1 / figures.stalls_per_answer:,.0f} answers"
    return f"{figures.stalls_per_answer:,.1f} in an answer, of {figures.stall_s:,.1f} s each"
