"""From judged answers to the whole report."""

import random
from typing import NamedTuple

import msgspec

from legato.text.tokens import tokens_in
from legato_judge.logistic import Features
from legato_lab.judging.audit import PASS_MARKS, Audit, audit
from legato_lab.judging.ranking import Ranking, SystemFigures, user_of
from legato_lab.judging.scoring import Judged
from legato_lab.sessions.feedback import Turn

# The audit and the like model use an even sample of this many verdicts, which bounds the memory.
MOST_VERDICTS = 20_000


class JudgeReport(msgspec.Struct, kw_only=True):
    format_version: int = 1
    judged_by: str
    predicted_by: str
    answers: int = 0
    # Answers for which the endpoint gave no figures, and why it gave none for the first.
    failed: int = 0
    first_error: str | None = None
    systems: list[SystemFigures] = []
    verdicts: int = 0
    audit: Audit | None = None


class Rated(NamedTuple):
    turn: Turn
    features: Features


class ReportBuilder:
    def __init__(self, judged_by: str, predicted_by: str) -> None:
        self.rated: list[Rated] = []
        self._ranking, self._random = Ranking(), random.Random(0)
        self._report = JudgeReport(judged_by=judged_by, predicted_by=predicted_by)

    def add(self, judged: Judged) -> None:
        self._ranking.add(judged)
        if judged.exchange.seen_before:
            return
        self._report.answers += 1
        if judged.figures.error:
            self._report.failed += 1
            self._report.first_error = self._report.first_error or judged.figures.error
        elif judged.exchange.verdict:
            self._report.verdicts += 1
            self._sample(_rated(judged))

    def report(self) -> JudgeReport:
        self._report.systems = self._ranking.systems()
        self._report.audit = audit([rated.turn for rated in self.rated]) if self.rated else None
        return self._report

    def _sample(self, rated: Rated) -> None:
        """Reservoir sampling."""
        if len(self.rated) < MOST_VERDICTS:
            self.rated.append(rated)
        elif (place := self._random.randrange(self._report.verdicts)) < MOST_VERDICTS:
            self.rated[place] = rated


def _rated(judged: Judged) -> Rated:
    exchange, figures, features = judged
    numbers = {name: value for name in PASS_MARKS if (value := getattr(figures, name)) is not None}
    numbers["tokens"] = tokens_in(exchange.answer)
    return Rated(Turn(exchange.system, user_of(exchange), "", 0.0, exchange.verdict, (), numbers), features)
