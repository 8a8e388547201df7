"""The plots of a score report. Each has a line for each run, so any number of runs can be compared."""

import numpy as np
from matplotlib.axes import Axes

from legato_lab.pages import COLOURS, Plot, inline, new_figure, short_label
from legato_lab.reports.score_text import FACTORS, LOSSES, RUNS
from legato_lab.reports.summary import POOR_BELOW, RunSummary, ScoreReport


def score_plots(report: ScoreReport) -> dict[str, list[Plot]]:
    runs = [run for run in report.runs if run.scored]
    return {RUNS: [_spread(runs)], LOSSES: [_losses(runs)]} if runs else {}


def _spread(runs: list[RunSummary]) -> Plot:
    figure = new_figure(height_in=1.0 + 0.3 * len(runs))
    axes, places = figure.subplots(), np.arange(len(runs))
    percentiles = np.array([run.mos_percentiles for run in runs])
    axes.axvspan(1, POOR_BELOW, color="#fdf6ec", zorder=0)
    axes.hlines(places, percentiles[:, 10], percentiles[:, 90], COLOURS[5], lw=2, label="10th to 90th percentile")
    axes.hlines(places, percentiles[:, 25], percentiles[:, 75], COLOURS[5], lw=8, label="Middle half")
    axes.plot(np.array([run.mean_mos for run in runs]), places, "o", color="#14334a", ms=5, label="Mean")
    axes.set(xlim=(1, 5), xlabel="Predicted MOS")
    _name_runs(axes, runs)
    figure.legend(loc="outside upper right", ncols=3)
    return inline(figure, "How each run's streams score. The shaded part is under 3.")


def _losses(runs: list[RunSummary]) -> Plot:
    figure = new_figure(height_in=0.9 + 0.3 * len(runs))
    panels = {f"Lost to {word}": [getattr(run.points_lost, name) for run in runs] for name, word in FACTORS.items()}
    panels["Pacing wins back"] = [run.pacing_gain for run in runs]
    all_axes = figure.subplots(1, len(panels), sharex=True, sharey=True)
    for axes, (title, points), colour in zip(all_axes, panels.items(), (*[COLOURS[1]] * 3, COLOURS[2]), strict=True):
        axes.barh(range(len(runs)), points, height=0.6, color=colour)
        axes.set(title=title, xlabel="Points")
        _name_runs(axes, runs)
    return inline(figure, "Mean points of MOS for each stream, all on one scale.")


def _name_runs(axes: Axes, runs: list[RunSummary]) -> None:
    axes.set_yticks(
        range(len(runs)), [short_label(run.name) + (" (at most)" if run.upper_bound else "") for run in runs]
    )
    axes.set_ylim(len(runs) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
