"""What a run assumed, and what it could not check, in words."""

from collections.abc import Iterator, Sequence

import numpy as np

from legato.values.answer import TYPICAL_ACCURACY, TYPICAL_DENSITY
from legato_lab.tables import name_key
from legato_lab.training.analyses import FEWEST_PER_SIDE
from legato_lab.training.answers import TrainingAnswer
from legato_lab.training.panel import Panel
from legato_lab.training.results import Results
from legato_model.columns import TARGETS
from legato_model.fitting.ratings import CHANNELS, LIKE, OVERALL, RESPONSIVENESS

_MOST_NAMED = 3
# With fewer than these, a held-out correlation is uncertain by more than about 0.2.
_ROUGH_RATINGS, _ROUGH_PEOPLE = 100, 5


def left_out(answers: Sequence[TrainingAnswer], why: str) -> list[str]:
    named = "; ".join(answer.where for answer in answers[:_MOST_NAMED])
    more = f"; and {len(answers) - _MOST_NAMED:,} more" if len(answers) > _MOST_NAMED else ""
    return [f"Left out {_answers(len(answers))} {why} ({named}{more})."] if answers else []


def assumptions(panel: Panel, assumed_tokens: float, speed_confounded: bool) -> Iterator[str]:
    answers, ratings = panel.answers, panel.ratings
    if count := sum(answer.length_assumed for answer in answers):
        yield f"No length is given for {_answers(count)}: assumed {assumed_tokens:g} tokens (see --tokens)."
    for name, typical in (("accuracy", TYPICAL_ACCURACY), ("density", TYPICAL_DENSITY)):
        if count := sum(getattr(answer.factors, name) is None for answer in answers):
            yield f"No {name} is given for {_answers(count)}: assumed a typical good answer's, {typical:g}."
    if count := int(np.sum(~ratings.delivered)):
        yield f"No delivery is given for {_answers(count)}: they teach nothing about waits, speed or stalls."
    if count := int(np.sum(~ratings.delivered & ~np.isnan(ratings.given[:, RESPONSIVENESS]))):
        yield f"Responsiveness was rated with no delivery for {_answers(count)}: those ratings were not used."
    if count := sum(not answer.rater for answer in answers):
        yield f"No user_id is given for {_answers(count)}: each counts as a new rater, which may flatter the fit."
    spellings: dict[str, str] = {}
    if respelt := [a for a in answers if spellings.setdefault(name_key(a.rater), a.rater) != a.rater]:
        yield (
            f"User ids that differ only in letter case or spelling count as different raters, but share a fold "
            f"(first at {respelt[0].where})."
        )
    for name, codes in (("backends", ratings.backend), ("tasks", ratings.task)):
        if (count := len(np.unique(codes))) > 1:
            yield f"Differences in level between the {count} {name} were controlled for, not learnt."
    if speed_confounded:
        yield (
            "Slow answers were rated nearly as high as fast ones, but may have been better answers, so that was not "
            "learnt. Name each answer's backend, or give its accuracy, to learn it."
        )
    if LIKE in panel.channels and OVERALL not in panel.channels:
        yield "Likes fix the order of the overall scores; their scale of 1 to 5 is the prior's."


def warnings(panel: Panel, results: Results, screened_raters: int) -> Iterator[str]:
    ratings = panel.ratings
    if not results.folds:
        yield "Nothing could be validated on unseen raters: every rating may be from one person."
    for channel in panel.channels if results.folds else ():
        name, rated = CHANNELS[channel], ratings.usable[:, channel]
        count, people = int(rated.sum()), len(np.unique(ratings.person[rated]))
        if count < _ROUGH_RATINGS or people < _ROUGH_PEOPLE:
            yield (
                f"{name.capitalize()}: {_answers(count)} from {people} {'person' if people == 1 else 'people'} is too "
                f"little to validate on, which takes {_ROUGH_RATINGS} from {_ROUGH_PEOPLE}. "
                "The figures are a sanity check."
            )
    views = {view for target in results.unseen_raters.values() for view in target}
    if views and "bias_removed" not in views:
        yield "No figures with bias removed: most raters gave too few ratings of repeated conditions."
    if views and "condition_means" not in views:
        yield "No figures for condition means: too few conditions were rated repeatedly."
    if not results.unseen_levels:
        yield "Nothing could be validated on unseen levels: no factor has three."
    if not screened_raters and ratings.usable[:, : len(TARGETS)].any():
        yield "Raters could not be screened: too few gave many ratings of repeated conditions."
    if not results.trait_effects:
        yield f"Traits could not be tested: that needs {FEWEST_PER_SIDE} people a side, with several ratings each."


def _answers(count: int) -> str:
    return "1 answer" if count == 1 else f"{count:,} answers"
