"""An evaluation in words and tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import structs

from legato_lab.reports.document import Document, Section, Sheet, figure
from legato_lab.sessions.evaluate import Evaluation
from legato_lab.sessions.series import Divergence, Estimate, Series
from legato_lab.sessions.statistics import FEWEST_USERS, SIGNIFICANCE
from legato_lab.sessions.verdicts import JudgeAudit, SystemVerdicts

_LEAD = (
    "Every figure is measured from the log; none is predicted. Cells hold a mean ± its standard error, the number of "
    f"values (n), and the letters of the systems that it differs from significantly (p < {SIGNIFICANCE:g}, clustered "
    f"by user, with Holm's correction; {FEWEST_USERS} users or more). ↑ marks a measure where higher is better, "
    "↓ lower."
)
_AUDIT_COLUMNS = (
    *("Score", "Pass mark", "Likes", "Dislikes"),
    *("Like recall", "Dislike recall", "Balanced", "Leniency", "AUC"),
)
_ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}


def heading(task: str) -> str:
    return "Measures" if task == "all" else f"Task: {task.replace('_', ' ')}"


def sessions_document(evaluation: Evaluation, series: Sequence[Series]) -> Document:
    sections = [_task(task, list(group)) for task, group in groupby(series, lambda one: one.task)]
    if any(system.like_rate is not None for system in evaluation.verdicts):
        sections += _likes(evaluation.verdicts), _recovery(evaluation.verdicts)
    if evaluation.judges:
        note = "A pass mark is guessed from the scores' range unless --judge NAME=MARK gives it. AUC needs none."
        sections.append(audit_section(evaluation.judges, note))
    findings = [*_disagreements(evaluation.divergences, series), *evaluation.notes]
    return Document("How the systems served their users", _LEAD, findings, sections)


def sessions_sheet(evaluation: Evaluation) -> Sheet:
    rows = [(*structs.astuple(row)[:-1], ", ".join(row.differs_from)) for row in evaluation.measures]
    return Sheet(Estimate.__struct_fields__, rows)


def _task(task: str, series: list[Series]) -> Section:
    systems = sorted({system for one in series for system in one.samples})
    letters = {system: chr(ord("a") + i % 26) + str(i // 26 or "") for i, system in enumerate(systems)}
    logged = [one for one in series if not one.offline]
    users = [
        {user for one in logged if system in one.samples for user in one.samples[system].influences}
        for system in systems
    ]
    rows = [["Users", *(f"{len(found):,}" for found in users)]]
    for about, group in groupby(series, lambda one: one.measure.about):
        rows.append([", ".join(about).replace("_", " ").capitalize()])
        for one in group:
            name = one.title + _ARROWS[one.measure.better]
            rows.append([name, *(_cell(one, system, letters) for system in systems)])
    columns = ["Measure", *(f"{system} ({letter})" for system, letter in letters.items())]
    # Left-aligned, so that the means line up whatever letters follow them.
    return Section(heading(task), Sheet(columns, rows, labels=len(columns)))


def _cell(series: Series, system: str, letters: dict[str, str]) -> str:
    if system not in series.samples:
        return "–"
    sem = series.samples[system].sem
    differs = "".join(letter for other, letter in letters.items() if series.differ(system, other))
    error = "" if sem is None else f" ± {sem:{_form(series)}}"
    count = "" if series.offline else f" (n={series.samples[system].count:,})"
    return f"{_mean(series, system)}{error}{count} {differs}".rstrip()


def _form(series: Series) -> str:
    largest = max(abs(sample.mean) for sample in series.samples.values())
    return ".3g" if 0 < largest < 0.1 or largest > 1e6 else ".1f" if largest >= 10 else ".2f"


def _mean(series: Series, system: str) -> str:
    return format(series.samples[system].mean, _form(series))


def _disagreements(divergences: Sequence[Divergence], series: Sequence[Series]) -> Iterator[str]:
    named = {(one.task, one.metric): one for one in series}
    grouped: dict[tuple[str, str, str], list[Divergence]] = defaultdict(list)
    for found in divergences:
        grouped[found.task, found.third_party_metric, found.system].append(found)
    for (task, metric, system), group in grouped.items():
        third_party, rivals = named[task, metric], " and ".join(dict.fromkeys(found.users_prefer for found in group))
        standing = "is best" if group[0].best_for_third_party else f"beats {rivals}"
        source = "" if third_party.offline else "third-party "
        against = "; ".join(_users_side(found, named[task, found.first_person_metric]) for found in group)
        where = "" if task == "all" else f" in {task.replace('_', ' ')}"
        yield (
            f"Rankings disagree{where}: {system} {standing} on {source}"
            f"{third_party.label} ({_mean(third_party, system)}), but for its users it is {against}."
        )
    if not grouped:
        yield "No third-party or offline ranking was found to disagree with the users' own."


def _users_side(found: Divergence, series: Series) -> str:
    caveat = "" if found.significant else ", not significant"
    return (
        f"{'worst' if found.worst_for_users else 'behind'} on {series.label} ({_mean(series, found.system)} against "
        f"{_mean(series, found.users_prefer)} for {found.users_prefer}{caveat})"
    )


def _likes(systems: Sequence[SystemVerdicts]) -> Section:
    reasons = sorted({reason for system in systems for reason in system.dislike_reasons})
    rows = [
        [s.system, f"{s.answers:,}", f"{s.likes:,}", f"{s.dislikes:,}", figure(s.like_rate, ".0%")]
        + [f"{s.dislike_reasons.get(reason, 0):,}" for reason in reasons]
        for s in systems
    ]
    columns = [
        "System",
        "Answers",
        "Likes",
        "Dislikes",
        "Like rate",
        *(r.replace("_", " ").capitalize() for r in reasons),
    ]
    notes = ["The columns after the like rate count the reasons for dislikes. One dislike may give several."]
    return Section("Likes and dislikes", Sheet(columns, rows), notes if reasons else [])


def _recovery(systems: Sequence[SystemVerdicts]) -> Section:
    rows = [
        [
            s.system,
            *(f"{n:,}" for n in (s.recovered, s.disliked_again, s.no_later_verdict)),
            figure(s.recovery_rate, ".0%"),
        ]
        for s in systems
    ]
    columns = ("System", "Then liked", "Disliked again", "No later verdict", "Recovery rate")
    notes = ["By the next verdict in the same conversation. The rate leaves out dislikes that no verdict followed."]
    return Section("After a dislike", Sheet(columns, rows), notes)


def audit_section(audits: Sequence[JudgeAudit], *notes: str) -> Section:
    rows = [
        [a.judge.replace("_", " "), figure(a.pass_mark, "g"), f"{a.likes:,}", f"{a.dislikes:,}"]
        + [figure(share, ".0%") for share in (a.like_recall, a.dislike_recall, a.balanced_accuracy)]
        + [figure(a.leniency, "+z.0%"), figure(a.auc)]
        for a in audits
    ]
    meanings = [
        "Like recall is the share of liked answers that pass the mark, and dislike recall of disliked ones that fail.",
        "Balanced is their mean. Leniency is the share of answers that pass, less the share that users like.",
        "AUC, the area under the ROC curve, is the chance that a liked answer scores above a disliked one.",
    ]
    return Section("Judges against real likes", Sheet(_AUDIT_COLUMNS, rows), [*meanings, *notes])
