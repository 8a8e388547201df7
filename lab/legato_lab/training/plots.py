"""The plots of the training report."""

import numpy as np
from matplotlib.axes import Axes

from legato_lab.pages import COLOURS, Canvas, Plot, plot
from legato_lab.training import text
from legato_lab.training.raters import FEWEST_FOR_MEAN
from legato_lab.training.results import Results
from legato_lab.training.run import Run
from legato_lab.training.validation import condition_means
from legato_model.fitting.ratings import CHANNELS

_GREY = "#9aa3ad"
_CHANNEL_COLOURS = dict(zip(CHANNELS, COLOURS, strict=False))


def training_plots(run: Run) -> dict[str, list[Plot]]:
    results = run.results
    averaged = [target for target, views in results.unseen_raters.items() if "condition_means" in views]
    kinds_of_mean = sorted({mean.target == "like" for mean in results.level_means})
    with_traits = {effect.target for effect in results.trait_effects}
    return {
        text.VIEWS["condition_means"]: [_predicted_against_rated(run, averaged)] if averaged else [],
        text.LIKES: [_calibration(results)] if results.likes else [],
        text.LEVEL_MEANS: [_level_means(results, likes=likes) for likes in kinds_of_mean],
        text.ABLATION: [_ablation(results)] if results.ablation else [],
        text.COMPONENTS: [_components(results)] if results.components else [],
        text.TRAITS: [_trait_effects(results, target) for target in CHANNELS if target in with_traits],
    }


@plot
def _predicted_against_rated(canvas: Canvas, run: Run, targets: list[str]) -> str:
    for axes, target in zip(canvas.panels(len(targets), 3.1, across=3), targets, strict=True):
        channel = CHANNELS.index(target)
        rated = run.panel.ratings.usable[:, channel]
        condition = run.panel.condition[rated]
        given = condition_means(condition, run.panel.ratings.given[rated, channel])
        for name, colour in (("prior", _GREY), ("legato", COLOURS[0])):
            predicted = condition_means(condition, run.held_out[name][rated, channel])
            axes.scatter(predicted, given, s=12, color=colour, alpha=0.7, linewidths=0, label=text.PREDICTORS[name])
        _diagonal(axes, 1, 5)
        axes.set(title=target.capitalize(), xlabel="Predicted", ylabel="Rated", xticks=range(1, 6), yticks=range(1, 6))
    canvas.figure.axes[0].legend(loc="upper left", handletextpad=0)
    return f"Each dot is the mean of a condition with {FEWEST_FOR_MEAN} ratings or more."


@plot
def _calibration(canvas: Canvas, results: Results) -> str:
    [axes] = canvas.panels(1, 3.4, across=2)
    for name, colour in (("prior", _GREY), ("lightgbm", COLOURS[1]), ("legato", COLOURS[0])):
        predicted, liked = zip(*results.likes[name].calibration, strict=True)
        axes.plot(predicted, liked, "o-", color=colour, markersize=4, linewidth=1.2, label=text.PREDICTORS[name])
    _diagonal(axes, 0, 1)
    axes.set(xlabel="Predicted chance of a like", ylabel="Share liked")
    axes.legend(loc="upper left")
    return "Calibration on unseen raters, in bins of about equal size. The diagonal is perfect."


