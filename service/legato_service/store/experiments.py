"""What each user did during a holdout experiment. Unrated answers soon expire, so their counts are kept here."""

from collections.abc import Iterator

import msgspec

from legato_service.rated import STUDY_MEASURE
from legato_service.settings import DAY_S, Settings
from legato_service.store.base import Database
from legato_service.store.documents import Transaction, digest, unpack
from legato_service.store.totals import OTHER_BACKENDS
from legato_service.stored_answer import StoredAnswer

_PREFIX = "experiment:"
# Keeps the record of a user small, since each of their answers rewrites it.
_MAX_BACKENDS_PER_USER = 32


class Counts(msgspec.Struct, omit_defaults=True):
    answers: int = 0
    stopped: int = 0
    skipped: int = 0
    regenerated: int = 0


class Participant(msgspec.Struct, kw_only=True):
    """One user in one experiment. It is erased with the user."""

    experiment: str
    holdout: bool
    first_unix_s: float
    latest_unix_s: float
    by_backend: dict[str, Counts] = {}
    scored: int = 0
    # Sums over the scored answers of what the model predicted: the points gained, and the chances of a dislike.
    gain: float = 0.0
    raw_dislike: float = 0.0
    shown_dislike: float = 0.0

    def count(self, answer: StoredAnswer, sign: int) -> None:
        measured, rated = answer.measured, answer.joined()
        # A study plays its own timings, whichever arm its participant is in.
        if measured is None or STUDY_MEASURE in rated.measures:
            return
        has_room = rated.backend in self.by_backend or len(self.by_backend) < _MAX_BACKENDS_PER_USER
        counts = self.by_backend.setdefault(rated.backend if has_room else OTHER_BACKENDS, Counts())
        counts.answers += sign
        counts.stopped += sign * rated.stopped
        counts.skipped += sign * rated.skipped
        counts.regenerated += sign * rated.regenerated
        self.first_unix_s = min(self.first_unix_s, measured.ended_unix_s)
        self.latest_unix_s = max(self.latest_unix_s, measured.ended_unix_s)
        if measured.raw and measured.shown:
            self.scored += sign
            self.gain += sign * (measured.shown.overall - measured.raw.overall)
            self.raw_dislike += sign * (1 - measured.raw.like_probability)
            self.shown_dislike += sign * (1 - measured.shown.like_probability)


def holdout_share_of(experiment: str) -> float:
    return float(experiment.partition("/")[0])


class Experiments:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._ttl_s = database, settings.rated_retention_days * DAY_S
        # The share and the salt decide who is held out, so together they name the experiment.
        self.current = f"{settings.holdout_share!r}/{digest('salt', settings.holdout_salt)[:8]}"
        # What `count` will read, for a transaction to fetch ahead.
        self.names = (_PREFIX + self.current,) if settings.holdout_share else ()

    def count(self, transaction: Transaction, before: StoredAnswer, after: StoredAnswer) -> None:
        """Follows a change to an answer within the same transaction, so that it counts exactly once."""
        record, measured = after.record, after.measured
        if not (record and record.experiment and measured) or after == before:
            return
        name = _PREFIX + record.experiment
        participant = transaction.get(name, Participant) or Participant(
            experiment=record.experiment,
            holdout=record.arm == "holdout",
            first_unix_s=measured.ended_unix_s,
            latest_unix_s=measured.ended_unix_s,
        )
        if before.measured:
            participant.count(before, -1)
        participant.count(after, 1)
        transaction.put(name, participant, ttl_s=self._ttl_s, personal=True)

    def participants(self) -> Iterator[Participant]:
        """Of every experiment, in no particular order."""
        return (unpack(data, Participant) for data in self._database.scan(_PREFIX))
