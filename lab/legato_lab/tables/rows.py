"""A table in memory, and rows that know where they came from, so that any error can name its place."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from legato.errors import InvalidArgumentError
from legato.values.ranges import Range
from legato_lab.tables.numbers import decimal_mark, is_ambiguous, parse_number

Name = TypeVar("Name", bound=str)

# How spreadsheets, R, pandas and databases write a missing value.
_MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"})
_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|average|mean|median):?", re.IGNORECASE)
_FLAGS = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}


@lru_cache(maxsize=4096)
def column_name(heading: str) -> str:
    """`First Token-s ` and `first_token_s` are one column."""
    return re.sub(r"[\s_-]+", "_", heading.strip().casefold())


def name_key(name: str) -> str:
    """Equal for names that differ only in case, Unicode form or a final full stop."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def place_of(line: int, sheet_row: int | None) -> str:
    """A cell may span lines, so a spreadsheet and a text editor can number one row differently."""
    if sheet_row is None:
        return f"line {line}"
    return f"row {sheet_row}" if sheet_row == line else f"row {sheet_row} (line {line})"


class Table:
    """Iterates over its rows. Columns go by their `column_name`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.columns: list[str] = []
        self.rows: list[Row] = []
        # The decimal mark to assume where no cell shows one.
        self.usual_mark: str | None = "."
        self._marks: dict[str | None, str | None] = {}

    def __iter__(self) -> Iterator["Row"]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def require(self, *columns: str) -> None:
        if missing := [name for name in columns if name not in self.columns]:
            found = ", ".join(self.columns)[:300]
            raise InvalidArgumentError(f"{self.path}: has no column {', '.join(missing)}; its columns are {found}")

    def drop_totals(self) -> list[str]:
        """Removes a spreadsheet's "Total" and "Average" rows at the end, and its subtotals. Returns a note of them."""
        if self.rows[0].sheet_row is None:
            return []
        end = len(self.rows)
        while end and _TOTAL.fullmatch(self.rows[end - 1].label):
            end -= 1
        # A label that also appears further up is a real name, such as a system called "Mean".
        names = {row.label for row in self.rows[:end]}
        totals = {
            row.line: f"{row.place}, {row.label[:40]!r}"
            for index, row in enumerate(self.rows)
            if (index >= end and row.label not in names) or (index and _is_subtotal(row, self.rows[index - 1]))
        }
        self.rows = [row for row in self.rows if row.line not in totals]
        return [f"{self.path.name}: left out as totals: {'; '.join(totals.values())[:300]}."] if totals else []

    def mark_for(self, column: str, text: str) -> str | None:
        """The decimal mark by which to read 1,234 or 1.234: the column's, else the file's."""
        if column not in self._marks:
            self._marks[column] = decimal_mark(row.cells.get(column) for row in self.rows)
        if not self._marks[column] and None not in self._marks:
            self._marks[None] = decimal_mark(cell for row in self.rows for cell in row.cells.values())
        return self._marks[column] or self._marks[None] or (self.usual_mark if "." in text else None)


@dataclass(frozen=True, slots=True)
class Row:
    """`cells` are text in a CSV file, and any JSON value in JSON lines. An absent column reads as a blank."""

    table: Table
    line: int
    cells: Mapping[str, object]
    # None in JSON.
    sheet_row: int | None = None

    @property
    def place(self) -> str:
        return place_of(self.line, self.sheet_row)

    @property
    def where(self) -> str:
        return f"{self.table.path}: {self.place}"

    @property
    def label(self) -> str:
        """Its first cell that is not empty."""
        return next(filter(None, map(self.text, self.cells)), "")

    def error(self, message: object) -> InvalidArgumentError:
        return InvalidArgumentError(f"{self.where}: {message}")

    def text(self, column: str) -> str:
        cell = self.cells.get(column)
        return "" if cell is None else str(cell).strip()

    def is_blank(self, column: str) -> bool:
        return self.text(column).casefold() in _MISSING

    def number(self, column: str, within: Range | None = None) -> float | None:
        """None for a blank. True and false are 1 and 0."""
        cell, text = self.cells.get(column), self.text(column)
        try:
            if isinstance(cell, int | float):
                value = float(cell)
            elif text.casefold() in _MISSING:
                return None
            elif text.casefold() in _FLAGS:
                value = float(_FLAGS[text.casefold()])
            else:
                value = parse_number(text, self.table.mark_for(column, text) if is_ambiguous(text) else None)
            if not math.isfinite(value):
                raise ValueError("is not a finite number")
        except (ValueError, OverflowError) as error:
            raise self.error(f"{column}: {text[:40]!r} {error}") from None
        if within:
            try:
                within.check(column, value)
            except InvalidArgumentError as error:
                raise self.error(error) from None
        return value

    def choice(self, column: str, choices: Iterable[Name]) -> Name | None:
        """`choices` are in lower case, and the cell may be in any. None for a blank."""
        if self.is_blank(column):
            return None
        named = {str(name): name for name in choices}
        if (text := self.text(column).casefold()) not in named:
            raise self.error(f"{column}: {self.text(column)[:40]!r} must be one of {', '.join(named)}")
        return named[text]

    def flag(self, column: str) -> bool | None:
        """True, yes or 1; false, no or 0; None for a blank."""
        value = self.number(column)
        if value not in (None, 0, 1):
            raise self.error(f"{column}: {self.text(column)!r} must be true or false")
        return None if value is None else bool(value)


def _is_subtotal(row: Row, above: Row) -> bool:
    """True for "Subtotal", or for "X Total" where X is a cell of the row above."""
    group, _, word = row.label.rpartition(" ")
    return bool(_TOTAL.fullmatch(word)) and (group in map(above.text, above.cells) if group else "sub" in word.lower())
