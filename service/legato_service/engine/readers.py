"""The person who reads an answer: their profile, and whether they are in the holdout group."""

from typing import Literal, NamedTuple

from legato.values import Profile, ProfileSource, Sensitivity, StoredProfile
from legato_service.settings import Settings
from legato_service.store.documents import digest


class Reader(NamedTuple):
    profile: Profile = Profile()
    sensitivity: Sensitivity = Sensitivity()
    source: ProfileSource = ProfileSource.DEFAULT


_DEFAULT_READER = Reader()


def reader_of(stored: StoredProfile | None, inline: Profile | None) -> Reader:
    if stored is None:
        return _DEFAULT_READER if inline is None else Reader(inline, source=ProfileSource.INLINE)
    if inline is None:
        return Reader(stored.profile, stored.sensitivity, ProfileSource.STORED)
    return Reader(stored.profile.overlaid(inline), stored.sensitivity, ProfileSource.INLINE)


def arm_of(user_id: str, settings: Settings) -> Literal["paced", "holdout"] | None:
    """The same on every replica, and a larger share only adds users. Anonymous users cannot be kept in one arm."""
    if not (user_id and settings.holdout_share):
        return None
    draw = int(digest("holdout", f"{settings.holdout_salt}\0{user_id}"), 16)
    return "holdout" if draw < settings.holdout_share * 2**128 else "paced"


def chose_own_pacing(profile: Profile) -> bool:
    return bool(profile.pacing_off or profile.fixed_tokens_per_s)
