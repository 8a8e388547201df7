"""Finds a table's delimiter and header, and reads its rows."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

from legato.errors import InvalidArgumentError
from legato_lab.tables.json_lines import ANY_OBJECT, decode, json_texts, open_bytes
from legato_lab.tables.rows import Row, Table, column_name, place_of

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_DELIMITERS = ",;\t|"
# The header is looked for in this much of a file, which is more than any title takes.
_TOP_ROWS, _TOP_CHARACTERS = 30, 65_536
# Without a limit, one stray quotation mark would draw the rest of a file into memory.
_MOST_CELL_CHARACTERS = 50_000_000


def read_table(path: Path, known: Collection[str]) -> Table:
    """A file named .json, .jsonl or .ndjson is JSON records; any other is delimited text.

    `known` names columns that the caller understands. They tell the header from a title above it.
    """
    table = Table(path)
    table.rows += json_rows(table) if path.suffix.lower() in JSON_SUFFIXES else delimited_rows(table, known)
    if not table.rows:
        raise InvalidArgumentError(f"{path}: has no rows; check that the export finished")
    table.columns = table.columns or list(dict.fromkeys(name for row in table for name in row.cells))
    return table


def json_rows(table: Table, on_bytes: Callable[[int], object] | None = None) -> Iterator[Row]:
    """The rows of the table's file, one at a time. The table does not keep them."""
    for line, text in json_texts(table.path, on_bytes):
        record = decode(table.path, line, text, ANY_OBJECT)
        yield Row(table, line, {column_name(key): value for key, value in record.items()})


def delimited_rows(
    table: Table, known: Collection[str], on_bytes: Callable[[int], object] | None = None
) -> Iterator[Row]:
    """As `json_rows`. It also gives the table its columns."""
    path, blocks = table.path, _line_blocks(table.path, on_bytes)
    csv.field_size_limit(_MOST_CELL_CHARACTERS)
    top = next(blocks, [])
    if not any(map(str.strip, top)):
        raise InvalidArgumentError(f"{path}: is empty; check that the export finished")
    delimiter, header_row = _find_header(top, known)
    records = _records(path, chain(top, chain.from_iterable(blocks)), delimiter)
    records = dropwhile(lambda record: record[0] < header_row, records)
    names = [column_name(cell) for cell in next(records, (0, 0, []))[2]]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InvalidArgumentError(f"{path}: row {header_row}: two columns are named {repeated[0]}; rename one")
    table.columns = [name for name in names if name]
    # Locales that separate with semicolons use the point for thousands, so it cannot be assumed to be decimal.
    table.usual_mark = None if delimiter == ";" else "."
    for sheet_row, line, cells in records:
        row = Row(table, line, {name: cell for name, cell in zip(names, cells, strict=False) if name}, sheet_row)
        if any(map(str.strip, cells[len(names) :])):
            raise row.error(f"has {len(cells)} cells under {len(names)} headings; quote cells that hold {delimiter!r}")
        # Files joined end to end repeat their header.
        is_header = all(_is_heading(cell, name) for name, cell in zip(names, cells, strict=False))
        # A table copied from a chat ends in a Markdown fence.
        if not is_header and cells != ["```"]:
            yield row


def _is_heading(cell: str, name: str) -> bool:
    # `column_name` caches what it is given, which must not be whole answers.
    return len(cell.strip()) <= 2 * len(name) and column_name(cell) == name


def _find_header(top: list[str], known: Collection[str]) -> tuple[str, int]:
    """The delimiter and row that give the most known columns, then the most columns. The first such row wins."""
    fits = {
        (delimiter, number): (sum(column_name(cell) in known for cell in cells), sum(map(bool, cells)))
        for delimiter in _DELIMITERS
        for number, cells in enumerate(
            islice(csv.reader(top, delimiter=delimiter, skipinitialspace=True), _TOP_ROWS), 1
        )
    }
    return max(fits, key=fits.__getitem__)


def _records(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each row that is not blank: its number in a spreadsheet, the line that it starts on, and its cells."""
    reader, sheet_row, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 1, 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield sheet_row, line, cells
            sheet_row, line = sheet_row + 1, reader.line_num + 1
    except csv.Error as error:
        raise InvalidArgumentError(f"{path}: {place_of(line, sheet_row)}: {error}; check its quotation marks") from None


def _line_blocks(path: Path, on_bytes: Callable[[int], object] | None) -> Iterator[list[str]]:
    with open_bytes(path) as raw, io.TextIOWrapper(raw, "utf-8-sig", newline="") as file:
        while block := file.readlines(_TOP_CHARACTERS):
            yield block
            if on_bytes:
                on_bytes(len("".join(block).encode()))
