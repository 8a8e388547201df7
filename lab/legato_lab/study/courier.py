"""Carries ratings and withdrawals from the ledger to the service, until the service has taken each."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from functools import partial
from typing import Self

from legato import Client
from legato.errors import LegatoError, UnavailableError
from legato.values import Feedback
from legato_lab.study.ledger import Ledger
from legato_lab.study.records import Trial
from legato_service.rated import STUDY_MEASURE

_RETRY_S = 1.0
_log = logging.getLogger(__name__)


class Courier:
    """One thread sends everything, so that a rating cannot overtake its participant's withdrawal."""

    def __init__(self, ledger: Ledger, client: Client) -> None:
        self._ledger, self._client = ledger, client
        # Why something is still waiting, for the organiser.
        self.problem = ""
        self._news, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._work, name="legato-study-courier", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Tries once more. What is left goes at the next start."""
        self._closing = True
        self.wake()
        self._thread.join()

    def wake(self) -> None:
        self._news.set()

    def _work(self) -> None:
        while True:
            self._news.clear()
            last = self._closing
            try:
                problem = self._deliver()
            except (UnavailableError, sqlite3.Error) as error:
                problem = str(error)
            if problem and not self.problem:
                _log.warning("Ratings are kept in %s until the service takes them: %s", self._ledger.path, problem)
            self.problem = problem
            if last:
                return
            self._news.wait(_RETRY_S if problem else None)

    def _deliver(self) -> str:
        errands: list[Callable[[], None]] = [partial(self._erase, number) for number in self._ledger.unerased()]
        errands += [partial(self._send, trial) for trial in self._ledger.unsent()]
        problem = ""
        for errand in errands:
            try:
                errand()
            except UnavailableError:
                raise
            except LegatoError as error:
                # One that is refused must not hold up the rest.
                problem = str(error)
        return problem

    def _erase(self, participant: int) -> None:
        self._client.delete_user(self._ledger.user_id(participant))
        self._ledger.mark_erased(participant)

    def _send(self, trial: Trial) -> None:
        if not (details := self._ledger.details(trial)):
            return
        person, viewing = details
        user_id, rating = self._ledger.user_id(trial.participant), trial.rating
        answer_id = f"{user_id}-{trial.number}"
        assert rating is not None
        feedback = Feedback(
            overall=rating.overall,
            content=rating.content,
            responsiveness=rating.responsiveness,
            measures={STUDY_MEASURE: trial.number},
        )
        # First, because the service keeps an unrated record for only a day, and this one may have waited longer.
        self._client.submit_feedback(
            user_id=user_id, answer_id=answer_id, feedback=feedback, given_unix_s=trial.rated_unix_s
        )
        # No backend is named: these stalls were made on purpose, and must not enter any backend's latency state.
        self._client.record_answer(
            user_id=user_id,
            answer_id=answer_id,
            profile=person.profile,
            content=self._ledger.design.stimuli[trial.stimulus].content,
            arrived=viewing.timeline(),
            started_unix_s=trial.started_unix_s,
        )
        self._ledger.mark_sent(trial)
