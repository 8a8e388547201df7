"""When the "thinking" indicator shows. It runs from a timer, starts and stops in turn, and never holds text back."""

import math

from legato.pacing.events import Event, ThinkingStarted, ThinkingStopped
from legato.pacing.release import EARLY_TOKENS, FRAME_S
from legato.values import Indicator


class IndicatorTimer:
    __slots__ = ("_last_text_s", "_position", "_started_s", "_text_since_start", "settings")

    def __init__(self) -> None:
        self.settings: Indicator | None = None
        self._started_s: float | None = None
        self._last_text_s = 0.0
        self._position = 0.0
        self._text_since_start = False

    def saw_text(self, now_s: float, text: str, position: float) -> None:
        # Blank lines at the start leave the screen empty.
        if text and (self._position or not text.isspace()):
            self._last_text_s, self._position, self._text_since_start = now_s, position, True

    @property
    def only_put_off_by_text(self) -> bool:
        """Whether text can do nothing but make it due later."""
        off = self._started_s is None and self._position >= EARLY_TOKENS
        return off and (self.settings is None or self.settings.after_s >= FRAME_S)

    def due_s(self) -> float:
        """When it next starts or stops, if no text comes."""
        settings = self.settings
        if self._started_s is not None:
            if settings is None:
                return self._started_s
            return self._started_s + settings.min_s if self._text_since_start else math.inf
        if settings is None:
            return math.inf
        if not self._position:
            return settings.first_after_s
        return self._last_text_s + (settings.early_after_s if self._position < EARLY_TOKENS else settings.after_s)

    def poll(self, now_s: float) -> Event | None:
        if now_s < self.due_s():
            return None
        if self._started_s is None:
            self._started_s, self._text_since_start = now_s, False
            return ThinkingStarted()
        self._started_s = None
        return ThinkingStopped()
