"""Measures an answer for the live figures, and scores it again when its accuracy or density comes late."""

from collections.abc import Mapping

from msgspec import structs

from legato.values import Content, Outcome, Profile, Scores, Sensitivity
from legato_model.columns import NAMES, Column, Floats
from legato_model.model import Model
from legato_model.rows import context_row
from legato_service.measured import Predicted
from legato_service.rated import RatedAnswer
from legato_service.stored_answer import StoredAnswer

_FEATURES = NAMES[Column.TOKENS :]


def features_of(row: Floats | None) -> dict[str, float]:
    return {} if row is None else dict(zip(_FEATURES, row[Column.TOKENS :].tolist(), strict=True))


def stored_row(
    record: RatedAnswer, features: Mapping[str, float], content: Content, sensitivity: Sensitivity
) -> Floats:
    profile = Profile(
        mbti=record.mbti, patience=record.patience, words_per_minute=record.words_per_minute, language=record.language
    )
    row = context_row(content, profile, sensitivity)
    row[Column.TOKENS :] = [features.get(name, 0.0) for name in _FEATURES]
    return row


def predicted(model: Model, scores: Scores | None) -> Predicted | None:
    return None if scores is None else Predicted(scores.overall, model.like_probability(scores.overall))


def rescored(model: Model, answer: StoredAnswer) -> StoredAnswer:
    """The answer, with scores that suit what is now known of its content."""
    record, measured = answer.record, answer.measured
    if not (record and measured and record.features) or record.outcome == Outcome.FAILED:
        return answer
    content = answer.content
    if content == measured.content:
        return answer
    raw, shown = (
        predicted(model, model.score_row(stored_row(record, features, content, measured.sensitivity))[0])
        for features in (measured.raw_features or record.features, record.features)
    )
    return structs.replace(answer, measured=structs.replace(measured, content=content, raw=raw, shown=shown))
