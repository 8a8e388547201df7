"""Reads one row of a ratings table."""

from legato.errors import InvalidArgumentError
from legato.values import Content, Delivery, Patience, Pause, Profile, Task, Verdict, ranges
from legato_lab.tables import Row
from legato_lab.training.answers import RATING_COLUMNS, Factors, TrainingAnswer
from legato_model.columns import Column
from legato_model.rows import answer_row, context_row

GIVEN_COLUMNS = (*RATING_COLUMNS, "verdict", "like")
COLUMNS = (
    *("user_id", "backend", "system", "task", "accuracy", "density", "tokens"),
    *("first_token_s", "tokens_per_s", "pause_position", "pause_duration_s", "pause_at_boundary", "indicator"),
    *("mbti", "patience", "words_per_minute", "language", "arm", "simulated"),
    *GIVEN_COLUMNS,
)


def from_row(row: Row, assumed_tokens: float) -> TrainingAnswer:
    tokens = row.number("tokens", ranges.ANSWER_TOKENS)
    factors = Factors(
        accuracy=row.number("accuracy", ranges.SHARE),
        density=row.number("density", ranges.SHARE),
        tokens_per_s=row.number("tokens_per_s", ranges.TOKENS_PER_S),
        pause_position=row.number("pause_position", ranges.SHARE),
        pause_duration_s=row.number("pause_duration_s", ranges.SECONDS),
        first_token_s=row.number("first_token_s", ranges.SECONDS),
    )
    content = Content(accuracy=factors.accuracy, density=factors.density, task=row.choice("task", Task))
    delivery, profile = _delivery(row, factors, tokens or assumed_tokens), read_profile(row)
    if delivery:
        features = answer_row(delivery, content, profile)
        factors = factors._replace(
            pause_position=factors.pause_position if factors.pause_duration_s else None,
            pause_duration_s=factors.pause_duration_s or 0.0,
            first_token_s=delivery.first_token_s,
        )
    else:
        features = context_row(content, profile)
        features[Column.TOKENS] = tokens or assumed_tokens
    verdict = row.choice("verdict", Verdict)
    like = verdict == Verdict.LIKE if verdict else row.flag("like")
    return TrainingAnswer(
        where=row.where,
        rater=row.text("user_id"),
        row=features,
        factors=factors,
        given=(*(row.number(column, ranges.RATING) for column in RATING_COLUMNS), like),
        backend=row.text("backend") or row.text("system"),
        task=content.task or "",
        arm=row.choice("arm", ("paced", "holdout")),
        length_assumed=tokens is None,
        simulated=bool(row.flag("simulated")),
    )


def read_profile(row: Row) -> Profile:
    if row.text("patience")[:1].isdigit():
        # QoNext's scale, on which 1 is impatient.
        patience = dict(zip((1.0, 2.0, 3.0), Patience, strict=True)).get(row.number("patience") or 0.0)
        if patience is None:
            raise row.error(f"patience: must be 1, 2 or 3, or one of {', '.join(Patience)}")
    else:
        patience = row.choice("patience", Patience)
    words_per_minute = row.number("words_per_minute")
    try:
        return Profile(
            mbti=None if row.is_blank("mbti") else row.text("mbti"),
            patience=patience,
            words_per_minute=words_per_minute,
            language=None if row.is_blank("language") else row.text("language"),
        )
    except InvalidArgumentError as error:
        raise row.error(error) from None


def _delivery(row: Row, factors: Factors, tokens: float) -> Delivery | None:
    if factors.tokens_per_s is None:
        if factors.first_token_s is not None or factors.pause_duration_s is not None:
            raise row.error("tokens_per_s: is missing, and a wait or a pause cannot be scored without it")
        return None
    pauses = []
    if factors.pause_duration_s:
        if factors.pause_position is None:
            raise row.error("pause_position: is missing; a pause needs one, from 0 to 1")
        at_boundary = bool(row.flag("pause_at_boundary"))
        pauses.append(
            Pause(position=factors.pause_position, duration_s=factors.pause_duration_s, at_boundary=at_boundary)
        )
    elif factors.pause_position and factors.pause_duration_s is None:
        raise row.error("pause_duration_s: is missing; a pause_position needs one, or 0 for no pause")
    return Delivery(
        first_token_s=factors.first_token_s or 0.0,
        tokens_per_s=factors.tokens_per_s,
        tokens=tokens,
        pauses=pauses,
        indicator=bool(row.flag("indicator")),
    )
