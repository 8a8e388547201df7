"""Finds reasoning that a model writes between <think> tags, however the text is chunked.

Only a tag that opens the text counts, so an answer may speak of such tags. No character is lost or reordered.
"""

from enum import Enum, auto

_OPEN, _CLOSE = "<think>", "</think>"


class Kind(Enum):
    ANSWER = auto()
    REASONING = auto()
    # The tags, and the blank lines that follow the closing one.
    MARKUP = auto()


class _Place(Enum):
    START = auto()
    INSIDE = auto()
    JUST_AFTER = auto()
    PAST = auto()


Piece = tuple[str, Kind]


class ThinkTags:
    __slots__ = ("_held", "_place", "past")

    def __init__(self) -> None:
        self._place = _Place.START
        # What may be the start of a tag.
        self._held = ""
        # Whether all further text is the answer's. Stored, since every chunk asks and an enum lookup is slow.
        self.past = False

    def feed(self, text: str) -> list[Piece]:
        text, self._held = self._held + text, ""
        pieces: list[Piece] = []
        if self._place is _Place.START:
            text = self._open(text, pieces)
        if self._place is _Place.INSIDE:
            text = self._close(text, pieces)
        if self._place is _Place.JUST_AFTER:
            answer = text.lstrip("\r\n")
            pieces.append((text[: len(text) - len(answer)], Kind.MARKUP))
            text, self._place = answer, _Place.PAST if answer else _Place.JUST_AFTER
        self.past = self._place is _Place.PAST
        return [piece for piece in (*pieces, (text, Kind.ANSWER)) if piece[0]]

    def finish(self) -> list[Piece]:
        """Gives up what was held, and is ready for another run of text."""
        held, kind = self._held, Kind.REASONING if self._place is _Place.INSIDE else Kind.ANSWER
        self._place, self._held, self.past = _Place.START, "", False
        return [(held, kind)] if held else []

    def _open(self, text: str, pieces: list[Piece]) -> str:
        rest = text.lstrip()
        if rest.startswith(_OPEN):
            self._place, rest = _Place.INSIDE, rest.removeprefix(_OPEN)
            pieces.append((text[: len(text) - len(rest)], Kind.MARKUP))
            return rest
        if _OPEN.startswith(rest):
            self._held = rest
            return text[: len(text) - len(rest)]
        self._place = _Place.PAST
        return text

    def _close(self, text: str, pieces: list[Piece]) -> str:
        reasoning, tag, rest = text.partition(_CLOSE)
        if tag:
            self._place = _Place.JUST_AFTER
        elif (at := text.rfind("<")) >= 0 and _CLOSE.startswith(text[at:]):
            reasoning, self._held = text[:at], text[at:]
        pieces += [(reasoning, Kind.REASONING), (tag, Kind.MARKUP)]
        return rest
