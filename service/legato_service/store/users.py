"""Profiles, what was learnt about each user, their erasure, and the log of changes that invalidates caches."""

import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import structs

from legato.values import Profile, Sensitivity, StoredProfile
from legato_service.settings import DAY_S
from legato_service.store.base import Database, Put
from legato_service.store.documents import Transaction, UnreadableRecordError, digest, pack, transact, unpack

PROFILE = "profile"
SENSITIVITY = "sensitivity"
# The time of the user's erasure. Every write for a user reads it, so an erasure aborts those in flight.
ERASED = "erased"
# Far longer than any queue or retry holds a write.
_ERASURE_REMEMBERED_S = 30 * DAY_S

_DEFAULTS = StoredProfile()

_CHANGES = "changed-users"
# A replica that falls further behind than this empties its cache.
_CHANGES_KEPT = 2000
_CHANGES_TTL_S = 600.0


def user_space(user_id: str) -> str:
    return digest("user", user_id)


def _stored_profile(profile: bytes | None, sensitivity: bytes | None) -> StoredProfile | None:
    if profile is None and sensitivity is None:
        return None
    return StoredProfile(
        profile=unpack(profile, Profile) if profile else _DEFAULTS.profile,
        sensitivity=unpack(sensitivity, Sensitivity) if sensitivity else _DEFAULTS.sensitivity,
    )


class Users:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, user_id: str, *, quick: bool = False) -> StoredProfile | None:
        return _stored_profile(*self._database.read(user_space(user_id), (PROFILE, SENSITIVITY), quick=quick))

    def get_many(self, spaces: Sequence[str]) -> dict[str, StoredProfile | None]:
        """By space, within the lookup timeout. It leaves out any that one trip cannot give, or that is unreadable."""
        users = {}
        for space, records in self._database.read_many(spaces, (PROFILE, SENSITIVITY)).items():
            with suppress(UnreadableRecordError):
                users[space] = _stored_profile(*records)
        return users

    def update(
        self, user_id: str, fields: Profile, clear: Sequence[str] = (), as_of_unix_s: float | None = None
    ) -> None:
        erasures: set[float | None] = set()

        def change(transaction: Transaction) -> None:
            erasures.add(erased_unix_s := transaction.get(ERASED, float))
            # The update is dropped if the user was erased after it was requested, or between two attempts.
            if len(erasures) == 1 and not (erased_unix_s and as_of_unix_s and as_of_unix_s <= erased_unix_s):
                profile = (transaction.get(PROFILE, Profile) or Profile()).overlaid(fields)
                transaction.put(PROFILE, structs.replace(profile, **dict.fromkeys(clear)), personal=True)

        transact(self._database, user_space(user_id), (ERASED, PROFILE), change)
        self.invalidate_caches(user_id)

    def erase(self, user_id: str) -> None:
        space = user_space(user_id)
        self._database.write(space, {ERASED: Put(pack(time.time()), _ERASURE_REMEMBERED_S, urgent=True)}, {})
        try:
            self._database.erase(space)
        finally:
            self.invalidate_caches(user_id)

    def invalidate_caches(self, user_id: str) -> None:
        self._database.append(_CHANGES, user_space(user_id).encode(), keep=_CHANGES_KEPT, ttl_s=_CHANGES_TTL_S)

    def changes(self, since: str | None) -> tuple[str | None, list[str] | None]:
        """The next `since`, and the spaces of the users changed after this one; None if any may have been."""
        entries = self._database.tail(_CHANGES, _CHANGES_KEPT if since else 1, since=since, quick=True)
        if not entries:
            return None, None if since else []
        complete = entries[-1].id == since
        return entries[0].id, [entry.item.decode() for entry in entries[:-1]] if complete else None
