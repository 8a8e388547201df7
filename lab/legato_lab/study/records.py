"""What a study keeps about its participants and their trials."""

from enum import StrEnum

import msgspec

from legato.values import Profile, ranges
from legato_lab.study.playback import Condition

MAX_COMMENT_CHARACTERS = 2000


class Stage(StrEnum):
    WAITING = "waiting"
    WATCHED = "watched"
    RATED = "rated"
    # Played in a hidden tab. It is never rated or sent to the service.
    HIDDEN = "hidden"


class Rating(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    overall: int
    content: int
    responsiveness: int
    comment: str = ""

    def __post_init__(self) -> None:
        for field in ("overall", "content", "responsiveness"):
            ranges.RATING.check(field, getattr(self, field))
        ranges.Range(0, MAX_COMMENT_CHARACTERS).check("comment (characters)", len(self.comment))


class Participant(msgspec.Struct, frozen=True, kw_only=True):
    number: int
    profile: Profile
    consented_unix_s: float


class Trial(msgspec.Struct, frozen=True, kw_only=True):
    participant: int
    # From 1, in the order shown.
    number: int
    # An index into the design's stimuli.
    stimulus: int
    condition: Condition
    stage: Stage = Stage.WAITING
    # More than one where the page was reloaded as the answer played.
    plays: int = 0
    started_unix_s: float | None = None
    # How far playback strayed from the design.
    worst_error_s: float | None = None
    rating: Rating | None = None
    rated_unix_s: float | None = None
