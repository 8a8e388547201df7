"""Reads a file of conversations, one answer at a time: rows of questions and answers, or OpenAI `messages` logs."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from cachetools import LRUCache

from legato.errors import InvalidArgumentError
from legato.values import Verdict
from legato_judge.messages import Message, is_question, question_in, read_prompt, source_texts, text_of
from legato_lab.sessions.feedback import UNNAMED_SYSTEM
from legato_lab.tables import Row, Table, column_name
from legato_lab.tables.reading import delimited_rows, json_rows

_TABLE_SUFFIXES = (".csv", ".tsv")
_COLUMNS = ("id", "question", "answer", "sources", "next_message", "system", "verdict", "user", "conversation")
_VERDICTS = {
    **dict.fromkeys(["like", "liked", "up", "thumbs_up", "👍", "true", "yes", "1", "1.0", "+1"], Verdict.LIKE),
    **dict.fromkeys(["dislike", "disliked", "down", "thumbs_down", "👎", "false", "no"], Verdict.DISLIKE),
}
_NUMERIC_DISLIKES = {"0": 0, "0.0": 0, "-1": -1, "-1.0": -1}
# Each answer's sources are gathered from all the messages before it.
MOST_MESSAGES = 2_000
# How far back a log's line may repeat an earlier line's messages, in answers.
_REMEMBERED_ANSWERS = 20_000


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """One answer, with what came before and after it."""

    line: int
    id: str
    system: str
    user: str
    conversation: str
    question: str
    answer: str
    sources: list[str]
    next_message: str
    verdict: Verdict | None
    # An earlier line held this answer. Only its next message is new.
    seen_before: bool = False


def read_exchanges(path: Path, on_bytes: Callable[[int], object]) -> Iterator[Exchange]:
    reader, table, empty = _Reader(), Table(path), True
    is_delimited = path.suffix.lower() in _TABLE_SUFFIXES
    for row in delimited_rows(table, _COLUMNS, on_bytes) if is_delimited else json_rows(table, on_bytes):
        for exchange in reader.exchanges(row):
            empty = False
            yield exchange
    if empty:
        raise InvalidArgumentError(f"{path}: holds no answers; check that the export finished")


class _Reader:
    def __init__(self) -> None:
        self._numeric_dislikes: set[int] = set()
        # For each answer in a log, by a hash of the messages up to it: whether its next message has been read.
        self._answers: LRUCache[int, bool] = LRUCache(_REMEMBERED_ANSWERS)

    def exchanges(self, row: Row) -> Iterator[Exchange]:
        request = row.cells.get("request")
        if isinstance(request, dict):
            row = replace(row, cells={**request, **row.cells})
        if "answer" not in row.cells and "messages" not in row.cells:
            found = ", ".join(row.cells)[:200]
            raise row.error(f"has neither `answer` nor `messages`; it has {found or 'nothing'}")
        exchange = Exchange(
            line=row.line,
            id=_name(row, "id") or str(row.line),
            system=_name(row, "system", "model") or UNNAMED_SYSTEM,
            user=_name(row, "user", "user_id"),
            conversation=_name(row, "conversation", "conversation_id"),
            question=_text(row, "question"),
            answer=_text(row, "answer"),
            sources=source_texts(_from_cell(row.cells["sources"])) if not row.is_blank("sources") else [],
            next_message=_text(row, "next_message"),
            verdict=self._verdict(row),
        )
        if "answer" in row.cells:
            yield exchange
        else:
            yield from self._turns(_messages(row), exchange)

    def _turns(self, messages: list[Message], line: Exchange) -> Iterator[Exchange]:
        """The last answer takes the line's id and verdict. Earlier ones are numbered after it."""
        starts = [index for index, message in enumerate(messages) if is_question(message)]
        turns = []
        for start, end in pairwise([*starts, len(messages)]):
            said = [at for at in range(start, end) if messages[at].get("role") == "assistant" and text_of(messages[at])]
            turns += [(said[-1], end)] if said else []
        history = hash((line.user, line.conversation, line.system))
        for number, (at, end) in enumerate(turns, 1):
            question, sources = read_prompt(messages[:at])
            answer, is_last = text_of(messages[at]), number == len(turns)
            next_message = question_in(messages[end]) if end < len(messages) else line.next_message
            # Logs of requests repeat the whole conversation on every line.
            history = hash((history, question, answer))
            followed = None if is_last else self._answers.get(history)
            self._answers[history] = bool(next_message)
            if not followed:
                yield replace(
                    line,
                    id=line.id if is_last else f"{line.id}:{number}",
                    question=question,
                    answer=answer,
                    sources=sources + line.sources if is_last else sources,
                    next_message=next_message,
                    verdict=line.verdict if is_last else None,
                    seen_before=followed is not None,
                )

    def _verdict(self, row: Row) -> Verdict | None:
        if row.is_blank("verdict"):
            return None
        text = row.text("verdict")
        if text in _NUMERIC_DISLIKES:
            self._numeric_dislikes.add(_NUMERIC_DISLIKES[text])
            if len(self._numeric_dislikes) > 1:
                raise row.error("verdict: the file has both 0 and -1; write like or dislike, and leave the rest blank")
            return Verdict.DISLIKE
        if column_name(text) not in _VERDICTS:
            raise row.error(f"verdict: {text[:40]!r} must be like, dislike or blank")
        return _VERDICTS[column_name(text)]


def _name(row: Row, *columns: str) -> str:
    # JSON can spell half of a surrogate pair, which cannot be printed.
    return next(filter(None, map(row.text, columns)), "").encode(errors="replace").decode()


def _text(row: Row, column: str) -> str:
    if isinstance(row.cells.get(column), dict | list):
        raise row.error(f"{column}: must be text")
    return row.text(column)


def _from_cell(cell: object) -> object:
    """A spreadsheet's cell holds a list as JSON."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _messages(row: Row) -> list[Message]:
    """The row's messages, and then its response if that was logged beside them."""
    messages = _from_cell(row.cells["messages"])
    if not isinstance(messages, list) or not all(isinstance(m, dict) and "role" in m for m in messages):
        raise row.error("messages: must be a list of objects, each with a role")
    if len(messages) > MOST_MESSAGES:
        raise row.error(f"messages: {len(messages):,} items is outside 0 to {MOST_MESSAGES:,}")
    response: Any = row.cells.get("response") or row.cells
    match response:
        case str():
            return [*messages, {"role": "assistant", "content": response}]
        case {"choices": [{"message": Mapping() as message}, *_]}:
            return [*messages, {"role": "assistant", **message}]
    return messages
