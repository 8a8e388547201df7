"""The judge's report in words and tables."""

from collections.abc import Iterator, Sequence

from legato.values import Basis
from legato_lab.judging.audit import Audit, Band
from legato_lab.judging.ranking import Estimate, SystemFigures
from legato_lab.judging.report import MOST_VERDICTS, JudgeReport
from legato_lab.reports.document import Document, Section, Sheet, figure, predicted_by
from legato_lab.sessions.statistics import FEWEST_USERS
from legato_lab.sessions.text import audit_section

RANKING, CALIBRATION = "Systems, best first", "Calibration"
_BUILTIN_LIMITS = (
    "The built-in judge compares words. It catches invented content and misses most contradictions, it favours copying "
    "over paraphrase, and its density counts only repetition."
)


def judge_document(report: JudgeReport, basis: Basis, builtin: bool) -> Document:
    sections = [_ranking(report.systems, builtin)]
    if any(system.complaint_rate for system in report.systems):
        sections.append(_complaints(report.systems))
    if report.audit:
        sections += _audit(report.audit, report.verdicts)
    lead = (
        f"Accuracy, density and complaints are model-labelled, by the judge {report.judged_by}; only verdicts come "
        f"from people. {predicted_by(report.predicted_by, basis)} After ± is the 95% interval, clustered by user, "
        f"conversation or question, where there are {FEWEST_USERS} or more."
    )
    return Document("What a judge made of the answers", lead, list(_findings(report)), sections)


def judge_sheet(report: JudgeReport) -> Sheet:
    names = ("content", "accuracy", "density", "complaint_rate")
    columns = ["system", "answers", *(name + part for name in names for part in ("", "_margin")), "recovery_rate"]
    rows = [
        [system.system, system.answers]
        + [getattr(getattr(system, name), part, None) for name in names for part in ("mean", "margin")]
        + [system.recovery_rate]
        for system in report.systems
    ]
    return Sheet(columns, rows)


def _findings(report: JudgeReport) -> Iterator[str]:
    if report.failed:
        yield f"{report.failed:,} of {report.answers:,} answers got no figures. The first: {report.first_error}."
    scored = [system for system in report.systems if system.rank]
    if len(scored) > 1:
        best, *others = scored
        if tied := [other.system for other in others if other.system not in best.ahead_of]:
            yield f"No system is clearly best: {best.system} cannot be told from {', '.join(tied)}."
        else:
            yield f"{best.system} has the best predicted content, significantly ahead of every other system."
    if unranked := [system.system for system in report.systems if not system.rank]:
        yield f"Not ranked, since too few of their answers could be judged for accuracy: {', '.join(unranked)}."
    if report.audit:
        for band in (*report.audit.by_length, *report.audit.by_system):
            if band.favoured_over:
                others_named = " and ".join(map(repr, band.favoured_over))
                yield f"Beside people's verdicts, the judge favours {band.name!r} over {others_named}."


def _cell(estimate: Estimate | None, form: str = ".2f") -> str:
    if estimate is None:
        return "–"
    margin = "" if estimate.margin is None else f" ± {estimate.margin:{form.lstrip('+z')}}"
    return f"{estimate.mean:{form}}{margin}"


def _ranking(systems: Sequence[SystemFigures], builtin: bool) -> Section:
    rows = [
        [
            s.system,
            figure(s.rank, "d"),
            f"{s.answers:,}",
            _cell(s.content),
            _cell(s.accuracy),
            f"{s.accuracy_share:.0%}",
            _cell(s.density),
        ]
        for s in systems
    ]
    columns = ("System", "Rank", "Answers", "Predicted content", "Accuracy", "With an accuracy", "Density")
    notes = ["Where the judge abstains, the prediction takes the figure of a typical good answer."]
    return Section(RANKING, Sheet(columns, rows), [*notes, _BUILTIN_LIMITS] if builtin else notes)


def _complaints(systems: Sequence[SystemFigures]) -> Section:
    rows = [
        [s.system, f"{s.complaint_rate.n if s.complaint_rate else 0:,}", _cell(s.complaint_rate, ".0%")]
        + [f"{count:,}" for count in (s.complaints, s.recovered, s.not_recovered)]
        + [figure(s.recovery_rate, ".0%")]
        for s in systems
    ]
    columns = ("System", "Next messages", "Complaint rate", "Complaints", "Recovered", "Not recovered", "Recovery rate")
    notes = [
        "A complaint is recovered if the next answer was liked or, with no verdict, drew a message that was no "
        "complaint. The rate leaves out complaints after which the user said nothing."
    ]
    return Section("Inferred complaints", Sheet(columns, rows), notes)


def _audit(audit: Audit, verdicts: int) -> list[Section]:
    sampled = f"The audit uses an even sample of {MOST_VERDICTS:,} of the {verdicts:,} verdicts."
    error = (
        f"The predicted chance is off by {audit.calibration_error:.0%} on average. --learn corrects a lenient judge."
    )
    sections = [
        audit_section(audit.figures, *[sampled] * (verdicts > MOST_VERDICTS)),
        Section(CALIBRATION, _bands("Predicted chance", audit.by_chance), [error]),
        Section("Bias toward length", _bands("Length", audit.by_length)),
        Section("Bias toward a system", _bands("System", audit.by_system)),
    ]
    return sections if len(audit.by_system) > 1 else sections[:-1]


def _bands(label: str, bands: Sequence[Band]) -> Sheet:
    rows = [
        [b.name, f"{b.leniency.n:,}", f"{b.predicted:.0%}", f"{b.liked:.0%}", _cell(b.leniency, "+z.0%")] for b in bands
    ]
    return Sheet((label, "Verdicts", "Predicted likes", "Liked", "Leniency"), rows)
