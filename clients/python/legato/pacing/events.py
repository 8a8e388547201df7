"""What a pacer gives its reader."""

from typing import Any

import msgspec


class Text(msgspec.Struct, frozen=True):
    """Text to show now. It never mixes two of the source's chunks."""

    text: str
    reasoning: bool = False
    # Whatever came in with the text, and whether this is its first or last part: enough to rebuild the source's chunk.
    origin: Any = None
    first: bool = True
    last: bool = True

    def __repr__(self) -> str:
        return f"Text({self.text!r}{', reasoning=True' if self.reasoning else ''})"


class ThinkingStarted(msgspec.Struct, frozen=True):
    """Show the indicator."""


class ThinkingStopped(msgspec.Struct, frozen=True):
    """Hide the indicator."""


class Other(msgspec.Struct, frozen=True):
    """A chunk of the source's that holds no text to show, untouched and in its place."""

    chunk: Any


Event = Text | ThinkingStarted | ThinkingStopped | Other