@plot
def _level_means(canvas: Canvas, results: Results, *, likes: bool) -> str:
    means = [mean for mean in results.level_means if (mean.target == "like") == likes]
    factors = list(dict.fromkeys(mean.factor for mean in means))
    targets = list(dict.fromkeys(mean.target for mean in means))
    panels = canvas.panels(len(factors), 2.4, across=3, sharey=True)
    low, high = (0, 1) if likes else (1, 5)
    for axes, factor in zip(panels, factors, strict=True):
        labels = list(dict.fromkeys(mean.level for mean in means if mean.factor == factor))
        for place, target in enumerate(targets):
            shown = [mean for mean in means if (mean.factor, mean.target) == (factor, target)]
            at = [labels.index(mean.level) + 0.07 * (place - (len(targets) - 1) / 2) for mean in shown]
            reach = [max(mean.interval[1] - mean.mean, 0) if mean.interval else 0 for mean in shown]
            colour, values = _CHANNEL_COLOURS[target], [mean.mean for mean in shown]
            axes.errorbar(at, values, reach, fmt="o-", color=colour, ms=3.5, lw=1.2, label=target.capitalize())
        axes.set_xticks(range(len(labels)), labels)
        axes.set(title=factor, ylim=(low, high), xlim=(-0.5, len(labels) - 0.5))
        axes.set_ylabel("Share liked" if likes else "Mean rating")
        axes.grid(axis="y")
    if not likes:
        columns = 2 if canvas.narrow else 3
        canvas.figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper left", ncols=columns)
    what = "The share of likes" if likes else "The mean rating"
    return f"{what} at each level, with 95% intervals that count each person once."


@plot
def _ablation(canvas: Canvas, results: Results) -> str:
    ranked = sorted(results.ablation, key=lambda left: -left.rmse_without)
    [axes] = canvas.panels(1, 0.7 + 0.35 * len(ranked))
    rises = [left.rmse_without - left.rmse_with for left in ranked]
    bars = axes.barh(range(len(ranked)), rises, color=COLOURS[0], height=0.6)
    canvas.name_rows(axes, [left.factor for left in ranked])
    axes.bar_label(bars, fmt="%+.3f", padding=4)
    axes.margins(x=0.35 if canvas.narrow else 0.12)
    axes.set_xlabel(f"Rise in error from {ranked[0].rmse_with:.3f}")
    return (
        f"The root-mean-square error ({ranked[0].target}) on unseen raters of plain LightGBM on the factors alone, "
        "refitted without each one."
    )


@plot
def _components(canvas: Canvas, results: Results) -> str:
    names = list(results.components[0].loadings)
    panels = canvas.panels(len(results.components), 0.8 + 0.3 * len(names), sharey=True)
    for number, (axes, component) in enumerate(zip(panels, results.components, strict=True), 1):
        loadings = np.array(list(component.loadings.values()))
        axes.barh(range(len(names)), loadings, color=[COLOURS[int(value <= 0)] for value in loadings], height=0.6)
        axes.axvline(0, color=_GREY, linewidth=0.8)
        axes.set(
            title=f"Component {number}\n{component.variance_share:.0%} of variance", xlim=(-1, 1), xticks=(-1, 0, 1)
        )
        canvas.name_rows(axes, names)
    return "The correlation of each factor and rating with the first principal components."


@plot
def _trait_effects(canvas: Canvas, results: Results, target: str) -> str:
    effects = [effect for effect in results.trait_effects if effect.target == target]
    factors, traits = sorted({e.factor for e in effects}), sorted({e.trait for e in effects})
    panes = canvas.panels(len(factors), 0.7 + 0.35 * len(traits), sharex=True, sharey=True)
    for effect in effects:
        axes, at = panes[factors.index(effect.factor)], traits.index(effect.trait)
        colour = COLOURS[3] if effect.found else COLOURS[6]
        axes.plot(effect.difference_interval, (at, at), color=colour, linewidth=1.2)
        axes.plot(effect.change[0] - effect.change[1], at, "o", color=colour, markersize=4)
    for axes, factor in zip(panes, factors, strict=True):
        axes.axvline(0, color=_GREY, linewidth=0.8, zorder=0)
        axes.set_title(factor)
    sides = {effect.trait: " / ".join(side.split()[0] for side in effect.sides).capitalize() for effect in effects}
    canvas.name_rows(panes[0], [sides[trait] for trait in traits])
    return (
        f"{target.capitalize()}: the first side's change less the second's, with uncorrected 95% intervals. "
        "Red marks an effect that was found."
    )


def _diagonal(axes: Axes, low: float, high: float) -> None:
    margin = (high - low) * 0.03
    axes.plot((low, high), (low, high), color=_GREY, linewidth=0.8, linestyle=":", zorder=0)
    axes.set(xlim=(low - margin, high + margin), ylim=(low - margin, high + margin))
