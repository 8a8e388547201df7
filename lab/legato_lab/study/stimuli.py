"""The questions and answers that participants are shown, read from a table with one answer a row."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path

import msgspec
import regex

from legato.errors import InvalidArgumentError
from legato.text.tokens import tokens_in
from legato.values import Content, Task, ranges
from legato_lab.tables import Row, read_table

STARTER_SET = Path(__file__).with_name("starter.csv")
MAX_ANSWERS = 10_000
# At 10 tokens a second, the slowest of QoNext's speeds, this takes over six minutes.
MAX_ANSWER_TOKENS = 4000
# Fewer pieces leave no room for a pause in each quarter.
FEWEST_PIECES = 8

_REQUIRED = ("question", "accuracy", "density", "answer")
_RIGHT = {"right": True, "wrong": False, "correct": True, "incorrect": False}
_DENSE = {"dense": True, "wordy": False}
# A word with the space before it, or one Chinese or Japanese character. An unbroken run is cut between graphemes.
_WIDE = r"\p{East_Asian_Width=Wide}\p{East_Asian_Width=Fullwidth}"
_PIECE = regex.compile(rf"\s*(?:(?=[{_WIDE}])\X|(?:(?![\s{_WIDE}])\X){{1,20}})")


class Stimulus(msgspec.Struct, frozen=True, kw_only=True):
    question: str
    answer: str
    right: bool
    dense: bool
    task: Task | None = None
    # Who or what wrote it.
    source: str = ""

    @property
    def version(self) -> str:
        return f"{'right' if self.right else 'wrong'}, {'dense' if self.dense else 'wordy'}"

    @property
    def content(self) -> Content:
        return Content(accuracy=float(self.right), density=float(self.dense), task=self.task)

    def pieces(self) -> list[str]:
        return pieces_of(self.answer)


def pieces_of(answer: str) -> list[str]:
    """The answer, cut as it is streamed."""
    return _PIECE.findall(answer)


def read_stimuli(path: Path = STARTER_SET) -> list[Stimulus]:
    table = read_table(path, (*_REQUIRED, "task", "source"))
    table.require(*_REQUIRED)
    ranges.check_count(f"{path}: rows", table, MAX_ANSWERS)
    stimuli, places = [], dict[tuple[str, str], str]()
    for row in table:
        stimulus = _stimulus(row)
        if first := places.get((stimulus.question, stimulus.version)):
            raise row.error(f"this question has a {stimulus.version} answer already, in {first}; keep one")
        places[stimulus.question, stimulus.version] = row.place
        stimuli.append(stimulus)
    return stimuli


def by_question(stimuli: list[Stimulus]) -> list[dict[str, int]]:
    """For each question in the table's order, where each version of its answer is in `stimuli`."""
    questions: dict[str, dict[str, int]] = {}
    for index, stimulus in enumerate(stimuli):
        questions.setdefault(stimulus.question, {})[stimulus.version] = index
    return list(questions.values())


def _stimulus(row: Row) -> Stimulus:
    task = row.choice("task", Task)
    stimulus = Stimulus(
        question=_prose(row, "question"),
        answer=_indent(row, task) + _prose(row, "answer"),
        right=_two_level(row, "accuracy", _RIGHT),
        dense=_two_level(row, "density", _DENSE),
        task=task,
        source=row.text("source"),
    )
    if (pieces := len(stimulus.pieces())) < FEWEST_PIECES:
        raise row.error(f"answer: has {pieces} words, and needs {FEWEST_PIECES} or more to leave room for pauses")
    return stimulus


def _prose(row: Row, column: str) -> str:
    # Normalised, so that a question typed on two machines compares equal, and an accent is not streamed apart.
    text = unicodedata.normalize("NFC", "\n".join(row.text(column).splitlines()))
    if not text:
        raise row.error(f"{column}: is blank; fill it in on every row")
    if (tokens := tokens_in(text)) > MAX_ANSWER_TOKENS:
        raise row.error(f"{column}: {tokens:,.0f} tokens is outside 1 to {MAX_ANSWER_TOKENS:,}")
    return text


def _indent(row: Row, task: Task | None) -> str:
    """The first line's indent. A single line of prose has none: its leading space is only the cell's padding."""
    lines = [line for line in str(row.cells.get("answer", "")).splitlines() if line.strip()]
    return lines[0].removesuffix(lines[0].lstrip()) if lines and (task == Task.CODE or lines[1:]) else ""


def _two_level(row: Row, column: str, words: Mapping[str, bool]) -> bool:
    try:
        value = words.get(row.text(column).casefold())
        value = row.flag(column) if value is None else value
    except InvalidArgumentError:
        value = None
    if value is None:
        yes, no, *_ = words
        raise row.error(f"{column}: {row.text(column)[:40]!r} must be {yes} (or 1) or {no} (or 0)")
    return value
