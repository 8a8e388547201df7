"""The training report, as one HTML page."""

from pathlib import Path

from legato_lab.pages import render_page
from legato_lab.training import plots, summary
from legato_lab.training.analyses import FAMILY_ERROR_RATE
from legato_lab.training.run import Run
from legato_model.fitting import CHANNELS


def render_report(run: Run) -> str:
    results, manifest = run.results, run.model.manifest
    averaged = [target for target, views in results.unseen_raters.items() if "condition_means" in views]
    kinds_of_mean = sorted({mean.target == "like" for mean in results.level_means})
    with_traits = {effect.target for effect in results.trait_effects}
    return render_page(
        Path(__file__).with_name("report.html"),
        title="Training report" + (" (simulated ratings)" if results.simulated else ""),
        results=results,
        manifest=manifest,
        tree_count=run.model.tree_count,
        headline=CHANNELS[run.headline],
        false_alarms=f"{FAMILY_ERROR_RATE:.0%}",
        summary=summary,
        findings=list(summary.findings(results, manifest)),
        shipped_note=summary.SHIPPED_NOTE if "shipped" in run.held_out else "",
        scatter=plots.predicted_against_rated(run, averaged) if averaged else None,
        calibration=plots.calibration(results) if results.likes else None,
        level_plots=[plots.level_means(results, likes=likes) for likes in kinds_of_mean],
        ablation=plots.ablation(results) if results.ablation else None,
        components=plots.components(results) if results.components else None,
        trait_plots=[plots.trait_effects(results, target) for target in CHANNELS if target in with_traits],
    )
