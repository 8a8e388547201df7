"""A backend's live figures in words, for the terminal and the dashboard alike."""

from typing import NamedTuple

from legato.values import Figures

# Under this many points, a cost is not worth a sentence.
_NOTICEABLE = 0.05


class Cost(NamedTuple):
    cause: str
    raw: float
    shown: float


def display_name(backend: str) -> str:
    return backend or "(unnamed)"


def costs(figures: Figures) -> list[Cost]:
    """The predicted points that each cause takes from the mean score. Content counts only where it was stated."""
    raw, shown = figures.raw_points_lost, figures.points_lost
    delivery = [
        Cost("waiting", raw.wait, shown.wait),
        Cost("speed", raw.speed, shown.speed),
        Cost("stalls", raw.stalls, shown.stalls),
        Cost("failures", figures.points_lost_to_failures, figures.points_lost_to_failures),
    ]
    content = [Cost("accuracy", raw.accuracy, shown.accuracy), Cost("filler", raw.density, shown.density)]
    return delivery + [cost for cost in content if cost.shown]


def worst_cost(figures: Figures) -> str:
    """One sentence on what costs the backend's users the most.

    It goes by the raw stream: pacing trades stalls for slower text, and the stalls are what the operator can fix.
    """
    if figures.raw is None or figures.shown is None:
        return "Its answers held no text to score."
    cause, points, _ = max(costs(figures), key=lambda cost: cost.raw)
    if min(points, max(cost.shown for cost in costs(figures))) < _NOTICEABLE:
        return "Nothing measured costs its users much."
    subject, evidence = {
        "waiting": ("Waiting costs", _waiting(figures)),
        "speed": ("Slow text costs", figures.tokens_per_s and f"it comes at {figures.tokens_per_s:,.3g} tokens/s"),
        "stalls": ("Stalls cost", _stalls(figures)),
        "failures": ("Failures cost", f"{100 * figures.failed_share:.3g}% of answers fail"),
        "accuracy": ("Inaccurate content costs", ""),
        "filler": ("Filler costs", ""),
    }[cause]
    gain = figures.shown.mean - figures.raw.mean
    won_back = f"; pacing wins back {gain:.2f}" if gain >= _NOTICEABLE else ""
    return f"{subject} the most, {points:.2f} points{f': {evidence}' if evidence else ''}{won_back}."


def _waiting(figures: Figures) -> str:
    return "no text came" if figures.first_token_s is None else f"the first text takes {figures.first_token_s:,.1f} s"


def _stalls(figures: Figures) -> str:
    if figures.stall_s is None:
        return "text comes in bursts"
    if figures.stalls_per_answer < 0.5:
        return f"one of {figures.stall_s:,.1f} s in every {1 / figures.stalls_per_answer:,.0f} answers"
    return f"{figures.stalls_per_answer:,.1f} an answer, {figures.stall_s:,.1f} s each"
