"""Sends fewer calls to a service that is refusing them."""

import random
import time

# Each refusal keeps this much of the share of calls that are sent. The share is whole again within `_RECOVERY_S`.
_KEPT_PER_REFUSAL = 0.95
_RECOVERY_S = 1.0
# Not the module's own generator, which the application may have seeded for itself.
_random = random.SystemRandom()


class Throttle:
    """It takes no lock, since an update that is lost only changes a share by a little."""

    def __init__(self) -> None:
        # The share grows in a straight line, and reaches 1 at this time.
        self._whole_at_s = 0.0

    def allows(self) -> bool:
        share = self._share(time.monotonic())
        return share == 1 or _random.random() < share

    def note_refusal(self) -> None:
        now = time.monotonic()
        self._whole_at_s = now + (1 - _KEPT_PER_REFUSAL * self._share(now)) * _RECOVERY_S

    def _share(self, now: float) -> float:
        return 1 - max(self._whole_at_s - now, 0.0) / _RECOVERY_S
