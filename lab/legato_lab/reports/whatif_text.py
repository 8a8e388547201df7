"""A what-if report in words and tables."""

import math
from collections.abc import Iterator

from msgspec import structs

from legato.values import ranges
from legato_lab.reports.document import Document, Section, Sheet, describe_reader, predicted_by
from legato_lab.reports.whatif import FACTORS, SWEPT_PAUSE_S, WhatIf

SWEEPS = "One factor at a time"
GRIDS = "Two factors at a time"


def whatif_document(report: WhatIf) -> Document:
    changes = sorted(report.changes, key=lambda change: -change.gain)
    worth = Sheet(("Change", "MOS", "Gain"), [(c.change, f"{c.overall:.2f}", f"{c.gain:+z.2f}") for c in changes])
    cells = [
        [FACTORS[s.factor].label, *(f"{at:g} → {got.overall:.2f}" for at, got in zip(s.levels, s.scores, strict=True))]
        for s in report.sweeps
    ]
    notes = ["A position is the share of the text shown before the pause; 0 is a first wait."]
    if not report.case.pause_s:
        notes.append(f"This answer has no pause, so positions are swept with one of {SWEPT_PAUSE_S:g} s.")
    sections = [
        Section("What a change is worth", worth),
        Section(SWEEPS, Sheet(("Factor", "Level → MOS", *[""] * (len(cells[0]) - 2)), cells), notes),
        Section(GRIDS, page_only=True),
    ]
    lead = predicted_by(report.model_version, report.basis)
    return Document("What if", lead, list(_findings(report)), sections)


def whatif_sheet(report: WhatIf) -> Sheet:
    rows = [
        (sweep.factor, level, *structs.astuple(scores))
        for sweep in report.sweeps
        for level, scores in zip(sweep.levels, sweep.scores, strict=True)
    ]
    return Sheet(("factor", "level", "overall", "content", "responsiveness"), rows)


def _findings(report: WhatIf) -> Iterator[str]:
    case, target, halved = report.case, f"{report.target_mos:g}", report.changes[0]
    pause = f"a {case.pause_s:g} s pause at {case.pause_position:.0%}" if case.pause_s else "no pause"
    yield (
        f"An answer of {case.tokens:g} tokens (accuracy {case.accuracy:g}, density {case.density:g}"
        f"{f', {case.task}' if case.task else ''}), after {case.first_token_s:g} s, at {case.tokens_per_s:g} tokens/s, "
        f"with {pause}, scores {report.scores.overall:.2f} for {describe_reader(report.profile)}."
    )
    if report.extrapolated:
        yield "That answer lies outside the range that the model knows."
    yield f"Halving the first wait to {case.first_token_s / 2:g} s is worth {halved.gain:+z.2f} points."
    # Both limits are rounded to the safe side, so that the figure printed does reach the target.
    if report.min_tokens_per_s is None:
        yield f"No speed alone brings MOS to {target}."
    elif report.min_tokens_per_s == ranges.TOKENS_PER_S.low:
        yield f"Any speed keeps MOS at {target} or above."
    else:
        yield f"{math.ceil(10 * report.min_tokens_per_s) / 10:g} tokens/s or more keeps MOS at {target} or above."
    if report.max_first_token_s is None:
        yield f"No shorter first wait alone brings MOS to {target}."
    elif report.max_first_token_s == ranges.SECONDS.high:
        yield f"Any first wait keeps MOS at {target} or above."
    else:
        wait_s = math.floor(10 * report.max_first_token_s) / 10
        yield f"A first wait of up to {wait_s:g} s keeps MOS at {target} or above."
