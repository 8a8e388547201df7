"""A small plot for each measure of an evaluation."""

import math
from collections.abc import Sequence
from itertools import groupby

from matplotlib.ticker import MaxNLocator

from legato_lab.pages import COLOURS, Plot, inline, new_figure, short_label
from legato_lab.sessions.engine import Series
from legato_lab.sessions.text import heading

_ACROSS = 5
_CAPTION = (
    "Means, with one standard error either side. Better is to the right. Blue is first person; orange, third party."
)


def sessions_plots(series: Sequence[Series]) -> dict[str, list[Plot]]:
    ranking = (one for one in series if one.measure.better and any(s.mean or s.squares for s in one.samples.values()))
    return {heading(task): [_task(list(group))] for task, group in groupby(ranking, lambda one: one.task)}


def _task(series: list[Series]) -> Plot:
    systems = sorted({system for one in series for system in one.samples})
    down = math.ceil(len(series) / _ACROSS)
    figure = new_figure(height_in=down * (0.6 + 0.2 * len(systems)))
    panels = list(figure.subplots(down, math.ceil(len(series) / down), sharey=True, squeeze=False).flat)
    for axes, one in zip(panels, series, strict=False):
        samples = one.samples.values()
        axes.errorbar(
            [sample.mean for sample in samples],
            [systems.index(system) for system in one.samples],
            xerr=[sample.sem or 0 for sample in samples],
            fmt="o",
            ms=4,
            color=COLOURS[one.measure.about[1] == "third_party"],
        )
        axes.set_title(short_label(one.label, 24), size=9)
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.xaxis.set_inverted(one.measure.better == "lower")
        axes.margins(x=0.1)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="y")
    for unused in panels[len(series) :]:
        unused.set_visible(False)
    panels[0].set_yticks(range(len(systems)), [short_label(system, 24) for system in systems])
    panels[0].set_ylim(len(systems) - 0.4, -0.6)
    return inline(figure, _CAPTION)
