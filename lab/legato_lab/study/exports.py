"""A study's results as files: QoNext's format, and a table of every trial."""

import io
import json
from collections import defaultdict
from datetime import UTC, datetime
from statistics import median
from typing import Any

from legato.pacing.latency import CHOPPY_AFTER_S
from legato.text.tokens import tokens_in
from legato.values import Patience, Task
from legato_lab.study.database import StudyDatabase
from legato_lab.study.playback import Pattern
from legato_lab.study.records import Participant, Stage, Trial
from legato_lab.study.stimuli import Stimulus, by_question
from legato_lab.tables import write_csv

# Only the first is known to be QoNext's own name.
_CATEGORIES = {Task.KNOWLEDGE: "Knowledge & Reasoning", Task.CREATIVE: "Creative", Task.CODE: "Code", Task.CHAT: "Chat"}
TRIAL_COLUMNS = (
    *("participant", "mbti", "patience", "trial", "stage", "question", "task", "accuracy", "density", "source"),
    *("pattern", "tokens_per_s", "pause_s", "indicator", "at_boundary", "plays", "worst_error_s"),
    *("rated_overall", "rated_content", "rated_responsiveness", "comment", "answer"),
)
_ABOUT = """\
Ratings from a Legato study, in the format of the QoNext data set: one file for each participant.

{kept:,} of the study's {rated:,} ratings are here. The format describes an even flow with at most one pause, inside a
clause and with no indicator. Trials with an indicator, a pause at a clause end, several pauses or bursts are left out,
and so are those whose playback strayed from the design by more than {strayed_s} s. No pause is a latency_time of 0.

Gender was not asked. The format has no lengths; the median answer here has {tokens:.0f} tokens.
"""


def fits_qonext(trial: Trial) -> bool:
    """Whether it is rated, and QoNext's fields can describe exactly what was shown."""
    condition = trial.condition
    return (
        trial.stage == Stage.RATED
        and condition.pattern not in (Pattern.SEVERAL, Pattern.BURSTS)
        and not (condition.indicator or condition.at_boundary)
        and (trial.worst_error_s or 0.0) <= CHOPPY_AFTER_S
    )


def qonext_files(database: StudyDatabase) -> dict[str, str]:
    """The text of each file, by its path in the data set's folder."""
    (people, trials), stimuli = database.snapshot(), database.design.stimuli
    dialogs = {index: n for n, versions in enumerate(by_question(stimuli), 1) for index in versions.values()}
    kept = list(filter(fits_qonext, trials))
    results = defaultdict(list)
    for trial in kept:
        results[trial.participant].append(_result(trial, stimuli[trial.stimulus], dialogs[trial.stimulus]))
    files = {
        f"data/{database.user_id(person.number)}.json": json.dumps(_sitting(person, results[person.number]), indent=1)
        for person in people
        if person.number in results
    }
    tokens = median([tokens_in(stimuli[trial.stimulus].answer) for trial in kept] or [0])
    rated = sum(trial.stage == Stage.RATED for trial in trials)
    return files | {"README.txt": _ABOUT.format(kept=len(kept), rated=rated, strayed_s=CHOPPY_AFTER_S, tokens=tokens)}


def trials_csv(database: StudyDatabase) -> str:
    """Every trial that was played, hidden ones included, with its comment."""
    people, trials = database.snapshot()
    profiles = {person.number: person.profile for person in people}
    rows = []
    for trial in filter(lambda trial: trial.plays, trials):
        profile, stimulus = profiles[trial.participant], database.design.stimuli[trial.stimulus]
        shown, rating = trial.condition, trial.rating
        said = (rating.overall, rating.content, rating.responsiveness, rating.comment) if rating else (None,) * 4
        error_s = None if trial.worst_error_s is None else round(trial.worst_error_s, 4)
        rows.append(
            (
                *(database.user_id(trial.participant), profile.mbti, profile.patience, trial.number, trial.stage),
                *(stimulus.question, stimulus.task, int(stimulus.right), int(stimulus.dense), stimulus.source),
                *(shown.pattern, shown.tokens_per_s, shown.pause_s, shown.indicator, shown.at_boundary),
                *(trial.plays, error_s, *said, stimulus.answer),
            )
        )
    # The byte-order mark tells a spreadsheet that the comments are UTF-8.
    file = io.StringIO(newline="")
    file.write("\ufeff")
    write_csv(file, TRIAL_COLUMNS, rows)
    return file.getvalue()


def _sitting(person: Participant, results: list[dict[str, Any]]) -> dict[str, Any]:
    patience = person.profile.patience
    return {
        "experiment id": person.number,
        "experiment time": f"{datetime.fromtimestamp(person.consented_unix_s, UTC):%Y%m%d_%H%M%S}",
        "gender": None,
        "patience": list(Patience).index(patience) + 1 if patience else None,
        "mbti": person.profile.mbti or "",
        "results": results,
    }


def _result(trial: Trial, stimulus: Stimulus, dialog: int) -> dict[str, Any]:
    condition, rating = trial.condition, trial.rating
    assert rating is not None
    return {
        "dialog_id": dialog,
        "exp_order": trial.number,
        "content": {
            "density": int(stimulus.dense),
            "accuracy": int(stimulus.right),
            "category": _CATEGORIES[stimulus.task] if stimulus.task else "",
        },
        "qos": {
            "latency_pos": next(iter(condition.pattern.positions), 0),
            "latency_time": condition.pause_s or 0,
            "speed": 1 / condition.tokens_per_s,
        },
        "rating": {"total": rating.overall, "content": rating.content, "speed": rating.responsiveness, "label": ""},
    }
