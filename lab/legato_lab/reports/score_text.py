"""A score report in words and tables."""

from collections.abc import Iterator, Sequence

from legato_lab.reports.document import (
    Document,
    Section,
    Sheet,
    describe_content,
    describe_reader,
    figure,
    predicted_by,
)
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


def score_document(report: ScoreReport, verdicts: Sequence[str] = ()) -> Document:
    """`verdicts` say how the runs fared against a threshold."""
    runs = report.runs
    overview = Sheet(
        ("Run", "Scored", "Failed", "Mean MOS", "10th percentile", "Under 3", "Mean wait"), list(map(_overview, runs))
    )
    warnings = [f"{run.name}: {'; '.join(cautions)}." for run in runs if (cautions := list(_cautions(run)))]
    if outside := [f"{run.name} {run.share_extrapolated:.0%}" for run in runs if (run.share_extrapolated or 0) >= 0.1]:
        warnings.append(f"Streams outside the range that the model knows: {', '.join(outside)}.")
    sections = [Section(RUNS, overview, warnings=warnings)]
    if scored := [run for run in runs if run.scored]:
        failures = any(run.failed for run in scored)
        columns = ("Run", "Waiting", "Speed", "Stalls", "Together", *["Failures"] * failures, "Pacing wins")
        losses = Sheet(columns, [_losses(run, failures) for run in scored])
        notes = [
            "Each loss is what making that factor alone perfect would win back; together, the gap to instant answers.",
            *["Failures is how far the mean falls when each failed request counts as a 1."] * failures,
            "Pacing is simulated over the recorded arrivals, with plans made from the streams before.",
        ]
        sections.append(Section(LOSSES, losses, notes))
    source = predicted_by(report.model_version, report.basis)
    assumed = f"{describe_content(report.content)}, for {describe_reader(report.profile)}"
    lead = f"{source} Unless a stream says otherwise, it is scored as {assumed}."
    return Document("What users would make of it", lead, [*_findings(runs), *verdicts], sections)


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
    scores = (_mos(run, run.mean_mos), _mos(run, run.p10_mos), figure(run.share_under_3, ".0%"))
    return [run.name, f"{run.scored:,}", f"{run.failed:,}", *scores, figure(run.mean_first_token_s, ",.1f", " s")]


def losses_of(run: RunSummary) -> dict[str, float]:
    """Points by cause, for a run in which some request succeeded."""
    lost = {word: getattr(run.points_lost, name) for name, word in FACTORS.items()}
    return lost | ({"failures": (run.mean_mos or 0) - _ranked_by(run)} if run.failed else {})


def _losses(run: RunSummary, failures: bool) -> list[str]:
    wait, speed, stalls = (figure(getattr(run.points_lost, name)) for name in FACTORS)
    stalls = "unseen" if run.upper_bound else stalls
    return [
        run.name,
        wait,
        speed,
        stalls,
        figure(run.points_lost_to_delivery, "z.2f"),
        *[figure(losses_of(run).get("failures", 0.0))] * failures,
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
    scored = [run for run in runs if run.scored]
    # Runs whose scores print alike are tied.
    scores = sorted({round(_ranked_by(run), 2) for run in scored})
    if len(scored) == 1:
        yield _finding(scored[0])
    elif len(scores) == 1:
        counting = ", with each failure as a 1" if any(run.failed for run in scored) else ""
        yield f"No run is ahead: {_listed(scored)} score {scores[0]:.2f} each{counting}."
    elif scores:
        for rank, score in (("Best", scores[-1]), ("Worst scored" if dead else "Worst", scores[0])):
            level = [run for run in scored if round(_ranked_by(run), 2) == score]
            doubt = ", if it did not stall" if rank == "Best" and all(run.upper_bound for run in level) else ""
            yield f"{rank}{doubt}: " + (f"{_listed(level)} tie at {score:.2f}." if level[1:] else _finding(level[0]))


def _ranked_by(run: RunSummary) -> float:
    return run.mean_mos_with_failures or 0.0


def _listed(runs: list[RunSummary]) -> str:
    return f"{', '.join(run.name for run in runs[:-1])} and {runs[-1].name}"


def _finding(run: RunSummary) -> str:
    lost = losses_of(run)
    cause = max(lost, key=lost.__getitem__)
    seen = "waiting or speed" if run.upper_bound else "waiting, speed or stalls"
    loss = f"most to {cause}, {lost[cause]:.2f} points" if lost[cause] >= 0.005 else f"nothing to {seen}"
    failures = f" ({_ranked_by(run):.2f} with each failure as a 1)" if run.failed else ""
    pacing = f" Pacing would win back {run.pacing_gain:.2f}." if (run.pacing_gain or 0) >= 0.005 else ""
    return f"{run.name} scores {'at most ' * run.upper_bound}{run.mean_mos:.2f}{failures}. It loses {loss}.{pacing}"
