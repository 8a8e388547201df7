"""A study's own state, in one SQLite file. A change is on disk before its method returns, and is safe to repeat."""

import hashlib
import re
import secrets
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from msgspec import json, structs

from legato.errors import InvalidArgumentError, NotFoundError, ResourceExhaustedError
from legato.values import Profile
from legato_lab.study.design import Design, assign_trials
from legato_lab.study.destination import Destination
from legato_lab.study.playback import Cue, Viewing, cues_for
from legato_lab.study.records import Participant, Rating, Stage, Trial
from legato_lab.study.stimuli import read_stimuli

FORMAT_VERSION = 2
MAX_PARTICIPANTS = 10_000
# "Lgst", so that another program's database is never taken for a study.
_APPLICATION_ID = 0x4C677374
_CODE_BYTES = 6
_SCHEMA = (
    "CREATE TABLE study (id TEXT, organiser_key TEXT, design BLOB, tally BLOB, destination BLOB)",
    # A participant who withdrew has a NULL record. `erased` is set once the service has deleted their data too.
    "CREATE TABLE participants (number INTEGER PRIMARY KEY, token_hash BLOB UNIQUE, record BLOB, erased INTEGER)",
    "CREATE TABLE trials (participant INTEGER, number INTEGER, record BLOB, viewing BLOB, unsent INTEGER DEFAULT 0,"
    " PRIMARY KEY (participant, number))",
    "CREATE INDEX outbox ON trials (participant, number) WHERE unsent",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class StudyDatabase(AbstractContextManager["StudyDatabase"]):
    def __init__(self, path: Path, choices: Mapping[str, Any] | None = None) -> None:
        """`choices` are fields of Design. Those left out stay as they were, and none can change once people joined."""
        self.path, self._lock = path, threading.RLock()
        path.parent.mkdir(parents=True, exist_ok=True)
        # It holds the organiser's key and people's traits.
        path.touch(0o600)
        try:
            self._db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            try:
                self._db.execute("PRAGMA secure_delete = ON")
                with self._transaction():
                    self._open(choices or {})
            except BaseException:
                self._db.close()
                raise
        except sqlite3.Error as error:
            raise InvalidArgumentError(f"{path}: cannot be opened as a study: {error}") from None

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._db.close()

    def user_id(self, participant: int) -> str:
        """The participant's user id in the service."""
        return f"study-{self.id}-{participant}"

    def join(self, token: str, profile: Profile) -> None:
        with self._transaction():
            if self.participant_with(token):
                return
            [(number,)] = self._run("SELECT count(*) + 1 FROM participants")
            if number > MAX_PARTICIPANTS:
                raise ResourceExhaustedError(f"the study is full: it takes {MAX_PARTICIPANTS:,} participants")
            person = Participant(number=number, profile=profile, consented_unix_s=time.time())
            self._run("INSERT INTO participants VALUES (?, ?, ?, 0)", number, _hashed(token), json.encode(person))
            counts = Counter[str](json.decode(self._run("SELECT tally FROM study")[0][0]))
            for trial in assign_trials(self.design, number, counts):
                self._run("INSERT INTO trials VALUES (?, ?, ?, NULL, 0)", number, trial.number, json.encode(trial))
            self._run("UPDATE study SET tally = ?", json.encode(dict(counts)))

    def participant_with(self, token: str) -> int | None:
        found = self._run("SELECT number FROM participants WHERE token_hash = ?", _hashed(token))
        return found[0][0] if found else None

    def participant_with_code(self, code: str) -> int:
        """`code` is from `erasure_code`. Case, punctuation and look-alike letters are tolerated."""
        digits = re.sub(r"[\W_]", "", code).upper().translate(str.maketrans("OIL", "011"))
        found = self._run(
            "SELECT number FROM participants WHERE hex(substr(token_hash, 1, ?)) = ?", _CODE_BYTES, digits
        )
        if not digits or not found:
            raise NotFoundError("code: nobody in this study has it; a code looks like 1A2B-3C4D-5E6F")
        return int(found[0][0])

    def has_withdrawn(self, participant: int) -> bool:
        return bool(self._run("SELECT 1 FROM participants WHERE number = ? AND record IS NULL", participant))

    def count_ratings(self, participant: int) -> int:
        return sum(trial.stage == Stage.RATED for trial in self._trials("WHERE participant = ?", participant))

    def current_trial(self, participant: int) -> Trial | None:
        """None once the participant has finished."""
        trials = self._trials("WHERE participant = ?", participant)
        return next((trial for trial in trials if trial.stage in (Stage.WAITING, Stage.WATCHED)), None)

    def play(self, participant: int, number: int) -> list[Cue] | None:
        """The trial's cues. None if it is not the next to be watched, as when a stale tab asks."""
        with self._transaction():
            if trial := self._if_current(participant, number, Stage.WAITING):
                self._update(trial, plays=trial.plays + 1, started_unix_s=time.time())
            return self._cues(trial) if trial else None

    def watched(self, participant: int, number: int, shown_s: list[float] | None) -> None:
        """`shown_s` is None where the tab was hidden."""
        with self._transaction():
            if not (trial := self._if_current(participant, number, Stage.WAITING)):
                return
            if not trial.plays:
                raise InvalidArgumentError(f"trial: {number} has not been played")
            if shown_s is None:
                self._update(trial, stage=Stage.HIDDEN)
                return
            viewing = Viewing(self._cues(trial), shown_s)
            self._update(trial, stage=Stage.WATCHED, worst_error_s=viewing.worst_error_s)
            self._set(trial, "viewing", json.encode(viewing))

    def rate(self, participant: int, number: int, rating: Rating) -> bool:
        """Keeps only a trial's first rating. Returns False if it already has a different one."""
        with self._transaction():
            if trial := self._if_current(participant, number, Stage.WATCHED):
                self._update(trial, stage=Stage.RATED, rating=rating, rated_unix_s=time.time())
                self._set(trial, "unsent", 1)
                return True
            for trial in self._trials("WHERE participant = ? AND number = ?", participant, number):
                if trial.rating:
                    return trial.rating == rating
            raise InvalidArgumentError(f"trial: {number} has not been watched, so it cannot be rated")

    def withdraw(self, participant: int) -> None:
        with self._transaction():
            self._run("DELETE FROM trials WHERE participant = ?", participant)
            self._run("UPDATE participants SET record = NULL WHERE number = ?", participant)

    def snapshot(self) -> tuple[list[Participant], list[Trial]]:
        """Everyone who has not withdrawn, and all their trials."""
        with self._transaction():
            people = self._run("SELECT record FROM participants WHERE record IS NOT NULL ORDER BY number")
            return [json.decode(record, type=Participant) for (record,) in people], self._trials("")

    def details(self, trial: Trial) -> tuple[Participant, Viewing] | None:
        """None if it was not watched, or its participant has withdrawn."""
        found = self._run(
            "SELECT p.record, viewing FROM trials t JOIN participants p ON p.number = participant"
            " WHERE participant = ? AND t.number = ? AND viewing IS NOT NULL",
            *(trial.participant, trial.number),
        )
        if not found:
            return None
        return json.decode(found[0][0], type=Participant), json.decode(found[0][1], type=Viewing)

    def unsent(self) -> list[Trial]:
        return self._trials("WHERE unsent")

    def mark_sent(self, trial: Trial) -> None:
        self._set(trial, "unsent", 0)

    def unerased(self) -> list[int]:
        return [
            number for (number,) in self._run("SELECT number FROM participants WHERE record IS NULL AND NOT erased")
        ]

    def mark_erased(self, participant: int) -> None:
        self._run("UPDATE participants SET erased = 1 WHERE number = ?", participant)

    @property
    def destination(self) -> Destination | None:
        """None until the study is first served."""
        [(stored,)] = self._run("SELECT destination FROM study")
        return json.decode(stored, type=Destination) if stored else None

    def set_destination(self, destination: Destination) -> None:
        self._run("UPDATE study SET destination = ?", json.encode(destination.without_password()))

    def has_data_in_service(self) -> bool:
        """Whether the service may hold a rating. An unsent one counts, as only its reply may have been lost."""
        return bool(self.unerased()) or any(trial.rating for trial in self._trials(""))

    def design_with(self, choices: Mapping[str, Any]) -> Design:
        """The design with `choices` applied. Raises if that changes it after people have joined."""
        design = Design(**{**structs.asdict(self.design), **choices})
        # Format 1 kept answers without their first indent, and the same table must still count as the same.
        if [structs.replace(s, answer=s.answer.lstrip()) for s in design.stimuli] == self.design.stimuli:
            design = structs.replace(design, stimuli=self.design.stimuli) if self._has_participants() else design
        changed = [name for name in choices if getattr(design, name) != getattr(self.design, name)]
        if changed and self._has_participants():
            raise InvalidArgumentError(
                f"{self.path}: people have joined this study, so its {' and '.join(changed)} cannot change; "
                "name a new file with --file to start another"
            )
        return design

    def _has_participants(self) -> bool:
        return bool(self._run("SELECT 1 FROM participants WHERE record IS NOT NULL LIMIT 1"))

    def _open(self, choices: Mapping[str, Any]) -> None:
        if not self._run("SELECT 1 FROM sqlite_master"):
            for statement in _SCHEMA:
                self._run(statement)
            starter = json.encode(Design(stimuli=read_stimuli()))
            self._run(
                "INSERT INTO study VALUES (?, ?, ?, '{}', NULL)", secrets.token_hex(4), secrets.token_urlsafe(), starter
            )
        if self._run("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise InvalidArgumentError(f"{self.path}: is a database, but not a study's")
        if self._run("PRAGMA user_version") == [(1,)]:
            self._run("ALTER TABLE study ADD COLUMN destination BLOB")
            self._run("PRAGMA user_version = 2")
        if (version := self._run("PRAGMA user_version")[0][0]) != FORMAT_VERSION:
            raise InvalidArgumentError(f"{self.path}: has format {version}, and this Legato reads {FORMAT_VERSION}")
        [(study_id, key, stored)] = self._run("SELECT id, organiser_key, design FROM study")
        self.id: str = study_id
        self.organiser_key: str = key
        self.design: Design = json.decode(stored, type=Design)
        if (design := self.design_with(choices)) != self.design:
            self.design = design
            self._run("UPDATE study SET design = ?, tally = '{}'", json.encode(design))

    def _cues(self, trial: Trial) -> list[Cue]:
        return cues_for(self.design.stimuli[trial.stimulus].pieces(), trial.condition)

    def _if_current(self, participant: int, number: int, stage: Stage) -> Trial | None:
        trial = self.current_trial(participant)
        return trial if trial and (trial.number, trial.stage) == (number, stage) else None

    def _trials(self, where: str, *values: object) -> list[Trial]:
        rows = self._run(f"SELECT record FROM trials {where} ORDER BY participant, number", *values)
        return [json.decode(record, type=Trial) for (record,) in rows]

    def _update(self, trial: Trial, **fields: object) -> None:
        self._set(trial, "record", json.encode(structs.replace(trial, **fields)))

    def _set(self, trial: Trial, column: str, value: object) -> None:
        where = "participant = ? AND number = ?"
        self._run(f"UPDATE trials SET {column} = ? WHERE {where}", value, trial.participant, trial.number)

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(statement, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._lock, self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield


def erasure_code(token: str) -> str:
    """What a participant quotes to the organiser to be erased. It gives no access to their trials."""
    return _hashed(token)[:_CODE_BYTES].hex("-", 2).upper()


def _hashed(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
