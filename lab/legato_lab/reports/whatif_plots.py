"""The heat maps of a what-if report."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from legato_lab.pages import Canvas, Plot, plot
from legato_lab.reports.whatif import FACTORS, Grid, WhatIf
from legato_lab.reports.whatif_text import GRIDS


def whatif_plots(report: WhatIf) -> dict[str, list[Plot]]:
    return {GRIDS: [_heat_maps(report)]}


@plot
def _heat_maps(canvas: Canvas, report: WhatIf) -> str:
    panels = canvas.panels(len(report.grids), 3.0 if canvas.narrow else 3.3, across=2)
    images = [_heat_map(axes, grid, report.target_mos) for axes, grid in zip(panels, report.grids, strict=True)]
    beside, side = (panels[:1], "top") if canvas.narrow else (panels, "right")
    canvas.figure.colorbar(images[0], ax=beside, location=side, shrink=0.5, label="Predicted MOS", ticks=range(1, 6))
    return f"Predicted MOS, with all else as in the answer above. Bold figures reach {report.target_mos:g}."


def _heat_map(axes: Axes, grid: Grid, target_mos: float) -> AxesImage:
    down, across = FACTORS[grid.rows], FACTORS[grid.columns]
    image = axes.imshow(grid.overall, cmap="RdYlBu", vmin=1, vmax=5, aspect="auto", origin="lower")
    for (row, column), score in np.ndenumerate(grid.overall):
        colour, weight = "black" if 1.6 < score < 4.4 else "white", "bold" if score >= target_mos else "normal"
        axes.text(column, row, f"{score:.2f}", ha="center", va="center", color=colour, weight=weight, size=8.5)
    axes.set_xticks(range(len(across.levels)), [f"{level:g}" for level in across.levels])
    axes.set_yticks(range(len(down.levels)), [f"{level:g}" for level in down.levels])
    axes.set(xlabel=across.label, ylabel=down.label)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return image
