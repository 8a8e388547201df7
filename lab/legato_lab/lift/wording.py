"""A lift report in words and table rows, for the terminal and the dashboard alike."""

import math
from collections.abc import Sequence

from legato.values import Measure
from legato_lab.backends import display_name
from legato_lab.lift.comparison import SHARES
from legato_lab.lift.report import FEWEST_USERS, Lift, LiftReport
from legato_lab.lift.sizing import POWER
from legato_lab.reports.document import figure
from legato_service.live.experiment import RATINGS

COLUMNS = ("Measure", "Lift", "95% interval", "Paced", "Holdout", "Users", "Result")
_NAMES = {
    Measure.OVERALL: "overall rating",
    Measure.CONTENT: "content rating",
    Measure.RESPONSIVENESS: "responsiveness rating",
    Measure.LIKE: "share of likes",
    Measure.STOPPED: "stops",
    Measure.SKIPPED: "skips",
    Measure.REGENERATED: "regenerations",
    Measure.ANSWERS_PER_USER: "answers per user",
}


def rows(lifts: Sequence[Lift]) -> list[tuple[str, ...]]:
    """A row for each measure, with the cells of COLUMNS."""
    return [
        (
            _NAMES[lift.measure].capitalize(),
            _change(lift, lift.difference) if lift.difference is not None else "–",
            _change(lift, *lift.interval) if lift.interval else "–",
            *(figure(arm.mean, ".1%" if lift.measure in SHARES else ",.2f") for arm in (lift.paced, lift.holdout)),
            f"{lift.paced.users:,} / {lift.holdout.users:,}",
            lift.verdict,
        )
        for lift in lifts
    ]


def warning(report: LiftReport) -> str:
    """Empty unless the experiment looks broken."""
    split = report.split
    if split is None or split.matches_share:
        return ""
    users = split.paced_users + split.holdout_users
    return (
        f"Do not trust this result: {split.holdout_users:,} of {users:,} users are in the holdout, which is too far "
        f"from {100 * split.holdout_share:g}% to be chance. One arm's answers may be going unrecorded."
    )


def findings(report: LiftReport) -> list[str]:
    """The report's sentences, with the conclusion first."""
    if not report.lifts:
        return ["Too little data: no answer is from a holdout experiment. Set LEGATO_HOLDOUT_SHARE to run one."]
    clear = _clear(report.lifts)
    lines = [f"Clear: {clear}."] if clear else ["Overall, nothing is clear yet.", _users_needed(report)]
    for backend, lifts in report.by_backend.items():
        if clear := _clear(lifts):
            lines.append(f"On {display_name(backend)}: {clear}.")
    return list(filter(None, lines))


def notes(report: LiftReport) -> list[str]:
    lines = []
    if (split := report.split) and split.matches_share:
        lines.append(
            f"{split.paced_users:,} users are paced and {split.holdout_users:,} held out, "
            f"which fits a share of {100 * split.holdout_share:g}%."
        )
    if report.predicted_gain is not None:
        lines.append(f"The model predicts that pacing gained {report.predicted_gain:.2f} points for the paced arm.")
    elif report.lifts:
        lines.append("Stops, skips and regenerations are compared only for an experiment that is read from the store.")
    if any(lift.interval for lift in report.lifts):
        lines.append("Intervals are for each measure alone. Results are corrected for the number of measures.")
    return lines + report.notes


def _users_needed(report: LiftReport) -> str:
    """What it would take to show the predicted gain."""
    if not (split := report.split):
        return ""
    if min(split.paced_users, split.holdout_users) < FEWEST_USERS:
        smaller_share = min(split.holdout_share, 1 - split.holdout_share)
        if not smaller_share:
            return "Every user is held out, so there is nobody to compare them with."
        more = math.ceil((FEWEST_USERS - min(split.paced_users, split.holdout_users)) / smaller_share)
        return f"Each arm needs {FEWEST_USERS} users for a first estimate, which takes about {more:,} more."
    outlooks = [(lift.outlook, lift) for lift in report.lifts if lift.outlook]
    if not outlooks:
        if round(report.predicted_gain or 0.0, 2) <= 0:
            return "The model predicts no gain on these streams, so more users are unlikely to show one."
        return "How many users it would take is unknown: there are too few ratings, thumbs, stops or regenerations."
    outlook, lift = min(outlooks, key=lambda pair: pair[0].more_users)
    gain = f"the predicted change in {_NAMES[lift.measure]} ({_change(lift, outlook.predicted_difference)})"
    if not outlook.more_users:
        return f"There are enough users to show {gain}, so the real change is probably smaller."
    days = (
        ""
        if outlook.more_days is None
        else f", or {_rounded_up(outlook.more_days)} more day{'s' * (outlook.more_days > 1)},"
    )
    return f"About {_rounded_up(outlook.more_users)} more users{days} would give an {POWER:.0%} chance to show {gain}."


def _clear(lifts: Sequence[Lift]) -> str:
    """The clear verdicts. All the ratings share theirs, so those also name the measure."""
    clear = (lift for lift in lifts if lift.clear)
    return "; ".join(lift.verdict + f" ({_NAMES[lift.measure]})" * (lift.measure in RATINGS) for lift in clear)


def _rounded_up(amount: float) -> str:
    """Rounded up, to two significant digits."""
    unit = 10 ** max(len(str(math.ceil(amount))) - 2, 0)
    return f"{math.ceil(amount / unit) * unit:,}"


def _change(lift: Lift, *ends: float) -> str:
    """A difference or a range of them. Between shares it is in percentage points."""
    if lift.measure in SHARES:
        return " to ".join(f"{100 * end:+.1f}" for end in ends) + " pp"
    return " to ".join(f"{end:+,.2f}" for end in ends)
