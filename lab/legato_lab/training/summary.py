"""A run's results as sentences and tables of text, for the terminal and the report alike."""

from collections.abc import Iterator, Mapping

from legato.values import Origin
from legato_lab.reports.document import Sheet
from legato_lab.training.parameter_names import parameter_name
from legato_lab.training.results import Agreement, Results, TraitEffect
from legato_model.manifest import Manifest

PREDICTORS = {
    "legato": "This model",
    "shipped": "Shipped model*",
    "prior": "Prior",
    "linear": "Linear",
    "lightgbm": "Plain LightGBM",
    "neural": "Neural network",
}
VIEWS = {"as_given": "Single ratings", "bias_removed": "With bias removed", "condition_means": "Condition means"}
MEASURES = {"srcc": "Spearman", "plcc": "Pearson", "krcc": "Kendall", "rmse": "RMS error"}
GLOSSARY = (
    "Spearman's rank correlation (SRCC), Pearson's linear correlation (PLCC) and Kendall's rank correlation (KRCC) are "
    "better higher. The root-mean-square error (RMSE), in points, is better lower."
)
SHIPPED_NOTE = (
    "* The shipped model is not refitted here. Where these ratings are among those that it was fitted to, such as "
    "ExpertQA's, it has seen them and its figures flatter it. It is therefore not ranked with the others."
)
_ORIGINS = {
    Origin.PRIOR: "is the prior",
    Origin.HUMAN_RATINGS: "is fitted to people's ratings",
    Origin.SIMULATED_RATINGS: "is fitted to simulated ratings",
}


def figure(value: float | None, form: str = ".3f") -> str:
    return "–" if value is None else format(value, form)


def findings(results: Results, manifest: Manifest) -> Iterator[str]:
    basis = manifest.basis
    yield f"The content part {_ORIGINS[basis.content]}. The delivery part {_ORIGINS[basis.delivery]}."
    for target, views in results.unseen_raters.items():
        ours, prior = views["as_given"]["legato"], views["as_given"]["prior"]
        yield (
            f"{target.capitalize()}, on unseen raters: root-mean-square error {ours.rmse:.2f} (the prior's is "
            f"{prior.rmse:.2f}) and Spearman rank correlation {figure(ours.srcc, '.2f')} ({figure(prior.srcc, '.2f')})."
        )
    if likes := results.likes.get("legato"):
        yield (
            f"Likes, on unseen raters: balanced accuracy {figure(likes.balanced_accuracy, '.2f')} "
            f"and calibration error {likes.calibration_error:.3f}."
        )
    found = [effect for effect in results.trait_effects if effect.found]
    yield from map(_trait_finding, found)
    if results.trait_effects and not found:
        yield f"No effect of MBTI or patience was found, in {len(results.trait_effects)} comparisons."


def at_prior(results: Results) -> str:
    names = [parameter_name(name).lower() for name, parameter in results.parameters.items() if parameter.sd is None]
    return f"Left at the prior, as these ratings cannot inform them: {'; '.join(names)}." if names else ""


def best(by_predictor: Mapping[str, Agreement], measure: str) -> str:
    """Among the predictors that cannot have seen the ratings."""
    ranked = [found for name, found in by_predictor.items() if name != "shipped"]
    values = [value for found in ranked if (value := getattr(found, measure)) is not None]
    return figure((min if measure == "rmse" else max)(values)) if values else ""


def agreement_table(by_predictor: Mapping[str, Agreement]) -> Sheet:
    rows = [[PREDICTORS[name], *(figure(getattr(a, m)) for m in MEASURES)] for name, a in by_predictor.items()]
    return Sheet(["Predictor", *MEASURES.values()], rows)


def likes_table(results: Results) -> Sheet:
    keys = ("like_recall", "dislike_recall", "balanced_accuracy", "calibration_error", "log_loss")
    rows = [[PREDICTORS[name], *(figure(getattr(f, key)) for key in keys)] for name, f in results.likes.items()]
    return Sheet(["Predictor", *(key.replace("_", " ").capitalize() for key in keys)], rows)


def levels_table(results: Results) -> Sheet:
    names = list(results.unseen_levels[0].rmse) if results.unseen_levels else []
    rows = [[held.factor, *map(figure, held.rmse.values())] for held in results.unseen_levels]
    return Sheet(["Factor", *(PREDICTORS[name] for name in names)], rows)


def traits_table(results: Results) -> Sheet:
    rows = [
        [
            *(" / ".join(effect.sides).capitalize(), effect.factor, effect.target.capitalize()),
            "{} / {}".format(*effect.people),
            "{:+.2f} / {:+.2f}".format(*effect.change),
            "{:+.2f} to {:+.2f}".format(*effect.difference_interval),
            "< 0.001" if effect.p_value < 0.001 else f"{effect.p_value:.3f}",
        ]
        for effect in results.trait_effects
    ]
    return Sheet(["Sides", "Factor", "Rating", "People", "Change", "Difference, 95%", "Corrected p"], rows, labels=3)


def parameters_table(results: Results) -> Sheet:
    rows = [
        [parameter_name(name), f"{p.prior:.3g}", f"{p.value:.3g}", f"{p.sd:.2g}"]
        for name, p in results.parameters.items()
        if p.sd is not None
    ]
    return Sheet(["Parameter", "Prior", "Fitted", "Standard deviation"], rows)


def _trait_finding(effect: TraitEffect) -> str:
    rating = "the chance of a like" if effect.target == "like" else f"the {effect.target} rating"
    return (
        f"{effect.factor.partition(',')[0]}, from low to high, moves {rating} by {effect.change[0]:+.2f} for "
        f"{effect.sides[0]} and by {effect.change[1]:+.2f} for {effect.sides[1]}."
    )
