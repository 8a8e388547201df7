"""The plots of the training report."""

import numpy as np
from matplotlib.axes import Axes

from legato_lab.pages import COLOURS, Plot, inline, new_figure
from legato_lab.training.raters import FEWEST_FOR_MEAN
from legato_lab.training.results import Results
from legato_lab.training.run import Run
from legato_lab.training.summary import PREDICTORS
from legato_lab.training.validation import condition_means
from legato_model.fitting import CHANNELS

_GREY = "#9aa3ad"
_CHANNEL_COLOURS = dict(zip(CHANNELS, COLOURS, strict=False))


def predicted_against_rated(run: Run) -> Plot | None:
    targets = [target for target, views in run.results.unseen_raters.items() if "condition_means" in views]
    if not targets:
        return None
    figure = new_figure(height_in=3.1)
    for index, target in enumerate(targets):
        axes, channel = figure.add_subplot(1, max(len(targets), 3), index + 1), CHANNELS.index(target)
        rated = run.panel.ratings.usable[:, channel]
        condition = run.panel.condition[rated]
        given = condition_means(condition, run.panel.ratings.given[rated, channel])
        for name, colour in (("prior", _GREY), ("legato", COLOURS[0])):
            predicted = condition_means(condition, run.held_out[name][rated, channel])
            axes.scatter(predicted, given, s=12, color=colour, alpha=0.7, linewidths=0, label=PREDICTORS[name])
        _diagonal(axes, 1, 5)
        axes.set(title=target.capitalize(), xlabel="Predicted", ylabel="Rated", xticks=range(1, 6), yticks=range(1, 6))
    figure.axes[0].legend(loc="upper left", handletextpad=0)
    return inline(figure, f"Each dot is the mean of a condition with {FEWEST_FOR_MEAN} ratings or more.")


def calibration(results: Results) -> Plot | None:
    if not results.likes:
        return None
    figure = new_figure(height_in=3.4)
    axes = figure.add_subplot(1, 2, 1)
    for name, colour in (("prior", _GREY), ("lightgbm", COLOURS[1]), ("legato", COLOURS[0])):
        predicted, liked = zip(*results.likes[name].calibration, strict=True)
        axes.plot(predicted, liked, "o-", color=colour, markersize=4, linewidth=1.2, label=PREDICTORS[name])
    _diagonal(axes, 0, 1)
    axes.set(xlabel="Predicted chance of a like", ylabel="Share liked")
    axes.legend(loc="upper left")
    return inline(figure, "Calibration on unseen raters, in bins of about equal size. The diagonal is perfect.")


def level_means(results: Results, *, likes: bool) -> Plot | None:
    means = [mean for mean in results.level_means if (mean.target == "like") == likes]
    factors = list(dict.fromkeys(mean.factor for mean in means))
    if not factors:
        return None
    rows, targets = -(-len(factors) // 3), list(dict.fromkeys(mean.target for mean in means))
    figure = new_figure(height_in=2.3 * rows + 0.3)
    low, high = (0, 1) if likes else (1, 5)
    for index, factor in enumerate(factors):
        axes = figure.add_subplot(rows, 3, index + 1)
        labels = list(dict.fromkeys(mean.level for mean in means if mean.factor == factor))
        for place, target in enumerate(targets):
            shown = [mean for mean in means if (mean.factor, mean.target) == (factor, target)]
            at = [labels.index(mean.level) + 0.07 * (place - (len(targets) - 1) / 2) for mean in shown]
            reach = [mean.interval[1] - mean.mean if mean.interval else 0 for mean in shown]
            colour, values = _CHANNEL_COLOURS[target], [mean.mean for mean in shown]
            axes.errorbar(at, values, reach, fmt="o-", color=colour, ms=3.5, lw=1.2, label=target.capitalize())
        axes.set_xticks(range(len(labels)), labels, fontsize=7.5)
        axes.set(title=factor, ylim=(low, high), xlim=(-0.5, len(labels) - 0.5))
        axes.set_ylabel(("Share liked" if likes else "MOS") if index % 3 == 0 else "")
        axes.grid(axis="y")
    if not likes:
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=3)
    what = "The share of likes" if likes else "The mean rating"
    return inline(figure, f"{what} at each level, with 95% intervals that count each person once.")


def ablation(results: Results) -> Plot | None:
    if not results.ablation:
        return None
    ranked = sorted(results.ablation, key=lambda left: left.rmse_without)
    figure = new_figure(height_in=0.7 + 0.32 * len(ranked))
    axes = figure.add_subplot()
    rises = [left.rmse_without - left.rmse_with for left in ranked]
    bars = axes.barh([left.factor for left in ranked], rises, color=COLOURS[0], height=0.6)
    axes.bar_label(bars, fmt="%+.3f", padding=4)
    axes.margins(x=0.12)
    axes.set_xlabel(f"Rise in RMSE ({ranked[0].target}) from {ranked[0].rmse_with:.3f}")
    return inline(figure, "Plain LightGBM on the factors alone, refitted without each one and scored on unseen raters.")


def components(results: Results) -> Plot | None:
    if not results.components:
        return None
    names = list(results.components[0].loadings)
    figure = new_figure(height_in=0.8 + 0.25 * len(names))
    for index, component in enumerate(results.components):
        axes = figure.add_subplot(1, len(results.components), index + 1)
        loadings = np.array(list(component.loadings.values()))
        axes.barh(names, loadings, color=[COLOURS[0] if value > 0 else COLOURS[1] for value in loadings], height=0.6)
        axes.axvline(0, color=_GREY, linewidth=0.8)
        axes.set(title=f"PC{index + 1}: {component.variance_share:.0%} of variance", xlim=(-1, 1), xticks=(-1, 0, 1))
        axes.invert_yaxis()
        axes.tick_params(axis="y", labelleft=index == 0, length=0)
    return inline(figure, "The correlation of each factor and rating with the first principal components.")


def trait_effects(results: Results, target: str) -> Plot | None:
    effects = [effect for effect in results.trait_effects if effect.target == target]
    if not effects:
        return None
    factors, traits = sorted({e.factor for e in effects}), sorted({e.trait for e in effects})
    figure = new_figure(height_in=1 + 0.3 * len(traits))
    panes = figure.subplots(1, len(factors), sharex=True, sharey=True, squeeze=False)[0]
    for effect in effects:
        axes, at = panes[factors.index(effect.factor)], traits.index(effect.trait)
        colour = COLOURS[3] if effect.found else COLOURS[6]
        axes.plot(effect.difference_interval, (at, at), color=colour, linewidth=1.2)
        axes.plot(effect.change[0] - effect.change[1], at, "o", color=colour, markersize=4)
    for axes, factor in zip(panes, factors, strict=True):
        axes.axvline(0, color=_GREY, linewidth=0.8, zorder=0)
        axes.set_title(factor)
    panes[0].set_yticks(range(len(traits)), [name.replace("Patience", "Patient/impatient") for name in traits])
    panes[0].set_ylim(len(traits) - 0.5, -0.5)
    return inline(
        figure,
        f"{target.capitalize()}: the first side's change less the second's, with uncorrected 95% intervals. "
        "Red marks an effect that was found.",
    )


def _diagonal(axes: Axes, low: float, high: float) -> None:
    margin = (high - low) * 0.03
    axes.plot((low, high), (low, high), color=_GREY, linewidth=0.8, linestyle=":", zorder=0)
    axes.set(xlim=(low - margin, high + margin), ylim=(low - margin, high + margin))
