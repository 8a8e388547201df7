"""What the organiser sees of a study under way."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import Any

from legato_lab.study.database import StudyDatabase
from legato_lab.study.design import Design
from legato_lab.study.exports import fits_qonext
from legato_lab.study.playback import Pattern
from legato_lab.study.records import Stage, Trial

# The page lists the latest of each. The table of trials has them all.
_LISTED = 100


def progress_of(database: StudyDatabase) -> dict[str, Any]:
    (people, trials), design = database.snapshot(), database.design
    stages = Counter((trial.participant, trial.stage) for trial in trials)
    rated = [trial for trial in trials if trial.rating]
    each = design.trials_each
    rows = [
        {"number": p.number, "rated": stages[p.number, Stage.RATED], "hidden": stages[p.number, Stage.HIDDEN]}
        | {"joined_unix_s": p.consented_unix_s}
        for p in reversed(people)
    ]
    comments = [
        {"participant": t.participant, "question": design.stimuli[t.stimulus].question, "text": t.rating.comment}
        for t in sorted(rated, key=lambda trial: -(trial.rated_unix_s or 0))
        if t.rating and t.rating.comment
    ]
    return {
        "trials_each": each,
        "sources": sorted({stimulus.source for stimulus in design.stimuli} - {""}),
        "joined": len(people),
        "finished": sum(row["rated"] + row["hidden"] == each for row in rows),
        "rated": len(rated),
        "hidden": sum(trial.stage == Stage.HIDDEN for trial in trials),
        "unsent": len(database.unsent()),
        "unerased": len(database.unerased()),
        "in_qonext": sum(map(fits_qonext, rated)),
        "worst_error_s": max((trial.worst_error_s or 0.0 for trial in rated), default=None),
        "participants": rows[:_LISTED],
        "levels": _levels(design, rated),
        "comments": comments[:_LISTED],
    }


def _levels(design: Design, rated: list[Trial]) -> list[dict[str, Any]]:
    """How many ratings each level of each factor has, and their mean overall rating."""
    given: defaultdict[tuple[str, object], list[int]] = defaultdict(list)
    for trial in rated:
        assert trial.rating is not None
        version = design.stimuli[trial.stimulus].version
        given["version", version].append(trial.rating.overall)
        for field in trial.condition.__struct_fields__:
            given[field, getattr(trial.condition, field)].append(trial.rating.overall)
    factors: dict[tuple[str, str], dict[Any, str]] = {
        ("Answer", "version"): {version: version for version in sorted({s.version for s in design.stimuli})},
        ("Flow", "pattern"): {pattern: pattern for pattern in Pattern},
        ("Speed", "tokens_per_s"): {speed: f"{speed:g} tokens/s" for speed in design.speeds},
        ("Time paused", "pause_s"): {pause_s: f"{pause_s:g} s" for pause_s in design.pauses},
        ("Indicator", "indicator"): {True: "on", False: "off"},
        ("Pause falls", "at_boundary"): {True: "at a clause end", False: "inside a clause"},
    }
    return [
        {"factor": factor, "level": label, "ratings": len(found), "mean": fmean(found) if found else None}
        for (factor, field), labels in factors.items()
        for level, label in labels.items()
        for found in [given[field, level]]
    ]
