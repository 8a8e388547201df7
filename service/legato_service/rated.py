"""An answer joined with its feedback: one training row, and one line of `legato export`."""

from typing import Literal

import msgspec

from legato.values import Outcome, Patience, Plan, Reason, Task, Verdict

FORMAT_VERSION = 1
# The measure that marks a trial of `legato study`.
STUDY_MEASURE = "study_trial"


class RatedAnswer(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Its flat fields are named as the columns of a ratings table."""

    format_version: int
    user_id: str = ""
    answer_id: str
    conversation_id: str = ""
    backend: str = ""
    started_unix_s: float
    # None where no holdout experiment was running for this user.
    arm: Literal["paced", "holdout"] | None = None
    outcome: Outcome = Outcome.COMPLETE
    plan: Plan | None = None

    accuracy: float | None = None
    density: float | None = None
    task: Task | None = None
    mbti: str | None = None
    patience: Patience | None = None
    words_per_minute: float | None = None
    language: str | None = None
    # `tokens` and the delivery columns of the text as shown, by name. Empty if none was shown, or no record came.
    features: dict[str, float] = {}

    # What the user said.
    overall_rating: float | None = None
    content_rating: float | None = None
    responsiveness_rating: float | None = None
    verdict: Verdict | None = None
    reasons: tuple[Reason, ...] = ()
    skipped: bool = False
    stopped: bool = False
    regenerated: bool = False
    measures: dict[str, float] = {}
