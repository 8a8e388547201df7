"""A small plot for each measure of an evaluation."""

import math
from collections.abc import Sequence
from itertools import groupby

from matplotlib.ticker import MaxNLocator

from legato_lab.pages import COLOURS, Canvas, Plot, distinct_labels, plot
from legato_lab.sessions.series import Series
from legato_lab.sessions.text import heading

_MOST_ACROSS = 4


def sessions_plots(series: Sequence[Series]) -> dict[str, list[Plot]]:
    ranking = (one for one in series if one.measure.better and any(s.mean or s.squares for s in one.samples.values()))
    return {heading(task): [_task(list(group))] for task, group in groupby(ranking, lambda one: one.task)}


@plot
def _task(canvas: Canvas, series: list[Series]) -> str:
    systems = sorted({system for one in series for system in one.samples})
    across = math.ceil(len(series) / math.ceil(len(series) / _MOST_ACROSS))
    row_in = 0.35 if max(map(len, systems)) > 16 else 0.2
    panels = canvas.panels(len(series), 0.75 + row_in * len(systems), across=across, sharey=True)
    for axes, one, title in zip(panels, series, distinct_labels([one.title for one in series], 22), strict=True):
        samples = one.samples.values()
        axes.errorbar(
            [sample.mean for sample in samples],
            [systems.index(system) for system in one.samples],
            xerr=[sample.sem or 0 for sample in samples],
            fmt="o",
            ms=4,
            color=COLOURS[one.measure.about[1] == "third_party"],
        )
        axes.set_title(title, size=9)
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.xaxis.set_inverted(one.measure.better == "lower")
        axes.margins(x=0.1)
        axes.grid(axis="y")
        canvas.name_rows(axes, systems)
    return (
        "Means, with one standard error either side. Better is to the right. Blue is first person; orange, third party."
    )
