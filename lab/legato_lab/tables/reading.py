"""Finds a table's delimiter and header, and reads its rows."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from legato.errors import InvalidArgumentError
from legato_lab.tables.json_lines import ANY_OBJECT, decode, json_texts, not_utf8, open_bytes
from legato_lab.tables.rows import Row, Table, column_name

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_DELIMITERS = ",;\t|"
# The header is looked for in this many rows, which is more than any title takes.
_TOP_ROWS = 30

_Record = tuple[int, list[str]]


def read_table(path: Path, known: Collection[str] = ()) -> Table:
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
    with open_bytes(path) as file:
        try:
            text = file.read().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise not_utf8(path) from None
    if not text.strip():
        raise InvalidArgumentError(f"{path}: is empty; check that the export finished")
    _, delimiter, header_line = max((_best_header(text, mark, known) for mark in _DELIMITERS), key=lambda h: h[0])
    records = (record for record in _records(path, text, delimiter) if record[0] >= header_line)
    names = [column_name(cell) for cell in next(records, (0, []))[1]]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InvalidArgumentError(f"{path}: line {header_line}: two columns are named {repeated[0]}; rename one")
    # Semicolons come from places where a point groups thousands.
    table = Table(path, [name for name in names if name], usual_mark=None if delimiter == ";" else ".")
    for line, cells in records:
        row = Row(table, line, {name: cell for name, cell in zip(names, cells, strict=False) if name})
        if any(map(str.strip, cells[len(names) :])):
            raise row.error(f"has {len(cells)} cells under {len(names)} headings; quote cells that hold {delimiter!r}")
        # Files joined end to end repeat their header.
        if any(column_name(cell) != name for name, cell in zip(names, cells, strict=False)):
            table.rows.append(row)
    return table


def _best_header(text: str, delimiter: str, known: Collection[str]) -> tuple[tuple[int, int], str, int]:
    """How well this delimiter reads the top of the file, and the line of the header that it finds."""
    reader = csv.reader(io.StringIO(text[:65_536], newline=""), delimiter=delimiter, skipinitialspace=True)
    top, line = [], 1
    for cells in islice(reader, _TOP_ROWS):
        if filled := [cell for cell in cells if cell.strip()]:
            top.append((sum(column_name(cell) in known for cell in filled), len(filled), line))
        line = reader.line_num + 1
    if not top:
        return (0, 0), delimiter, 1
    most_known, widest = max(row[0] for row in top), max(row[1] for row in top)
    # A title fills a cell or two. A header fills nearly as many as any row.
    hits, width, line = next(row for row in top if row[0] == most_known and (most_known or row[1] > 0.7 * widest))
    return (hits, width if line <= top[len(top) // 2][2] else 0), delimiter, line


def _records(path: Path, text: str, delimiter: str) -> Iterator[_Record]:
    """Each row that is not blank, with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidArgumentError(f"{path}: line {line}: {error}; check its quotation marks") from None
