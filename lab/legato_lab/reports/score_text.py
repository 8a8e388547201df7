"""A score report in words and tables."""

from collections.abc import Iterator

from legato_lab.reports.document import Document, Section, Sheet, figure, predicted_by
from legato_lab.reports.summary import RunSummary, ScoreReport

RUNS = "Runs"
LOSSES = "Where the points go"
FACTORS = {"wait": "waiting", "speed": "speed", "stalls": "stalls"}
_CAUSES_NAMED = 3
_CSV_FIELDS = (
    *("name", "format", "requests", "scored", "failed", "upper_bound", "mean_mos", "p10_mos", "share_under_3"),
    *("mean_mos_with_failures", "mean_first_token_s", "share_stalled", "paced_mean_mos", "pacing_gain"),
    "points_lost_to_delivery",
)


def score_document(report: ScoreReport, basis: str) -> Document:
    runs = report.runs
    overview = Sheet(("Run", "Scored", "Failed", "Mean MOS", "P10", "Under 3", "Mean wait"), list(map(_overview, runs)))
    warnings = [f"{run.name}: {'; '.join(cautions)}." for run in runs if (cautions := list(_cautions(run)))]
    if outside := [f"{run.name} {run.share_extrapolated:.0%}" for run in runs if (run.share_extrapolated or 0) >= 0.1]:
        warnings.append(f"Streams outside the range that the model knows: {', '.join(outside)}.")
    sections = [Section(RUNS, overview, warnings=warnings)]
    if scored := [run for run in runs if run.scored]:
        losses = Sheet(("Run", "Waiting", "Speed", "Stalls", "Together", "Pacing wins"), list(map(_losses, scored)))
        notes = [
            "Each loss is what making that factor alone perfect would win back; together, the gap to instant answers.",
            "Pacing is simulated over the recorded arrivals, with plans made from the streams before.",
        ]
        sections.append(Section(LOSSES, losses, notes))
    lead = predicted_by(report.model_version, basis)
    return Document("What users would make of it", lead, list(_findings(runs)), sections)


def score_sheet(report: ScoreReport) -> Sheet:
    """A row of unrounded figures for each run."""
    rows = [
        [
            *(getattr(run, name) for name in _CSV_FIELDS),
            *(getattr(run.points_lost, name, None) for name in FACTORS),
            report.model_version,
        ]
        for run in report.runs
    ]
    return Sheet([*_CSV_FIELDS, *(f"points_lost_{name}" for name in FACTORS), "predicted_by"], rows)


def _overview(run: RunSummary) -> list[str]:
    wait = "-" if run.mean_first_token_s is None else f"{run.mean_first_token_s:,.1f} s"
    scores = (_mos(run, run.mean_mos), _mos(run, run.p10_mos), figure(run.share_under_3, ".0%"))
    return [run.name, f"{run.scored:,}", f"{run.failed:,}", *scores, wait]


def _losses(run: RunSummary) -> list[str]:
    wait, speed, stalls = (figure(getattr(run.points_lost, name)) for name in FACTORS)
    stalls = "unseen" if run.upper_bound else stalls
    return [
        run.name,
        wait,
        speed,
        stalls,
        figure(run.points_lost_to_delivery, "z.2f"),
        figure(run.pacing_gain, "+z.2f"),
    ]


def _mos(run: RunSummary, value: float | None) -> str:
    return ("≤ " if run.upper_bound and value else "") + figure(value)


def _cautions(run: RunSummary) -> Iterator[str]:
    if run.failed:
        causes = [f"{count:,} × {cause}" for cause, count in run.failure_causes.items()]
        listed = ", ".join(causes[:_CAUSES_NAMED]) + (", and others" if len(causes) > _CAUSES_NAMED else "")
        yield f"{run.failed:,} of {run.requests:,} requests failed and have no score ({listed})"
    if run.upper_bound:
        yield "the recording hides stalls, so its score is an upper bound"
    yield from run.notes


def _findings(runs: list[RunSummary]) -> Iterator[str]:
    if dead := [run.name for run in runs if not run.scored]:
        yield f"No request succeeded in {', '.join(dead)}."
    ranked = sorted((run for run in runs if run.scored), key=lambda run: -(run.mean_mos_with_failures or 0))
    for rank, run in zip(
        ("Best: ", "Worst scored: " if dead else "Worst: ") if len(ranked) > 1 else ("",),
        ranked[:1] + ranked[-1:],
        strict=False,
    ):
        points, factor = max((getattr(run.points_lost, name), word) for name, word in FACTORS.items())
        failures = f" ({run.mean_mos_with_failures:.2f} with each failure as a 1)" if run.failed else ""
        loss = f"most to {factor}, {points:.2f} points" if points >= 0.005 else "nothing to waiting, speed or stalls"
        yield (
            f"{rank}{run.name} scores {'at most ' if run.upper_bound else ''}{run.mean_mos:.2f}{failures}. "
            + f"It loses {loss}"
            + (f", and pacing would win back {run.pacing_gain:.2f}." if (run.pacing_gain or 0) >= 0.005 else ".")
        )
