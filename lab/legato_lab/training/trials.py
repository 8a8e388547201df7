"""Reads a study's trials.csv. Each trial is timed again from its answer and condition, as the study played it."""

from legato.pacing.latency import CHOPPY_AFTER_S
from legato.values import Content, Task, ranges
from legato_lab.study.playback import Condition, Pattern, Viewing, cues_for, placements
from legato_lab.study.stimuli import MAX_ANSWER_TOKENS, pieces_of
from legato_lab.tables import Row, Table
from legato_lab.training.answers import RATING_COLUMNS, TrainingAnswer, measured_factors
from legato_lab.training.table import read_profile
from legato_model.rows import answer_row

IDENTIFYING_COLUMNS = ("trial", "pattern", "pause_s")
_RATED = ("rated_overall", "rated_content", "rated_responsiveness")
# Stands in for the answer, which the first release's files lack. Each word is one token.
_FILLER = (" one", " two", " and", " six", " so,")


def read_trials(table: Table, assumed_tokens: float) -> tuple[list[TrainingAnswer], list[str]]:
    """The rated trials, and notes on those left out."""
    columns = [own if own in table.columns else usual for own, usual in zip(_RATED, RATING_COLUMNS, strict=True)]
    table.require("tokens_per_s", "indicator", "at_boundary", *columns)
    rated = [row for row in table if not all(map(row.is_blank, columns))]
    kept = [row for row in rated if (row.number("worst_error_s") or 0.0) <= CHOPPY_AFTER_S]
    left_out = {
        "were not rated": len(table) - len(rated),
        f"were played more than {CHOPPY_AFTER_S} s off their design; the store has their real times": (
            len(rated) - len(kept)
        ),
    }
    notes = [f"{table.path.name}: left out {count:,} trials that {why}." for why, count in left_out.items() if count]
    return [_answer(row, columns, assumed_tokens) for row in kept], notes


def _answer(row: Row, rating_columns: list[str], assumed_tokens: float) -> TrainingAnswer:
    text = str(row.cells.get("answer") or "").rstrip()
    filler = (_FILLER[index % len(_FILLER)] for index in range(round(min(assumed_tokens, MAX_ANSWER_TOKENS))))
    pieces, condition = pieces_of(text) or list(filler), _condition(row)
    if bool(condition.at_boundary) not in placements(pieces, condition.pattern):
        raise row.error(f"answer: has no place for {condition.pattern!s}; was it changed after the study?")
    cues = cues_for(pieces, condition)
    accuracy, density = row.number("accuracy", ranges.SHARE), row.number("density", ranges.SHARE)
    content = Content(accuracy=accuracy, density=density, task=row.choice("task", Task))
    features = answer_row(Viewing(cues, [cue.at_s for cue in cues]).timeline(), content, read_profile(row))
    rater = row.text("participant") or row.text("user_id")
    return TrainingAnswer(
        where=row.where,
        rater=rater,
        row=features,
        factors=measured_factors(features, accuracy, density),
        given=(*(row.number(column, ranges.RATING) for column in rating_columns), None),
        task=content.task or "",
        answer_id=f"{rater}-{row.number('trial') or 0:.0f}" if rater and not row.is_blank("trial") else "",
        length_assumed=not text,
    )


def _condition(row: Row) -> Condition:
    pattern, tokens_per_s = row.choice("pattern", Pattern), row.number("tokens_per_s", ranges.TOKENS_PER_S)
    pause_s = row.number("pause_s", ranges.SECONDS)
    if pattern is None or tokens_per_s is None or (pattern.positions and pause_s is None):
        raise row.error("needs its pattern, its tokens_per_s and, for a pause, its pause_s")
    return Condition(
        pattern=pattern,
        tokens_per_s=tokens_per_s,
        pause_s=pause_s,
        indicator=row.flag("indicator"),
        at_boundary=row.flag("at_boundary"),
    )
