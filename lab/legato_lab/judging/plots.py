"""The ranking and the calibration of the judge's report, as plots."""

from collections.abc import Sequence

from matplotlib.ticker import PercentFormatter

from legato_lab.judging.audit import Band
from legato_lab.judging.ranking import Estimate
from legato_lab.judging.report import JudgeReport
from legato_lab.judging.text import CALIBRATION, RANKING
from legato_lab.pages import COLOURS, Plot, inline, new_figure, short_label


def judge_plots(report: JudgeReport) -> dict[str, list[Plot]]:
    scored = {system.system: system.content for system in report.systems if system.rank and system.content}
    return {
        RANKING: [_ranking(scored)] if len(scored) > 1 else [],
        CALIBRATION: [_calibration(report.audit.by_chance)] if report.audit else [],
    }


def _ranking(systems: dict[str, Estimate]) -> Plot:
    figure = new_figure(6.0, 0.8 + 0.3 * len(systems))
    axes, places = figure.subplots(), range(len(systems))
    means, margins = [e.mean for e in systems.values()], [e.margin or 0 for e in systems.values()]
    axes.errorbar(means, places, xerr=margins, fmt="o", color=COLOURS[0])
    axes.set_yticks(places, [short_label(name, 24) for name in systems])
    axes.set(ylim=(len(systems) - 0.4, -0.6), xlabel="Predicted content rating, 1 to 5")
    axes.grid(axis="y")
    return inline(figure, "Each system's predicted content rating, with its 95% interval.")


def _calibration(bands: Sequence[Band]) -> Plot:
    figure = new_figure(4.0, 3.6)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=COLOURS[6], linewidth=0.8, linestyle="--")
    margins = [band.leniency.margin or 0 for band in bands]
    axes.errorbar([b.predicted for b in bands], [b.liked for b in bands], yerr=margins, fmt="o", color=COLOURS[0])
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xlabel="Predicted chance of a like", ylabel="Liked by people")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return inline(figure, "A calibrated judge lies on the dashed line, and a lenient one below it.")
