"""The plots of a score report. Each has a line for each run, so any number of runs can be compared."""

import numpy as np
from matplotlib.axes import Axes

from legato_lab.pages import COLOURS, Canvas, Plot, plot
from legato_lab.reports.score_text import LOSSES, RUNS, losses_of
from legato_lab.reports.summary import POOR_BELOW, RunSummary, ScoreReport


def score_plots(report: ScoreReport) -> dict[str, list[Plot]]:
    runs = [run for run in report.runs if run.scored]
    return {RUNS: [_spread(runs)], LOSSES: [_losses(runs)]} if runs else {}


@plot
def _spread(canvas: Canvas, runs: list[RunSummary]) -> str:
    [axes], places = canvas.panels(1, (1.4 if canvas.narrow else 1.0) + 0.35 * len(runs)), np.arange(len(runs))
    percentiles = np.array([run.mos_percentiles for run in runs])
    axes.axvspan(1, POOR_BELOW, color="#fdf6ec", zorder=0)
    axes.hlines(places, percentiles[:, 10], percentiles[:, 90], COLOURS[5], lw=2, label="10th to 90th percentile")
    axes.hlines(places, percentiles[:, 25], percentiles[:, 75], COLOURS[5], lw=8, label="Middle half")
    axes.plot(np.array([run.mean_mos for run in runs]), places, "o", color="#14334a", ms=5, label="Mean")
    axes.set(xlim=(1, 5), xlabel="Predicted MOS")
    _name_runs(canvas, axes, runs)
    canvas.figure.legend(loc="outside upper right", ncols=1 if canvas.narrow else 3)
    return "How each run's streams score, without its failed requests. The shaded part is under 3."


@plot
def _losses(canvas: Canvas, runs: list[RunSummary]) -> str:
    losses = [losses_of(run) for run in runs]
    causes = dict.fromkeys(cause for lost in losses for cause in lost)
    panels = {f"Lost to {cause}": [lost.get(cause, 0.0) for lost in losses] for cause in causes}
    panels["Pacing wins back"] = [run.pacing_gain or 0.0 for run in runs]
    all_axes = canvas.panels(len(panels), 0.9 + 0.35 * len(runs), sharex=True, sharey=True)
    for axes, (title, points) in zip(all_axes, panels.items(), strict=True):
        axes.barh(range(len(runs)), points, height=0.6, color=COLOURS[2 if axes is all_axes[-1] else 1])
        axes.set(title=title, xlabel="Points")
        _name_runs(canvas, axes, runs)
    return "Mean points of MOS for each stream, all on one scale."


def _name_runs(canvas: Canvas, axes: Axes, runs: list[RunSummary]) -> None:
    canvas.name_rows(axes, [run.name + (" (at most)" if run.upper_bound else "") for run in runs])
    axes.grid(axis="x")
