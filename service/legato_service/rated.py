"""An answer joined with its feedback: one training row, and one line of `legato export`."""

from typing import Literal

import msgspec

from legato.values import Judgement, Outcome, Patience, Plan, Reason, Task, Verdict

FORMAT_VERSION = 2
# The measure that marks a trial of `legato study`.
STUDY_MEASURE = "study_trial"


class RatedAnswer(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Its flat fields are named as the columns of a ratings table. One of format 1 is migrated as it is read.

    During an upgrade, replicas of format 1 read these too. They ignore new fields, but refuse new enum values.
    """

    format_version: int
    user_id: str = ""
    answer_id: str
    conversation_id: str = ""
    backend: str = ""
    started_unix_s: float
    # None where no holdout experiment was running for this user.
    arm: Literal["paced", "holdout"] | None = None
    # Set with the arm: the holdout share, and a digest of the salt.
    experiment: str = ""
    # False where only feedback came. How the answer ended is then unknown, whatever `outcome` says.
    recorded: bool = True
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

    # Model-labelled, so no column of a ratings table.
    judgement: Judgement | None = None

    def __post_init__(self) -> None:
        if self.format_version == 1:
            msgspec.structs.force_setattr(self, "features", _with_felt_pace(self.features))
            msgspec.structs.force_setattr(self, "format_version", 2)


def _with_felt_pace(features: dict[str, float]) -> dict[str, float]:
    """Format 1 kept no timeline, so its stalled time stands in for the time that a reader had nothing to read."""
    tokens, pace = features.get("tokens", 0.0), features.get("pace_s_per_token")
    if pace is None or tokens <= 0:
        return features
    # Format 2's constants, written out so that this migration stays the same if they change.
    allowed, read_s = tokens + 50, tokens / 5.65
    stalled_s = sum(features.get(f"stalled_q{quarter}_s", 0.0) for quarter in (1, 2, 3, 4))
    return features | {"felt_pace_s_per_token": max(pace, min(pace, read_s / allowed) + stalled_s / allowed)}
