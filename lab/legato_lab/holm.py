"""Holm's correction, which keeps the chance of any false alarm among several tests at that of one."""

from collections.abc import Sequence


def holm(p_values: Sequence[float]) -> list[float]:
    """The corrected values, in the same order."""
    corrected, running = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[index] = running = max(running, min(p_values[index] * (len(p_values) - rank), 1.0))
    return corrected
