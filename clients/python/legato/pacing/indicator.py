"""When the "thinking" indicator shows. It runs from a timer, starts and stops in turn, and never holds text back."""

import math

from legato.pacing.events import Event, ThinkingStarted, ThinkingStopped
from legato.pacing.release import EARLY_TOKENS
from legato.values import Indicator


class IndicatorTimer:
    __slots__ = ("_last_output_s", "_position", "_settings", "_started_s", "due_s", "has_output")

    def __init__(self) -> None:
        # When it next starts or stops, if nothing is shown before.
        self.due_s = math.inf
        self.has_output = False
        self._settings: Indicator | None = None
        self._started_s: float | None = None
        self._last_output_s = self._position = 0.0

    def configure(self, settings: Indicator | None) -> None:
        """With None it stops at once, and stays off."""
        self._settings = settings
        if settings is None:
            self.due_s = math.inf if self._started_s is None else self._started_s
        elif self._started_s is None and not self.has_output:
            self.due_s = settings.first_after_s
        elif self._started_s is None or self.due_s < math.inf:
            self.saw_output(self._last_output_s, self._position)

    def saw_output(self, now_s: float, position: float) -> None:
        """The reader was shown something, and has now seen `position` tokens."""
        self._last_output_s, self._position, self.has_output = now_s, position, True
        if (settings := self._settings) is None:
            return
        if self._started_s is not None:
            self.due_s = self._started_s + settings.min_s
        else:
            self.due_s = now_s + (settings.early_after_s if position < EARLY_TOKENS else settings.after_s)

    def switch(self, now_s: float) -> Event:
        """Starts or stops it. Call this at `due_s`."""
        if self._started_s is None:
            self._started_s, self.due_s = now_s, math.inf
            return ThinkingStarted()
        self._started_s = None
        self.configure(self._settings)
        return ThinkingStopped()
