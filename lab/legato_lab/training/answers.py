"""The one form that rated answers take for training, from any source."""

import math
from typing import NamedTuple

from legato.errors import InvalidArgumentError
from legato.values import Content, Outcome, Sensitivity, Verdict, ranges
from legato_model.columns import FIRST_DELIVERY, NAMES, STALLED, Column, Floats
from legato_model.fitting.coverage import flow_s_per_token, paused_s
from legato_service.live.measuring import stored_row
from legato_service.rated import STUDY_MEASURE, RatedAnswer

RATING_COLUMNS = ("overall_rating", "content_rating", "responsiveness_rating")
# ExpertQA's median answer.
ASSUMED_TOKENS = 200.0
_MEASURED = ("tokens", *NAMES[FIRST_DELIVERY:])
_QUARTER_MIDDLES = (0.125, 0.375, 0.625, 0.875)


class Factors(NamedTuple):
    """The answer as a study would describe it: QoNext's five factors, and the first wait. None is unknown."""

    accuracy: float | None = None
    density: float | None = None
    tokens_per_s: float | None = None
    pause_position: float | None = None
    pause_duration_s: float | None = None
    first_token_s: float | None = None


class TrainingAnswer(NamedTuple):
    # Where it was read, for messages: a file and a line.
    where: str
    # Empty for an anonymous rater.
    rater: str
    row: Floats
    factors: Factors
    # Overall, content, responsiveness, and 1 for a like or 0 for a dislike.
    given: tuple[float | None, ...]
    backend: str = ""
    task: str = ""
    # Set where several raters may be one person.
    person: str = ""
    # Set where the same answer may be read twice, as from two exports.
    answer_id: str = ""
    arm: str | None = None
    failed: bool = False
    length_assumed: bool = False
    simulated: bool = False


def from_rated(rated: RatedAnswer, where: str, assumed_tokens: float = ASSUMED_TOKENS) -> TrainingAnswer:
    """Converts an answer from the store, or from a line of its export."""
    accuracy, density = rated.accuracy, rated.density
    features = {name: _feature(rated, name) for name in _MEASURED} if rated.features else {"tokens": assumed_tokens}
    row = stored_row(rated, features, Content(accuracy=accuracy, density=density, task=rated.task), Sensitivity())
    factors = measured_factors(row, accuracy, density) if rated.features else Factors(accuracy, density)
    for column in RATING_COLUMNS:
        ranges.RATING.check(column, getattr(rated, column))
    like = None if rated.verdict is None else float(rated.verdict == Verdict.LIKE)
    # An anonymous user is at least the same person throughout one conversation.
    anonymous = f"conversation {rated.conversation_id}" if rated.conversation_id and not rated.user_id else ""
    return TrainingAnswer(
        where=where,
        rater=rated.user_id or anonymous,
        row=row,
        factors=factors,
        given=(*(getattr(rated, column) for column in RATING_COLUMNS), like),
        backend=rated.backend,
        task=rated.task or "",
        answer_id=rated.answer_id,
        # A study plays its own timings, whichever arm the service put its participant in.
        arm=None if STUDY_MEASURE in rated.measures else rated.arm,
        failed=rated.outcome == Outcome.FAILED,
        length_assumed=not rated.features,
    )


def measured_factors(row: Floats, accuracy: float | None, density: float | None) -> Factors:
    stalled_s = row[STALLED].sum()
    return Factors(
        accuracy,
        density,
        tokens_per_s=float(1 / flow_s_per_token(row[None])[0]),
        pause_position=float(row[STALLED] @ _QUARTER_MIDDLES / stalled_s) if stalled_s else None,
        pause_duration_s=float(paused_s(row[None])[0]),
        first_token_s=float(row[Column.WAIT_S]),
    )


def _feature(rated: RatedAnswer, name: str) -> float:
    if name not in rated.features:
        raise InvalidArgumentError(f"features: has no {name}")
    least = math.ulp(0) if name == "tokens" else 0
    ranges.Range(least, ranges.TOKENS.high * ranges.MAX_CHUNKS).check(f"features.{name}", rated.features[name])
    return rated.features[name]
