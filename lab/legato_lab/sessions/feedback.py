"""Reads what `legato export` writes into a series for each measure."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

import msgspec

from legato.errors import InvalidArgumentError
from legato.values import Outcome, Reason, Verdict, ranges
from legato_lab.sessions.description import FEEDBACK, Description, Measure, read_description
from legato_lab.sessions.series import Series
from legato_lab.tables import column_name
from legato_lab.tables.json_lines import decode, json_texts
from legato_model.columns import NAMES, STALLED
from legato_service.rated import FORMAT_VERSION, RatedAnswer

UNNAMED_SYSTEM = "(unnamed)"
_JUDGE_NAME = re.compile("judge|score|grade|reward")
_JUDGED = Measure(("output", "third_party", "quality"), better="higher")
_UNEXPLAINED = Measure(("output", "third_party", "quality"))
_DECODER = msgspec.json.Decoder(RatedAnswer, strict=False)
# Keeps a caller's measure apart from one of Legato's that has the same name.
_CLASH_PREFIX = "measures."
_RANGES = (
    (("overall_rating", "content_rating", "responsiveness_rating"), ranges.RATING),
    (("accuracy", "density"), ranges.SHARE),
)


class Turn(NamedTuple):
    """One answer, cut down to what is evaluated."""

    system: str
    user: str
    conversation: str
    started_unix_s: float
    verdict: Verdict | None
    reasons: tuple[Reason, ...]
    numbers: dict[str, float]


class Feedback(NamedTuple):
    turns: list[Turn]
    series: list[Series]
    judges: list[str]


def read_feedback(
    path: Path,
    judges: Collection[str],
    described: Description | None,
    notes: list[str],
    on_bytes: Callable[[int], object] | None = None,
) -> Feedback:
    """`judges` and `described` say what the callers' own figures are. A name like `judge_score` implies a judge."""
    own = {name: measure for table in read_description(FEEDBACK).tables for name, measure in table.measures.items()}
    turns = _read_turns(path, own.keys(), on_bytes)
    named = sorted({name for turn in turns for name in turn.numbers} - own.keys())
    explained = {
        column_name(n): m for table in (described.tables if described else ()) for n, m in table.measures.items()
    }
    if unknown := [name for name in (*judges, *explained) if name not in (*named, *own)]:
        raise InvalidArgumentError(f"{path}: has no measure {unknown[0]}; its own are: {', '.join(named) or 'none'}")
    judged = [*judges, *(n for n in named if _JUDGE_NAME.search(n) and n not in judges and n not in explained)]
    if unexplained := [name for name in named if name not in judged and name not in explained]:
        notes.append(f"Listed, but not ranked or audited: {', '.join(unexplained)}. Use --judge or --describe.")
    measures = {name: _JUDGED if name in judged else _UNEXPLAINED for name in named}
    series = {name: Series("all", name, measure) for name, measure in (own | measures | explained).items()}
    placeholders = described.placeholders if described else ()
    for index, turn in enumerate(turns):
        for name in turn.numbers:
            series[name].add_row(turn.system, turn.user or index, turn.numbers.get, placeholders)
    return Feedback(turns, list(series.values()), judged)


def _read_turns(path: Path, reserved: Collection[str], on_bytes: Callable[[int], object] | None) -> list[Turn]:
    # Exports that overlap, joined end to end, repeat answers. The last copy has the latest feedback.
    turns: dict[tuple[str, str], Turn] = {}
    for line, text in json_texts(path, on_bytes):
        answer = decode(path, line, text, _DECODER)
        try:
            turns[answer.user_id, answer.answer_id] = _turn(answer, reserved)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"{path}: line {line}: {error}") from None
    return list(turns.values())


def _turn(answer: RatedAnswer, reserved: Collection[str]) -> Turn:
    if answer.format_version != FORMAT_VERSION:
        raise InvalidArgumentError(f"has format {answer.format_version}, and this Legato reads {FORMAT_VERSION}")
    numbers = {name: float(getattr(answer, name)) for name in ("regenerated", "stopped", "skipped")}
    # With no record, nobody knows how the answer ended.
    if answer.recorded:
        numbers |= {outcome.value: float(answer.outcome == outcome) for outcome in (Outcome.FAILED, Outcome.CUT_OFF)}
    if answer.verdict:
        numbers["liked"] = float(answer.verdict == Verdict.LIKE)
    if answer.features:
        numbers["first_token_s"] = answer.features.get("wait_s", 0.0)
        numbers["stalled_s"] = sum(answer.features.get(name, 0.0) for name in NAMES[STALLED])
    for names, within in _RANGES:
        for name in names:
            if (value := getattr(answer, name)) is not None:
                within.check(name, value)
                numbers[name] = value
    for name in ("accuracy", "density", "like_probability"):
        if (value := getattr(answer.judgement, name, None)) is not None:
            numbers[f"judgement.{name}"] = value
    for name, value in answer.measures.items():
        ranges.MEASURE.check(f"measures[{name!r}]", value)
        key = column_name(name)
        numbers[_CLASH_PREFIX + key if key in reserved else key] = value
    system = answer.backend or UNNAMED_SYSTEM
    return Turn(
        system, answer.user_id, answer.conversation_id, answer.started_unix_s, answer.verdict, answer.reasons, numbers
    )
