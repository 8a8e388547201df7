"""The ranking and the calibration of the judge's report, as plots."""

from collections.abc import Sequence

from matplotlib.ticker import PercentFormatter

from legato_lab.judging.audit import Band
from legato_lab.judging.ranking import Estimate
from legato_lab.judging.report import JudgeReport
from legato_lab.judging.text import CALIBRATION, RANKING
from legato_lab.pages import COLOURS, Canvas, Plot, plot


def judge_plots(report: JudgeReport) -> dict[str, list[Plot]]:
    scored = {system.system: system.content for system in report.systems if system.rank and system.content}
    # A band with too few users for an interval would be drawn as if it were certain.
    bands = [band for band in report.audit.by_chance if band.leniency.margin is not None] if report.audit else []
    return {
        RANKING: [_ranking(scored)] if len(scored) > 1 else [],
        CALIBRATION: [_calibration(bands)] if bands else [],
    }


@plot
def _ranking(canvas: Canvas, systems: dict[str, Estimate]) -> str:
    [axes], places = canvas.panels(1, 0.8 + 0.35 * len(systems)), range(len(systems))
    means, margins = [e.mean for e in systems.values()], [e.margin or 0 for e in systems.values()]
    axes.errorbar(means, places, xerr=margins, fmt="o", color=COLOURS[0])
    canvas.name_rows(axes, list(systems))
    axes.set(xlabel="Predicted content rating, 1 to 5")
    axes.grid(axis="y")
    return "Each system's predicted content rating, with its 95% interval."


@plot
def _calibration(canvas: Canvas, bands: Sequence[Band]) -> str:
    [axes] = canvas.panels(1, 3.4, across=2)
    axes.plot([0, 1], [0, 1], color=COLOURS[6], linewidth=0.8, linestyle="--")
    margins = [band.leniency.margin or 0 for band in bands]
    axes.errorbar([b.predicted for b in bands], [b.liked for b in bands], yerr=margins, fmt="o", color=COLOURS[0])
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xlabel="Predicted chance of a like", ylabel="Liked by people")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return "A calibrated judge lies on the dashed line, and a lenient one below it."
