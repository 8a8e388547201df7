"""Finds rated answers: in QoNext's folder, a study's results, ratings tables, exports and the store."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from legato.errors import InvalidArgumentError
from legato.values import ranges
from legato_lab.study.exports import TRIAL_COLUMNS
from legato_lab.tables import Row, Table, read_table
from legato_lab.training import qonext, table, trials
from legato_lab.training.answers import ASSUMED_TOKENS, TrainingAnswer, from_rated
from legato_service.rated import FORMAT_VERSION, RatedAnswer
from legato_service.settings import Settings
from legato_service.store import open_store

_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_KNOWN_COLUMNS = {*table.COLUMNS, *qonext.COLUMNS, *TRIAL_COLUMNS}
# A full study unpacks to about a fifth of this.
_MAX_UNPACKED_BYTES = 2**30


class Sources:
    """Gathers answers, and notes on what was assumed or left unread."""

    def __init__(self, assumed_tokens: float = ASSUMED_TOKENS) -> None:
        ranges.ANSWER_TOKENS.check("tokens", assumed_tokens)
        self.assumed_tokens = assumed_tokens
        self.names: list[str] = []
        self._answers: dict[tuple[str, str] | int, TrainingAnswer] = {}
        self._read = 0
        self._files: set[Path] = set()
        self._notes: dict[str, None] = {}

    @property
    def answers(self) -> list[TrainingAnswer]:
        return list(self._answers.values())

    @property
    def notes(self) -> list[str]:
        repeats = self._read - len(self._answers)
        repeated = [f"Answers read more than once count once, as last read: {repeats:,} repeats."] * bool(repeats)
        return [*self._notes, *repeated]

    def add_paths(self, paths: Sequence[Path]) -> None:
        for path in paths:
            self.names.append(path.resolve().name)
            for file in _files(path):
                if file.resolve() not in self._files:
                    self._files.add(file.resolve())
                    (self._add_archive if file.suffix.lower() == ".zip" else self._add_file)(file)

    def add_store(self, settings: Settings) -> None:
        self.names.append("the store")
        with open_store(settings, must_exist=True) as store:
            # A store scans in no fixed order, and the same answers must give the same model.
            ordered = sorted(store.answers.rated(), key=lambda r: (r.started_unix_s, r.user_id, r.answer_id))
        self._add(from_rated(rated, f"the store: answer {rated.answer_id}", self.assumed_tokens) for rated in ordered)

    def _add_file(self, path: Path) -> None:
        rows = read_table(path, _KNOWN_COLUMNS)
        self._notes |= dict.fromkeys(rows.drop_totals())
        self._add(self._read_file(rows))

    def _add_archive(self, path: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            try:
                with zipfile.ZipFile(path) as archive:
                    size = sum(member.file_size for member in archive.infolist())
                    ranges.Range(0, _MAX_UNPACKED_BYTES).check(f"{path}: bytes unpacked", size)
                    archive.extractall(folder)
                for file in _files(Path(folder)):
                    self._add_file(file)
            except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
                raise InvalidArgumentError(f"{path}: cannot be unpacked: {error}") from None
            except InvalidArgumentError as error:
                raise InvalidArgumentError(str(error).replace(folder, str(path))) from None

    def _add(self, answers: Iterable[TrainingAnswer]) -> None:
        for answer in answers:
            self._read += 1
            self._answers[(answer.rater, answer.answer_id) if answer.answer_id else self._read] = answer

    def _read_file(self, rows: Table) -> Iterator[TrainingAnswer]:
        columns = set(rows.columns)
        if "format_version" in columns:
            yield from map(self._exported, rows)
            return
        if columns.issuperset(trials.IDENTIFYING_COLUMNS):
            answers, notes = trials.read_trials(rows, self.assumed_tokens)
            self._notes |= dict.fromkeys(notes)
            yield from answers
            return
        if "results" in columns or columns.intersection(qonext.GIVEN_COLUMNS):
            self._notes |= dict.fromkeys(qonext.ASSUMPTIONS)
            unread = columns.difference(qonext.COLUMNS)
            for row in rows:
                if "results" in columns:
                    yield from qonext.from_sitting(row, self.assumed_tokens)
                else:
                    yield qonext.from_row(row, self.assumed_tokens)
        elif columns.intersection(table.GIVEN_COLUMNS):
            unread = columns.difference(table.COLUMNS)
            yield from (table.from_row(row, self.assumed_tokens) for row in rows)
        else:
            raise InvalidArgumentError(
                f"{rows.path}: has no ratings: it needs one of the columns {', '.join(table.GIVEN_COLUMNS)}; "
                f"its columns are {', '.join(rows.columns)[:300]}"
            )
        if unread:
            self._notes[f"Columns that were not used: {', '.join(sorted(unread))[:300]}."] = None

    def _exported(self, row: Row) -> TrainingAnswer:
        if row.number("format_version") not in (1, FORMAT_VERSION):
            raise row.error(
                f"format_version: is {row.text('format_version')!r}, and this Legato reads {FORMAT_VERSION}"
            )
        try:
            rated = msgspec.convert(row.cells, RatedAnswer, strict=False)
            answer = from_rated(rated, row.where, self.assumed_tokens)
        except (msgspec.ValidationError, InvalidArgumentError) as error:
            raise row.error(error) from None
        return answer._replace(simulated=bool(row.flag("simulated")))


def ratings_folder(folder: Path) -> Path:
    """QoNext keeps its ratings in data/. A study's export has that in qonext/, and trials.csv has them all."""
    if (folder / "trials.csv").is_file():
        return folder
    return next((place for place in (folder / "data", folder / "qonext" / "data") if place.is_dir()), folder)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    folder = ratings_folder(path)
    files = sorted(file for file in folder.iterdir() if file.suffix.lower() in _SUFFIXES and file.name[0] != ".")
    if not files:
        raise InvalidArgumentError(f"{folder}: holds no file of ratings ({', '.join(_SUFFIXES)})")
    return files
