"""Who must not be paced, as last heard, so that the wish holds before a plan comes and while the service is down."""

import threading
from collections import OrderedDict
from typing import Any

from legato.transport.calls import Call
from legato.values import (
    Mode,
    ModeSetting,
    Recommendation,
    RecommendPacingRequest,
    UpdateProfileRequest,
    UserRequest,
)

# About 15 MB of ids. A user who is forgotten gets the light plan only until the service next answers.
MAX_USERS = 100_000


class Exemptions:
    def __init__(self, max_users: int = MAX_USERS) -> None:
        self.mode: Mode | None = Mode.ON
        self._users: OrderedDict[str, None] = OrderedDict()
        self._max_users = max_users
        self._lock = threading.Lock()

    def cover(self, request: RecommendPacingRequest) -> bool:
        """Whether this answer must be shown as it arrives."""
        own_choice = _inline_choice(request)
        return self.mode != Mode.ON or (request.user_id in self._users if own_choice is None else own_choice)

    def learn(self, call: Call[Any], result: object) -> None:
        """Takes note of a call that succeeded."""
        match call.request, result:
            case RecommendPacingRequest() as request, Recommendation() as reply:
                # Without its store the service may not know of a wish, so then its word only ever adds one.
                if reply.mode != Mode.ON or not reply.store_unavailable:
                    self.mode = reply.mode
                if _inline_choice(request) is None and (reply.exempt or not reply.store_unavailable):
                    self._set(request.user_id, reply.exempt)
            case UpdateProfileRequest(user_id=user_id, profile=profile, clear=clear), _:
                if profile.pacing_off is not None or "pacing_off" in clear:
                    self._set(user_id, bool(profile.pacing_off))
            case UserRequest(user_id=user_id), _ if call.method == "DeleteUser":
                self._set(user_id, False)
            case ModeSetting(mode=mode), _:
                self.mode = Mode(mode)

    def _set(self, user_id: str, exempt: bool) -> None:
        with self._lock:
            self._users.pop(user_id, None)
            if exempt and user_id:
                self._users[user_id] = None
                if len(self._users) > self._max_users:
                    self._users.popitem(last=False)


def _inline_choice(request: RecommendPacingRequest) -> bool | None:
    return request.profile.pacing_off if request.profile else None
