"""When the "thinking" indicator shows. It runs from a timer, starts and stops in turn, and never holds text back."""

import math

from legato.pacing.events import Event, ThinkingStarted, ThinkingStopped
from legato.pacing.release import EARLY_TOKENS
from legato.values import Indicator


class IndicatorTimer:
    __slots__ = ("_last_output_s", "_output_since_start", "_position", "_started_s", "has_output", "settings")

    def __init__(self) -> None:
        self.settings: Indicator | None = None
        self.has_output = False
        self._started_s: float | None = None
        self._last_output_s = 0.0
        self._position = 0.0
        self._output_since_start = False

    def saw_output(self, now_s: float, position: float) -> None:
        """The reader was shown something, and has now seen `position` tokens."""
        self._last_output_s, self._position = now_s, position
        self.has_output = self._output_since_start = True

    def due_s(self) -> float:
        """When it next starts or stops, if no text comes."""
        settings = self.settings
        if self._started_s is not None:
            if settings is None:
                return self._started_s
            return self._started_s + settings.min_s if self._output_since_start else math.inf
        if settings is None:
            return math.inf
        if not self.has_output:
            return settings.first_after_s
        return self._last_output_s + (settings.early_after_s if self._position < EARLY_TOKENS else settings.after_s)

    def poll(self, now_s: float) -> Event | None:
        if now_s < self.due_s():
            return None
        if self._started_s is None:
            self._started_s, self._output_since_start = now_s, False
            return ThinkingStarted()
        self._started_s = None
        return ThinkingStopped()
