"""Finds a table's delimiter and header, and reads its rows."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from legato.errors import InvalidArgumentError
from legato_lab.tables.json_lines import ANY_OBJECT, decode, json_texts, read_text
from legato_lab.tables.rows import Row, Table, column_name, place_of

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_DELIMITERS = ",;\t|"
# The header is looked for in this many rows, which is more than any title takes.
_TOP_ROWS = 30


def read_table(path: Path, known: Collection[str]) -> Table:
    """A file named .json, .jsonl or .ndjson is JSON records; any other is delimited text.

    `known` names columns that the caller understands. They tell the header from a title above it.
    """
    table = _read_json(path) if path.suffix.lower() in JSON_SUFFIXES else _read_delimited(path, known)
    if not table.rows:
        raise InvalidArgumentError(f"{path}: has no rows; check that the export finished")
    return table


def _read_json(path: Path) -> Table:
    table = Table(path, (), usual_mark=".")
    for line, text in json_texts(path):
        cells = {column_name(key): value for key, value in decode(path, line, text, ANY_OBJECT).items()}
        table.rows.append(Row(table, line, cells))
    table.columns = list(dict.fromkeys(name for row in table for name in row.cells))
    return table


def _read_delimited(path: Path, known: Collection[str]) -> Table:
    text = read_text(path)
    if not text.strip():
        raise InvalidArgumentError(f"{path}: is empty; check that the export finished")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    delimiter, header_row = _find_header(text, known)
    records = dropwhile(lambda record: record[0] < header_row, _records(path, text, delimiter))
    names = [column_name(cell) for cell in next(records, (0, 0, []))[2]]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InvalidArgumentError(f"{path}: row {header_row}: two columns are named {repeated[0]}; rename one")
    # Locales that separate with semicolons use the point for thousands, so it cannot be assumed to be decimal.
    table = Table(path, [name for name in names if name], usual_mark=None if delimiter == ";" else ".")
    for sheet_row, line, cells in records:
        row = Row(table, line, {name: cell for name, cell in zip(names, cells, strict=False) if name}, sheet_row)
        if any(map(str.strip, cells[len(names) :])):
            raise row.error(f"has {len(cells)} cells under {len(names)} headings; quote cells that hold {delimiter!r}")
        # Files joined end to end repeat their header.
        if any(column_name(cell) != name for name, cell in zip(names, cells, strict=False)):
            table.rows.append(row)
    return table


def _find_header(text: str, known: Collection[str]) -> tuple[str, int]:
    """The delimiter and row that give the most known columns, then the most columns. The first such row wins."""
    fits = {
        (delimiter, number): (sum(column_name(cell) in known for cell in cells), sum(map(bool, cells)))
        for delimiter in _DELIMITERS
        for number, cells in enumerate(islice(_reader(text[:65_536], delimiter), _TOP_ROWS), 1)
    }
    return max(fits, key=fits.__getitem__)


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each row that is not blank: its number in a spreadsheet, the line that it starts on, and its cells."""
    reader, sheet_row, line = _reader(text, delimiter, strict=True), 1, 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield sheet_row, line, cells
            sheet_row, line = sheet_row + 1, reader.line_num + 1
    except csv.Error as error:
        raise InvalidArgumentError(f"{path}: {place_of(line, sheet_row)}: {error}; check its quotation marks") from None


def _reader(text: str, delimiter: str, *, strict: bool = False) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
