"""Sends ratings and erasures from the study's file to the service, and retries until the service has taken each."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from typing import Self, TypeVar

from legato import Client
from legato.errors import LegatoError, PermissionDeniedError, UnauthenticatedError, UnavailableError
from legato.values import Feedback
from legato_lab.study.database import StudyDatabase
from legato_lab.study.records import Trial
from legato_service.rated import STUDY_MEASURE

T = TypeVar("T")
_RETRY_S = 1.0
_log = logging.getLogger(__name__)


def check_access(database: StudyDatabase, client: Client) -> None:
    """Participants are promised erasure, so a study does not start with a token that cannot erase."""
    try:
        # Participants are numbered from 1, so this erases nobody.
        client.delete_user(database.user_id(0))
    except (PermissionDeniedError, UnauthenticatedError) as error:
        raise PermissionDeniedError(
            f"the service would not erase those who leave the study ({error}); give an admin token with --token-file"
        ) from None
    except LegatoError as error:
        _log.warning("The service does not answer, so ratings and erasures will wait in %s: %s", database.path, error)


class Sender:
    """One thread sends everything, so that a rating cannot overtake its participant's withdrawal."""

    def __init__(self, database: StudyDatabase, client: Client) -> None:
        self._database, self._client = database, client
        # Why "erasures" or "ratings" are still waiting, for the organiser.
        self.problems: dict[str, str] = {}
        self._wakeup, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._work, name="legato-study-sender", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Makes a last attempt. Anything still unsent is sent at the next start."""
        self._closing = True
        self.wake()
        self._thread.join()

    def wake(self) -> None:
        self._wakeup.set()

    def _work(self) -> None:
        while True:
            self._wakeup.clear()
            last = self._closing
            found = {
                "erasures": _send_each(self._database.unerased, self._erase),
                "ratings": _send_each(self._database.unsent, self._send),
            }
            problems = {kind: problem for kind, problem in found.items() if problem}
            for kind in problems.keys() - self.problems.keys():
                _log.warning("The service has not taken some %s, which wait to be retried: %s", kind, problems[kind])
            self.problems = problems
            if last:
                return
            self._wakeup.wait(_RETRY_S if problems else None)

    def _erase(self, participant: int) -> None:
        self._client.delete_user(self._database.user_id(participant))
        self._database.mark_erased(participant)

    def _send(self, trial: Trial) -> None:
        if not (details := self._database.details(trial)):
            return
        person, viewing = details
        user_id, rating = self._database.user_id(trial.participant), trial.rating
        answer_id = f"{user_id}-{trial.number}"
        assert rating is not None
        feedback = Feedback(
            overall=rating.overall,
            content=rating.content,
            responsiveness=rating.responsiveness,
            measures={STUDY_MEASURE: trial.number},
        )
        # Feedback goes first, because the service keeps an unrated record for only a day, and this may be older.
        self._client.submit_feedback(
            user_id=user_id, answer_id=answer_id, feedback=feedback, given_unix_s=trial.rated_unix_s
        )
        # No backend is named: these stalls were made on purpose, and must not enter any backend's latency state.
        self._client.record_answer(
            user_id=user_id,
            answer_id=answer_id,
            profile=person.profile,
            content=self._database.design.stimuli[trial.stimulus].content,
            arrived=viewing.timeline(),
            started_unix_s=trial.started_unix_s,
        )
        self._database.mark_sent(trial)


def _send_each(waiting: Callable[[], list[T]], send: Callable[[T], None]) -> str:
    """Returns the last error, or "". An item that is refused does not hold up the rest."""
    problem = ""
    try:
        for item in waiting():
            try:
                send(item)
            except UnavailableError:
                raise
            except LegatoError as error:
                problem = str(error)
    except (UnavailableError, sqlite3.Error) as error:
        return str(error)
    return problem
