"""One training run, from the answers read to the model and what was found."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped, unused-ignore]

from legato.errors import InvalidArgumentError
from legato.values import Origin
from legato_lab.training import analyses, notes
from legato_lab.training.agreement import like_figures
from legato_lab.training.panel import Panel
from legato_lab.training.raters import screen
from legato_lab.training.results import FittedParameter, Results
from legato_lab.training.sources import Sources
from legato_lab.training.validation import FOLDS, Predictions, Validation, compare, factors_to_hold_out
from legato_model.fitting.fit import Fit, fit
from legato_model.fitting.ratings import CHANNELS, CONTENT, LIKE, OVERALL, RESPONSIVENESS, Codes, assign_folds
from legato_model.manifest import Manifest
from legato_model.model import Model
from legato_model.parameters import PRIORS

# Given a stage's name and its number of steps, gives a function to call with each amount done.
Progress = Callable[[str, float | None], AbstractContextManager[Callable[[float], None]]]


class Run(NamedTuple):
    model: Model
    results: Results
    panel: Panel
    # Each answer's fold, and what was predicted for it while that fold was held out. Empty with a single person.
    folds: Codes
    held_out: Predictions


def train(
    sources: Sources,
    *,
    shipped: Model | None,
    seed: int,
    simulated: bool,
    origin: str,
    progress: Progress,
) -> Run:
    """`shipped` is scored on the same ratings, for `legato model publish` to compare with."""
    panel, left_out = _usable(sources)
    panel, rejected, screened_raters = screen(panel)
    ratings, simulated = panel.ratings, simulated or any(answer.simulated for answer in panel.answers)
    counts = ratings.usable.sum(axis=0)
    # The channel that the analyses are about.
    headline = next(c for c in (OVERALL, LIKE, RESPONSIVENESS, CONTENT) if counts[c] >= counts.max() / 2)
    people, raters = len(np.unique(ratings.person)), len(np.unique(ratings.rater))
    fold_count = min(FOLDS, people) if people > 1 else 0
    folds = assign_folds(ratings.person, max(fold_count, 1), seed)
    references = {**({"shipped": shipped} if shipped else {}), "prior": Model.build(Manifest())}
    level_fits = sum(len(panel.levels[factor].labels) for factor in factors_to_hold_out(panel, headline))

    # One thread, so that sums come out the same on any number of cores.
    with threadpool_limits(1), progress("Fitting and validating", 1 + fold_count + level_fits / 4) as advance:
        fitted = fit(ratings, origin=Origin.SIMULATED_RATINGS if simulated else Origin.HUMAN_RATINGS, seed=seed)
        advance(1)
        by_rater = Validation(panel, references, seed, lambda: advance(1))
        held_out = by_rater.unseen_raters(folds) if fold_count else {}
        ablation = list(by_rater.ablation(folds, headline))
        by_level = Validation(panel, references, seed, lambda: advance(1 / 4))
        unseen_levels = list(by_level.unseen_levels(headline, fitted.tree_configs))

    liked = ratings.usable[:, LIKE]
    kind = "simulated answers" if simulated else "rated answers"
    results = Results(
        model_version="",
        origin=origin or f"Fitted to {len(ratings):,} {kind} from {raters:,} raters, in {', '.join(sources.names)}.",
        simulated=simulated,
        seed=seed,
        answers=len(ratings),
        raters=raters,
        folds=fold_count,
        assumptions=[
            *sources.notes,
            *left_out,
            *notes.assumptions(panel, sources.assumed_tokens, fitted.speed_confounded),
        ],
        warnings=[],
        rejected=rejected,
        parameters=_parameters(fitted),
        unseen_raters={CHANNELS[c]: compare(panel, held_out, c) for c in panel.channels if held_out and c != LIKE},
        likes={
            name: like_figures(values[liked, LIKE], ratings.given[liked, LIKE])
            for name, values in held_out.items()
            if liked.any()
        },
        unseen_levels=unseen_levels,
        level_means=list(analyses.level_means(panel)),
        ablation=ablation,
        components=analyses.components(panel),
        trait_effects=analyses.trait_effects(panel, sorted({headline, RESPONSIVENESS}.intersection(panel.channels))),
    )
    model = Model.build(
        replace(fitted.model.manifest, origin=results.origin, metrics=_metrics(results)), fitted.boosters
    )
    results.model_version, results.warnings = model.version, list(notes.warnings(panel, results, screened_raters))
    return Run(model, results, panel, folds, held_out)


def _usable(sources: Sources) -> tuple[Panel, list[str]]:
    """The answers that can be learnt from, and notes that name the others."""
    finished = [answer for answer in sources.answers if not answer.failed]
    left_out = notes.left_out([answer for answer in sources.answers if answer.failed], "whose source failed")
    rated = np.array(Panel(finished).ratings.usable.any(axis=1) if finished else [], bool)
    left_out += notes.left_out(Panel(finished).only(~rated).answers, "with no rating or thumb to learn from")
    if not rated.any():
        raise InvalidArgumentError(" ".join([f"{', '.join(sources.names)}: has no ratings to learn from.", *left_out]))
    return Panel(finished).only(rated), left_out


def _parameters(fitted: Fit) -> dict[str, FittedParameter]:
    values = fitted.model.manifest.parameters
    return {name: FittedParameter(p.value, values[name], fitted.parameter_sd.get(name)) for name, p in PRIORS.items()}


def _metrics(results: Results) -> dict[str, float]:
    """The held-out figures that are stored in the model's manifest."""
    figures: dict[str, float | None] = {}
    for name, prefix in (("legato", ""), ("shipped", "shipped."), ("prior", "prior.")):
        for target, views in results.unseen_raters.items():
            if found := views["as_given"].get(name):
                figures |= {f"{prefix}{target}.{key}": getattr(found, key) for key in ("rmse", "srcc", "plcc", "krcc")}
        if likes := results.likes.get(name):
            keys = ("log_loss", "calibration_error", "balanced_accuracy")
            figures |= {f"{prefix}like.{key}": getattr(likes, key) for key in keys}
    return {key: round(value, 4) for key, value in figures.items() if value is not None}
