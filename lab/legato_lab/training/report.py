"""The training report, as one HTML page."""

from pathlib import Path

from legato_lab.pages import render_page
from legato_lab.training import plots, summary
from legato_lab.training.analyses import FALSE_ALARMS
from legato_lab.training.run import Run
from legato_model.fitting import CHANNELS


def render_report(run: Run) -> str:
    results, manifest = run.results, run.model.manifest
    return render_page(
        Path(__file__).with_name("report.html"),
        title="Training report" + (" (simulated ratings)" if results.simulated else ""),
        results=results,
        manifest=manifest,
        tree_count=run.model.tree_count,
        headline=CHANNELS[run.headline],
        false_alarms=f"{FALSE_ALARMS:.0%}",
        summary=summary,
        findings=list(summary.findings(results, manifest)),
        scatter=plots.predicted_against_rated(run),
        calibration=plots.calibration(results),
        level_plots=list(filter(None, (plots.level_means(results, likes=likes) for likes in (False, True)))),
        ablation=plots.ablation(results),
        components=plots.components(results),
        trait_plots=list(filter(None, (plots.trait_effects(results, target) for target in CHANNELS))),
    )
