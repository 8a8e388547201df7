"""A training run in words and tables."""

from collections.abc import Iterator, Mapping

from legato_lab.reports.document import Document, Section, Sheet, describe_basis, figure
from legato_lab.training.analyses import FAMILY_ERROR_RATE
from legato_lab.training.parameter_names import PARAMETER_NAMES
from legato_lab.training.results import Agreement, Results, TraitEffect
from legato_lab.training.run import Run

PREDICTORS = {
    "legato": "This model",
    "shipped": "Shipped model*",
    "prior": "Prior",
    "linear": "Linear",
    "lightgbm": "Plain LightGBM",
    "neural": "Neural network",
}
VIEWS = {
    "as_given": "Single ratings, on unseen raters",
    "bias_removed": "With each rater's bias removed",
    "condition_means": "Means of each combination of the factors' levels",
}
LIKES = "Likes, on unseen raters"
LEVEL_MEANS = "Ratings by factor level"
ABLATION = "Leaving out one factor"
COMPONENTS = "Principal components"
TRAITS = "Sensitivity by MBTI axis and patience"
_MEASURES = {"srcc": "Spearman", "plcc": "Pearson", "krcc": "Kendall", "rmse": "RMS error"}
_SHIPPED_NOTE = (
    "* The shipped model is not refitted here. Where these ratings are among those that it was fitted to, such as "
    "ExpertQA's, it has seen them and its figures flatter it. It is therefore not ranked with the others."
)


def training_document(run: Run) -> Document:
    results = run.results
    title = "Training report" + (" (simulated ratings)" if results.simulated else "")
    lead = f"{results.origin} Model {results.model_version}, seed {results.seed}."
    return Document(title, lead, list(_findings(run)), list(_sections(run)), results.warnings)


def _findings(run: Run) -> Iterator[str]:
    results = run.results
    yield f"The model's {describe_basis(run.model.manifest.basis)}."
    for target, views in results.unseen_raters.items():
        ours, prior = views["as_given"]["legato"], views["as_given"]["prior"]
        yield (
            f"{target.capitalize()}, on unseen raters: root-mean-square error {ours.rmse:.2f} (the prior's is "
            f"{prior.rmse:.2f}) and Spearman rank correlation {figure(ours.srcc)} ({figure(prior.srcc)})."
        )
    if likes := results.likes.get("legato"):
        yield (
            f"Likes, on unseen raters: balanced accuracy {figure(likes.balanced_accuracy)} "
            f"and calibration error {likes.calibration_error:.3f}."
        )
    found = [effect for effect in results.trait_effects if effect.found]
    yield from map(_trait_finding, found)
    if results.trait_effects and not found:
        yield f"No effect of MBTI or patience was found, in {len(results.trait_effects)} comparisons."


def _trait_finding(effect: TraitEffect) -> str:
    rating = "the chance of a like" if effect.target == "like" else f"the {effect.target} rating"
    return (
        f"{effect.factor.partition(',')[0]}, from low to high, moves {rating} by {effect.change[0]:+.2f} for "
        f"{effect.sides[0]} and by {effect.change[1]:+.2f} for {effect.sides[1]}."
    )


def _sections(run: Run) -> Iterator[Section]:
    results = run.results
    footnote = [_SHIPPED_NOTE] if "shipped" in run.held_out else []
    yield from _unseen_raters(results, footnote)
    if results.likes:
        yield _likes(results, footnote)
    if results.unseen_levels:
        yield _unseen_levels(results, footnote)
    if results.level_means:
        note = "Plain means, with nothing controlled for. A factor with many values is cut at its quartiles."
        yield Section(LEVEL_MEANS, notes=[note], page_only=True)
    if results.ablation:
        yield Section(ABLATION, page_only=True)
    if results.components:
        yield Section(COMPONENTS, page_only=True)
    if results.trait_effects:
        yield from _traits(results.trait_effects)
    yield _model(run)
    if results.rejected:
        reasons = [f"{rejection.rater}: {rejection.reason}." for rejection in results.rejected]
        yield Section("Raters left out of the fit and the figures", notes=reasons)
    if results.assumptions:
        yield Section("What was assumed", notes=results.assumptions)


