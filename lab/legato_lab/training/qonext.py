"""Reads the QoNext data set (Guo et al.): its JSON files, one for each sitting, or the same fields as a flat table."""

import re
from collections.abc import Iterator
from typing import Any

from legato.errors import InvalidArgumentError
from legato.values import Content, Delivery, Pause, Task, ranges
from legato_lab.tables import Row
from legato_lab.training.answers import Factors, TrainingAnswer
from legato_lab.training.table import read_profile
from legato_model.rows import answer_row

# Each column of the flat table, and where a result in a JSON file keeps it.
_NESTED = {
    "density": ("content", "density"),
    "accuracy": ("content", "accuracy"),
    "category": ("content", "category"),
    "latency_pos": ("qos", "latency_pos"),
    "latency_time_s": ("qos", "latency_time"),
    "speed_s_per_token": ("qos", "speed"),
    "rating_total": ("rating", "total"),
    "rating_content": ("rating", "content"),
    "rating_speed": ("rating", "speed"),
}
GIVEN_COLUMNS = ("rating_total", "rating_content", "rating_speed")
COLUMNS = (
    *("experiment_id", "experiment_time", "gender", "patience", "mbti", "dialog_id", "exp_order", "results"),
    *("simulated", *_NESTED),
)
ASSUMPTIONS = (
    "QoNext's pauses are taken to fall inside a clause, with no indicator and no other wait.",
    "QoNext's sittings with the same gender, patience and MBTI may be one person's, so they share a fold.",
)
_S_PER_TOKEN = ranges.Range(1 / ranges.TOKENS_PER_S.high, 1 / ranges.TOKENS_PER_S.low)
# `legato study` names each file after its participant.
_STUDY_USER = re.compile(r"study-[0-9a-f]{8}-\d+")
_TASK_WORDS = {"knowledge": Task.KNOWLEDGE, "creativ": Task.CREATIVE, "cod": Task.CODE, "program": Task.CODE}


def from_sitting(sitting: Row, tokens: float) -> Iterator[TrainingAnswer]:
    results = sitting.cells.get("results")
    if not isinstance(results, list):
        raise sitting.error("results: must be a list of rated answers")
    for index, result in enumerate(results):
        cells = {**sitting.cells, **{column: _nested(result, *path) for column, path in _NESTED.items()}}
        try:
            answer = from_row(Row(sitting.table, sitting.line, cells), tokens)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"{error} (in results[{index}])") from None
        if _STUDY_USER.fullmatch(user_id := sitting.table.path.stem):
            # Named as in the store and trials.csv, so that a trial read from two of them counts once.
            answer = answer._replace(rater=user_id, answer_id=f"{user_id}-{result.get('exp_order', index)}", person="")
        yield answer._replace(where=f"{sitting.table.path}: results[{index}]")


def from_row(row: Row, tokens: float) -> TrainingAnswer:
    accuracy, density = row.number("accuracy", ranges.SHARE), row.number("density", ranges.SHARE)
    pause = Pause(
        position=_required(row, "latency_pos", ranges.SHARE),
        duration_s=_required(row, "latency_time_s", ranges.SECONDS),
    )
    tokens_per_s = 1 / _required(row, "speed_s_per_token", _S_PER_TOKEN)
    category, profile = row.text("category").casefold(), read_profile(row)
    task = next((task for word, task in _TASK_WORDS.items() if f" {word}" in f" {category}"), None)
    delivery = Delivery(tokens_per_s=tokens_per_s, tokens=tokens, pauses=[pause])
    rater = f"{row.text('experiment_id')} {row.text('experiment_time')}".strip()
    return TrainingAnswer(
        where=row.where,
        rater=rater or row.table.path.stem,
        row=answer_row(delivery, Content(accuracy=accuracy, density=density, task=task), profile),
        factors=Factors(accuracy, density, tokens_per_s, pause.position, pause.duration_s),
        given=(*(row.number(column, ranges.RATING) for column in GIVEN_COLUMNS), None),
        task=category,
        person=f"{row.text('gender')} {profile.patience} {profile.mbti}" if profile.mbti else "",
        length_assumed=True,
        simulated=bool(row.flag("simulated")),
    )


def _nested(result: Any, group: str, key: str) -> object:
    part = result.get(group) if isinstance(result, dict) else None
    return part.get(key) if isinstance(part, dict) else None


def _required(row: Row, column: str, within: ranges.Range) -> float:
    if (value := row.number(column, within)) is None:
        raise row.error(f"{column}: is missing")
    return value
