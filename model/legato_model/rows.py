"""Builds feature rows from Legato's values."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from legato.values import (
    BatchPredictRequest,
    Content,
    Delivery,
    Patience,
    Profile,
    Sensitivity,
    Task,
    Timeline,
    normalise_mbti,
    ranges,
)
from legato.values.answer import TYPICAL_ACCURACY, TYPICAL_DENSITY
from legato_model.columns import WIDTH, Column, Floats
from legato_model.features import PAUSE_WIDTH, SEGMENT_WIDTH, SUMMARY_WIDTH, Segment, extract, extract_summaries, unpack

TYPICAL_WORDS_PER_MINUTE = 238.0  # Brysbaert 2019
# Tokens a minute relative to English, read aloud (Trauzettel-Klosinski and Dietz 2012, second-hand).
# Languages within a tenth of English are left out.
_READING_SPEED = {"ar": 0.62, "he": 0.84, "zh": 0.78}

NOBODY = Profile()
AVERAGE = Sensitivity()
_PATIENCE = {None: math.nan, Patience.LOW: -1.0, Patience.MEDIUM: 0.0, Patience.HIGH: 1.0}
_TASKS = {
    task: tuple(float(task == flag) for flag in (Task.KNOWLEDGE, Task.CREATIVE, Task.CODE)) for task in (None, *Task)
}
_UNDELIVERED = (0.0,) * (WIDTH - Column.TOKENS)


def context_row(content: Content, profile: Profile = NOBODY, sensitivity: Sensitivity = AVERAGE) -> Floats:
    """A row that says what the answer is and who reads it, with the delivery still to be filled in."""
    return np.array(_context(content, profile, sensitivity))


def answer_row(
    shown: Delivery | Timeline, content: Content, profile: Profile = NOBODY, sensitivity: Sensitivity = AVERAGE
) -> Floats:
    if isinstance(shown, Timeline):
        row = context_row(content, profile, sensitivity)
        extract(segments_of(shown), row)
        return row
    numbers = _context(content, profile, sensitivity)
    numbers += shown.first_token_s, shown.tokens_per_s, shown.tokens, shown.indicator, len(shown.pauses)
    for pause in shown.pauses:
        numbers += pause.position, pause.duration_s, pause.at_boundary
    extract_summaries(packed := np.fromiter(numbers, float, len(numbers)), 1)
    return packed[:WIDTH]


def _context(content: Content, profile: Profile, sensitivity: Sensitivity) -> list[float]:
    return [
        TYPICAL_ACCURACY if content.accuracy is None else content.accuracy,
        TYPICAL_DENSITY if content.density is None else content.density,
        *_TASKS[content.task],
        *_letters(profile.mbti or ""),
        _PATIENCE[profile.patience],
        _reading_speed(profile),
        sensitivity.stall,
        sensitivity.speed,
        *_UNDELIVERED,
    ]


def segments_of(timeline: Timeline) -> Floats:
    segments = np.zeros((len(timeline.times_s), SEGMENT_WIDTH))
    segments[:, Segment.START_S] = timeline.times_s
    segments[:, Segment.END_S] = segments[:, Segment.START_S]
    segments[:, Segment.TOKENS] = timeline.tokens
    if len(timeline.at_boundary):
        segments[:, Segment.AT_BOUNDARY] = timeline.at_boundary
    if len(timeline.indicator_s):
        segments[:, Segment.INDICATOR_S] = timeline.indicator_s
    if timeline.ends_in_silence:
        # A silence is measured up to the text that follows it, so the least amount of text stands in.
        segments[-1, Segment.TOKENS] = ranges.ANSWER_TOKENS.low
    return segments


def batch_rows(batch: BatchPredictRequest, profile: Profile = NOBODY, sensitivity: Sensitivity = AVERAGE) -> Floats:
    count = len(batch.tokens)
    packed = np.zeros(count * (WIDTH + SUMMARY_WIDTH) + len(batch.pause_position) * PAUSE_WIDTH)
    rows, summaries, pauses = unpack(packed, count)
    rows[:] = context_row(Content(), profile, sensitivity)
    if len(batch.accuracy):
        rows[:, Column.ACCURACY] = batch.accuracy
    if len(batch.density):
        rows[:, Column.DENSITY] = batch.density
    if batch.task:
        rows[:, Column.KNOWLEDGE : Column.CODE + 1] = [_TASKS[task] for task in batch.task]
    if batch.mbti:
        rows[:, Column.EXTRAVERSION : Column.JUDGING + 1] = [_letters(m or profile.mbti or "") for m in batch.mbti]
    if batch.patience:
        rows[:, Column.PATIENCE] = [_PATIENCE[patience or profile.patience] for patience in batch.patience]

    pause_count = batch.pause_count if len(batch.pause_count) else [len(batch.pause_duration_s) > 0]
    _fill(summaries, batch.first_token_s, batch.tokens_per_s, batch.tokens, batch.indicator, pause_count)
    _fill(pauses, batch.pause_position, batch.pause_duration_s, batch.pause_at_boundary)
    extract_summaries(packed, count)
    return rows


def _fill(table: Floats, *columns: Sequence[float]) -> None:
    """Writes the columns side by side, but for those that are absent."""
    for index, column in enumerate(columns):
        if len(column):
            table[:, index] = column


@lru_cache(maxsize=1024)
def _letters(mbti: str) -> tuple[float, ...]:
    return tuple(math.nan if letter == "x" else 1.0 if letter in "ENTJ" else -1.0 for letter in normalise_mbti(mbti))


def _reading_speed(profile: Profile) -> float:
    if profile.words_per_minute is not None:
        return profile.words_per_minute / TYPICAL_WORDS_PER_MINUTE
    if profile.language is None:
        return 1.0
    return _READING_SPEED.get(profile.language.lower().replace("_", "-").partition("-")[0], 1.0)