def _unseen_raters(results: Results, footnote: list[str]) -> Iterator[Section]:
    notes = [
        f"Each rating was predicted by a fit that had seen nothing of that person, in {results.folds} folds.",
        "Spearman's rank correlation (SRCC), Pearson's linear correlation (PLCC) and Kendall's rank correlation (KRCC) "
        "are better higher. The root-mean-square error (RMSE), in points, is better lower. ▸ marks the best.",
        *footnote,
    ]
    for view, heading in VIEWS.items():
        rows = []
        for target, views in results.unseen_raters.items():
            if view in views:
                rows += [[f"{target.capitalize()} (n={views[view]['legato'].count:,})"], *agreement_rows(views[view])]
        if rows:
            sheet, first = Sheet(["Predictor", *_MEASURES.values()], rows), view == "as_given"
            yield Section(heading, sheet, notes if first else (), page_only=not first)


def agreement_rows(by_predictor: Mapping[str, Agreement]) -> list[list[str]]:
    """Marks the best figures, among the predictors that cannot have seen the ratings."""

    def cell(name: str, measure: str) -> str:
        values = [getattr(found, measure) for other, found in by_predictor.items() if other != "shipped"]
        best = (min if measure == "rmse" else max)((value for value in values if value is not None), default=None)
        text = figure(getattr(by_predictor[name], measure), ".3f")
        return f"▸ {text}" if name != "shipped" and best is not None and text == figure(best, ".3f") else text

    return [[PREDICTORS[name], *(cell(name, measure) for measure in _MEASURES)] for name in by_predictor]


def _likes(results: Results, footnote: list[str]) -> Section:
    keys = ("like_recall", "dislike_recall", "balanced_accuracy", "calibration_error", "log_loss")
    rows = [[PREDICTORS[name], *(figure(getattr(f, key), ".3f") for key in keys)] for name, f in results.likes.items()]
    ours = results.likes["legato"]
    notes = [
        f"Of {ours.count:,} thumbs, {ours.threshold:.0%} were likes. A chance above that share predicts a like.",
        "Like recall is the share of likes that were predicted, and balanced accuracy the mean of the two recalls.",
        "Calibration error is the mean gap between chance and share liked. It and log loss are better lower.",
    ]
    columns = ["Predictor", *(key.replace("_", " ").capitalize() for key in keys)]
    return Section(LIKES, Sheet(columns, rows), notes + footnote)


def _unseen_levels(results: Results, footnote: list[str]) -> Section:
    first = results.unseen_levels[0]
    rows = [[held.factor, *(f"{error:.3f}" for error in held.rmse.values())] for held in results.unseen_levels]
    notes = [
        f"Root-mean-square error ({first.target}) when each level of a factor is predicted from its other levels.",
        "The raters are the same, so the baselines are not shown their traits.",
    ]
    columns = ["Factor", *(PREDICTORS[name] for name in first.rmse)]
    return Section("On unseen levels", Sheet(columns, rows), notes + footnote, page_only=True)


def _traits(effects: list[TraitEffect]) -> Iterator[Section]:
    rows = [
        [
            *(" / ".join(effect.sides).capitalize(), effect.factor, effect.target.capitalize()),
            "{} / {}".format(*effect.people),
            "{:+.2f} / {:+.2f}".format(*effect.change),
            "{:+.2f} to {:+.2f}".format(*effect.difference_interval),
            "< 0.001" if effect.p_value < 0.001 else f"{effect.p_value:.3f}",
        ]
        for effect in effects
    ]
    columns = ["Sides", "Factor", "Rating", "People", "Change", "Difference, 95%", "Corrected p"]
    notes = [
        "The change is how far a rating moves from a factor's low end to its high end, within one rater.",
        f"An effect is found where its p, corrected for all {len(effects)} comparisons, is under {FAMILY_ERROR_RATE}.",
    ]
    yield Section(TRAITS, notes=notes, page_only=True)
    yield Section("All comparisons of traits", Sheet(columns, rows, labels=3), page_only=True)


def _model(run: Run) -> Section:
    named = {PARAMETER_NAMES[name]: parameter for name, parameter in run.results.parameters.items()}
    rows = [[name, f"{p.prior:.3g}", f"{p.value:.3g}", f"{p.sd:.2g}"] for name, p in named.items() if p.sd is not None]
    weights = ", ".join(f"{alpha:g} for {target}" for target, alpha in run.model.manifest.alpha.items())
    notes = [f"It has {run.model.tree_count} trees. The weight of the curves against the trees is {weights}."]
    if at_prior := [name.lower() for name, parameter in named.items() if parameter.sd is None]:
        notes.append(f"Left at the prior, as these ratings cannot inform them: {'; '.join(at_prior)}.")
    sheet = Sheet(["Parameter", "Prior", "Fitted", "Standard deviation"], rows)
    return Section("The model", sheet if rows else None, notes, page_only=True)
