"""Reads a log or an export, and evaluates the systems in it."""

from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from legato.errors import InvalidArgumentError
from legato_lab.sessions.description import HALIE, read_description
from legato_lab.sessions.feedback import read_feedback
from legato_lab.sessions.logs import read_log, read_offline
from legato_lab.sessions.series import Divergence, Estimate, Series, divergences, estimates, in_order
from legato_lab.sessions.verdicts import JudgeAudit, SystemVerdicts, audit_judge, system_verdicts
from legato_lab.tables import column_name
from legato_lab.tables.json_lines import ANY_OBJECT, decode, json_texts

FORMAT_VERSION = 1
# Every pair of systems is tested, and each is a column. More than this suggests that ids were mistaken for systems.
MOST_SYSTEMS = 200


class Evaluation(msgspec.Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    measures: list[Estimate]
    divergences: list[Divergence]
    # These two are for exported feedback only.
    verdicts: list[SystemVerdicts]
    judges: list[JudgeAudit]
    notes: list[str]


def evaluate(
    path: Path,
    *,
    describe: Path | None = None,
    offline: Path | None = None,
    judges: Mapping[str, float | None] | None = None,
    on_bytes: Callable[[int], object] | None = None,
) -> tuple[Evaluation, list[Series]]:
    """`judges` names the figures to audit, each with its pass mark, if known."""
    notes: list[str] = []
    verdicts, audits = [], []
    marks = {column_name(name): mark for name, mark in (judges or {}).items()}
    description = read_description(describe) if describe else None
    if _is_feedback(path):
        turns, series, judged = read_feedback(path, marks, description, notes, on_bytes)
        verdicts, audits = system_verdicts(turns), [audit_judge(turns, name, marks.get(name)) for name in judged]
    elif marks:
        raise InvalidArgumentError(f"--judge: needs the likes in a file from `legato export`, and {path} is not one")
    elif description or path.is_dir():
        series = read_log(path, description or read_description(HALIE), notes)
    else:
        raise InvalidArgumentError(
            f"{path}: is not from `legato export`; for another log, say what its columns mean with --describe"
        )
    systems = {system for one in series for system in one.samples}
    if not 0 < len(systems) <= MOST_SYSTEMS:
        raise InvalidArgumentError(f"{path}: has values for {len(systems):,} systems, outside 1 to {MOST_SYSTEMS}")
    if offline:
        series += read_offline(offline, list(dict.fromkeys(one.task for one in series)), systems, notes)
    series = in_order(series)
    measures = [estimate for one in series for estimate in estimates(one)]
    found = sorted(divergences(series), key=lambda d: (not d.significant, not d.best_for_third_party))
    return Evaluation(measures=measures, divergences=found, verdicts=verdicts, judges=audits, notes=notes), series


def _is_feedback(path: Path) -> bool:
    if path.is_dir():
        return False
    if path.exists() and not path.is_file():
        # A pipe can be read only once, so it is assumed to come from `legato export`.
        return True
    first = next(json_texts(path), None)
    if first is None:
        raise InvalidArgumentError(f"{path}: is empty; export again once answers have feedback")
    return first[1].startswith(b"{") and {"answer_id", "format_version"} <= decode(path, *first, ANY_OBJECT).keys()
