"""Reads described tables, and offline benchmarks, into series."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from legato.errors import InvalidArgumentError
from legato.values import ranges
from legato_lab.sessions.description import Description, LogTable, Measure
from legato_lab.sessions.series import Series
from legato_lab.tables import column_name, name_key, read_table

_BENCHMARK = Measure(("output", "third_party", "quality"), better="higher")


def read_log(path: Path, description: Description, notes: list[str]) -> list[Series]:
    """`path` is the log's one file, or its folder, or the folder of one task in it."""
    if path.is_dir():
        files = [(table, _find(path, Path(table.file))) for table in description.tables]
        if not any(file for _, file in files):
            example = description.tables[0].file if description.tables else ""
            raise InvalidArgumentError(
                f"{path}: holds no table such as {example}; give HALIE's std folder, or the file from `legato export`"
            )
        if absent := [table.file for table, file in files if not file]:
            notes.append(f"Not found, and so left out: {', '.join(absent)}.")
    else:
        files = [(table, path) for table in description.tables]
    return [series for table, file in files if file for series in _read(file, table, description, notes)]


def read_offline(path: Path, tasks: Sequence[str], systems: set[str], notes: list[str]) -> list[Series]:
    """A row for each system, and a column for each benchmark, on which higher is better. `task` is optional."""
    table = read_table(path, {"system", "task"})
    table.require("system")
    notes += table.drop_totals()
    names = [name for name in table.columns if name not in ("system", "task")]
    series = {
        (task, name): Series(task, f"offline {name}", _BENCHMARK, offline=True) for task in tasks for name in names
    }
    spellings = _usual_spellings(sorted(systems))
    named = [spellings.get(name_key(row.text("system"))) for row in table]
    if len(systems.intersection(named)) < 2:
        raise InvalidArgumentError(f"{path}: must name two or more of the log's systems: {', '.join(sorted(systems))}")
    for row, system in zip(table, named, strict=True):
        if row.text("task") not in ("", *tasks):
            raise row.error(f"task: {row.text('task')!r} must be one of {', '.join(tasks)}")
        for (task, name), one in series.items():
            value = row.number(name, ranges.MEASURE)
            if value is not None and row.text("task") in ("", task) and system:
                one.samples[system].add(None, value)
    return list(series.values())


def _usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """People type one system's name in several ways. The commonest stands for them all."""
    return {name_key(name): name for name, _ in reversed(Counter(names).most_common())}


def _find(folder: Path, file: Path) -> Path | None:
    places = [folder / file, folder / "std" / file, folder / "data" / "std" / file]
    if folder.resolve().name == file.parent.name:
        places.append(folder / file.name)
    return next((place for place in places if place.is_file()), None)


def _read(path: Path, described: LogTable, description: Description, notes: list[str]) -> Iterator[Series]:
    system_column, user_column = column_name(description.system_column), column_name(description.user_column)
    series = [Series(described.task, column_name(name), measure) for name, measure in described.measures.items()]
    needed = [system_column, *(one.metric for one in series), *(one.filter.column for one in series if one.filter)]
    table = read_table(path, needed)
    table.require(*dict.fromkeys(filter(None, [*needed, user_column])))
    notes += [note for note in table.drop_totals() if note not in notes]
    spellings = _usual_spellings(row.text(system_column) for row in table)
    for row in table:
        if not row.text(system_column):
            raise row.error(f"{system_column}: is blank; name the system, or delete the row")
        number = partial(row.number, within=ranges.MEASURE)
        system = spellings[name_key(row.text(system_column))]
        for one in series:
            one.add_row(system, row.text(user_column) or row.line, number, description.placeholders)
    yield from series
