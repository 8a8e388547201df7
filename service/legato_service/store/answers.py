"""Answers, and the history of each user's rated ones, which change together."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from legato.values import Outcome, Sensitivity
from legato_service.rated import RatedAnswer
from legato_service.settings import DAY_S, Settings
from legato_service.store.base import Database
from legato_service.store.documents import Transaction, digest, transact, unpack
from legato_service.store.experiments import Experiments
from legato_service.store.users import ERASED, SENSITIVITY, Users, user_space
from legato_service.stored_answer import StoredAnswer

_RATED, _UNRATED, _HISTORY = "rated:", "unrated:", "history"
# An assumption: enough for a user's own feedback to outweigh their type, and few enough to follow a change.
HISTORY_LENGTH = 40
# For this long after an erasure, feedback with no record may be about an erased answer. It is stored without ids,
# and counts only if a new record joins it. An hour is longer than any answer streams.
_QUARANTINE_S = 3600.0
# Release 0.1.0 cannot decode the outcome CUT_OFF, and shares the store during an upgrade. So it is stored as FAILED,
# with this among the record's measures, which are otherwise unused and which that release keeps when it rewrites one.
_CUT_OFF = {"cut_off": 1.0}

Learn = Callable[[Sequence[RatedAnswer]], Sensitivity | None]


class Changed(NamedTuple):
    before: StoredAnswer
    after: StoredAnswer


class Answers:
    def __init__(self, database: Database, settings: Settings, users: Users, experiments: Experiments) -> None:
        self._database, self._users, self._experiments = database, users, experiments
        self._unrated_ttl_s = settings.unrated_retention_days * DAY_S
        self._rated_ttl_s = settings.rated_retention_days * DAY_S

    def change(
        self,
        user_id: str,
        answer_id: str,
        as_of_unix_s: float,
        edit: Callable[[StoredAnswer], StoredAnswer],
        learn: Learn,
    ) -> Changed | None:
        """Edits an answer and relearns its user's sensitivity, at once. None if the user was erased since `as_of`."""
        key = digest("answer", answer_id)

        def change(transaction: Transaction) -> Changed | None:
            erased_unix_s = transaction.get(ERASED, float) or -1.0
            stored = transaction.get(_RATED + key, StoredAnswer) or transaction.get(_UNRATED + key, StoredAnswer)
            before = _loaded(stored or StoredAnswer())
            if as_of_unix_s <= erased_unix_s or (before.record and before.record.started_unix_s <= erased_unix_s):
                if not before.answer_id:
                    transaction.put(_UNRATED + key, None, personal=True)
                return None
            after = edit(before)
            if after.record is None and time.time() < erased_unix_s + _QUARANTINE_S:
                transaction.put(_UNRATED + key, after, ttl_s=_QUARANTINE_S, personal=True)
                return None
            after = structs.replace(after, user_id=user_id, answer_id=answer_id)
            rated, unrated = (_stored(after), None) if after.is_rated else (None, _stored(after))
            transaction.put(_RATED + key, rated, ttl_s=self._rated_ttl_s, personal=bool(user_id))
            transaction.put(_UNRATED + key, unrated, ttl_s=self._unrated_ttl_s, personal=bool(user_id))
            if user_id and after != before and (before.is_rated or after.is_rated):
                self._relearn(transaction, after, learn)
            self._experiments.count(transaction, before, after)
            return Changed(before, after)

        # Each anonymous answer has a space of its own, so that they spread over a cluster.
        space = user_space(user_id) if user_id else key
        names = ERASED, _RATED + key, _UNRATED + key, *self._experiments.names
        changed = transact(self._database, space, names, change)
        # Also on a retry that changed nothing: the first attempt may have failed between the write and this.
        if user_id and changed and (changed.after.is_rated or changed.after.given_unix_s):
            self._users.invalidate_caches(user_id)
        return changed

    def rated(self) -> Iterator[RatedAnswer]:
        """Every answer that has feedback, in no particular order and in constant memory."""
        return (_loaded(unpack(data, StoredAnswer)).joined() for data in self._database.scan(_RATED))

    def judged_only(self) -> Iterator[RatedAnswer]:
        """Those with a judgement and no feedback. It reads every unrated answer."""
        answers = (_loaded(unpack(data, StoredAnswer)) for data in self._database.scan(_UNRATED))
        # One with no id is in quarantine after an erasure.
        return (answer.joined() for answer in answers if answer.judgement and answer.answer_id)

    def _relearn(self, transaction: Transaction, answer: StoredAnswer, learn: Learn) -> None:
        history = [
            old for old in transaction.get(_HISTORY, list[RatedAnswer]) or () if old.answer_id != answer.answer_id
        ]
        if answer.is_rated:
            history.append(
                structs.replace(
                    _stored(answer).joined(), plan=None, measures={}, judgement=None, conversation_id="", backend=""
                )
            )
        oldest_unix_s = time.time() - self._rated_ttl_s
        history = sorted((a for a in history if a.started_unix_s > oldest_unix_s), key=lambda a: a.started_unix_s)
        history = history[-HISTORY_LENGTH:]
        transaction.put(_HISTORY, history or None, ttl_s=self._rated_ttl_s, personal=True)
        transaction.put(SENSITIVITY, learn(history), ttl_s=self._rated_ttl_s, personal=True)


def _stored(answer: StoredAnswer) -> StoredAnswer:
    if answer.record is None or answer.record.outcome != Outcome.CUT_OFF:
        return answer
    return structs.replace(answer, record=structs.replace(answer.record, outcome=Outcome.FAILED, measures=_CUT_OFF))


def _loaded(answer: StoredAnswer) -> StoredAnswer:
    if answer.record is None or answer.record.measures != _CUT_OFF:
        return answer
    return structs.replace(answer, record=structs.replace(answer.record, outcome=Outcome.CUT_OFF, measures={}))
