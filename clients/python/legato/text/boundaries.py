"""Where a pause reads naturally.

The rules, for any chunking of the same text:
- Spaced scripts: after closing punctuation that white space follows. So never inside a number, a URL or `a.b()`.
- Unspaced scripts: after their own punctuation, or any between two of their characters; in Thai and Lao, at a space.
- Every line's end, and in a fenced code block nothing else.
- Nowhere inside inline code, emphasis or a link's text, nor after an abbreviation, an initial or a list's number.
"""

import re
from functools import lru_cache

import msgspec

from legato.text.tokens import LETTERS_PER_TOKEN, tokens_in

_FULL_STOPS = "。！？｡।॥؟۔។။።"
_PAUSES = "，、；：،؛၊"
_CLOSERS = "\"'”’»)\\]*_`）」』】》"
_MARKS = rf"[\n.,;:!?…{_FULL_STOPS}{_PAUSES}{_CLOSERS}\[~]"
# A run of marks is judged as a whole, once the character after it is known. Its length is capped to stay linear.
_RUN = re.compile(rf"{_MARKS}(?:(?<!\n)(?:(?!\n){_MARKS}){{1,31}})?")
_RUN_OR_THAI_SPACE = re.compile(rf"{_RUN.pattern}|(?<=[\u0e01-\u0eff]) ")
_ENDING = re.compile(rf"(?:([.!?…])|[,;:]|([{_FULL_STOPS}])|([{_PAUSES}]))[{_CLOSERS}]*$")
_SPAN_MARK = re.compile(r"`+|\*\*|__|~~|[*_\[\]]")
_LAST_WORD = re.compile(r"[\w.]*$")
# What may come before a fence or a list's number on its line.
_LINE_START = re.compile(r"\n[ \t>#]*(?:(?:[-*+]|\d+\.) +)?$")
_DOTTED = re.compile(r"(?:[^\W\d]{1,2}\.)+[^\W\d]")
_ABBREVIATIONS = frozenset("al approx ca cf dr eq fig inc jr ltd mr mrs ms mt prof sr st vs".split())  # noqa: SIM905
_NOT_ABBREVIATED = "".join(f"(?<!{word[-3:]})" for word in sorted(_ABBREVIATIONS) if len(word) > 3)
_PLAIN = re.compile(rf", |(?<=[a-z]{{3}})(?<=[A-Za-z]{{4}}){_NOT_ABBREVIATED}\. ")
_CONTEXT_CHARS = 12
# Markup left open for this long was not markup, such as the stars in `2 ** 8`.
_LONGEST_SPAN_TOKENS = 60


class Break(msgspec.Struct, frozen=True, gc=False):
    """A boundary, by the tokens before it."""

    position: float
    ends_sentence: bool
    before_space: bool


class BoundaryScanner:
    """Finds boundaries in text as it arrives, looking at each character once."""

    def __init__(self) -> None:
        self._text = "\n"
        self._scanned = 1
        self._position = 0.0
        self._fence = ""
        self._fence_is_new = False
        self._open: set[str] = set()
        self._opened_at = 0.0

    def feed(self, text: str) -> list[Break]:
        """The boundaries that `text` settles. One at its very end may be settled only by the next text."""
        text = self._text + text
        found: list[Break] = []
        scanned, unsettled = self._scanned, len(text)
        narrow = text.isascii()
        for run in (_RUN if narrow else _RUN_OR_THAI_SPACE).finditer(text, scanned):
            start, end = run.span()
            ends_line = text[start] == "\n"
            if end == len(text) and not ends_line:
                unsettled = start
                break
            self._position += (end - scanned) / LETTERS_PER_TOKEN if narrow else tokens_in(text[scanned:end])
            scanned = end
            if ends_line:
                self._open.clear()
                self._fence_is_new = False
                found.append(Break(self._position, True, False))
            # Most other runs in prose are a lone comma, or a stop after a plain word, with a space behind.
            elif not (self._open or self._fence) and _PLAIN.match(text, start):
                found.append(Break(self._position, text[start] == ".", True))
            elif boundary := self._judge(text[max(start - _CONTEXT_CHARS, 0) : start], run[0], text[end : end + 1]):
                found.append(boundary)
        self._position += tokens_in(text[scanned:unsettled])
        keep = max(unsettled - _CONTEXT_CHARS, 0)
        self._text, self._scanned = text[keep:], unsettled - keep
        return found

    def _judge(self, before: str, run: str, after: str) -> Break | None:
        if run.startswith(("```", "~~~")) and (self._fence_is_new or _LINE_START.search(before)):
            self._track_fence(run)
            return None
        if self._fence:
            return None
        if self._open or run not in ".,":
            self._track_spans(before, run, after)
        if self._open:
            return None
        if run == " ":
            return Break(self._position, ends_sentence=False, before_space=False) if after >= "\u0e01" else None
        ending = _ENDING.search(run)
        if not ending or (run == "." and _is_shortened(before)) or (before[-1].isdigit() and after.isdigit()):
            return None
        if not (after.isspace() or ending[2] or ending[3] or tokens_in(before[-1] + after) > 1):
            return None
        return Break(self._position, bool(ending[1] or ending[2]), after == " ")

    def _track_fence(self, run: str) -> None:
        fence = run[: len(run) - len(run.lstrip(run[0]))]
        if not self._fence:
            # Closed again on the same line, it was inline code.
            self._fence, self._fence_is_new = fence, True
        elif fence.startswith(self._fence):
            self._fence, self._fence_is_new = "", False

    def _track_spans(self, before: str, run: str, after: str) -> None:
        if self._position - self._opened_at > _LONGEST_SPAN_TOKENS:
            self._open.clear()
        if not self._open:
            self._opened_at = self._position
        for mark in _SPAN_MARK.findall(run):
            if mark[0] == "`":
                self._open ^= {"`"}
            elif "`" in self._open:
                continue
            elif mark == "]":
                self._open.discard("[")
            elif mark in self._open and mark != "[":
                self._open.remove(mark)
            elif mark == "[" or (not after.isspace() and _may_open(before[-1], mark)):
                self._open.add(mark)


def _may_open(previous: str, mark: str) -> bool:
    """Not in `2**8` or `snake_case`. Unspaced scripts do put bold straight after a letter."""
    return previous.isspace() or (mark == "**" and not (previous.isascii() and previous.isalnum()))


def _is_shortened(before: str) -> bool:
    """Whether a full stop after this text marks an abbreviation, an initial or a list's number."""
    last_word = _LAST_WORD.search(before)
    assert last_word is not None
    word = last_word[0]
    if word.isdigit():
        return bool(_LINE_START.search(before[: last_word.start()]))
    return word.lower() in _ABBREVIATIONS or (len(word) == 1 and word.isupper()) or bool(_DOTTED.fullmatch(word))


# An answer's two timelines have the same text, and are made one after the other.
@lru_cache(maxsize=1)
def boundary_positions(text: str) -> set[float]:
    """Every position, in tokens, at which a whole text may stop and be at a boundary."""
    breaks = BoundaryScanner().feed(text + "\n")
    space = tokens_in(" ")
    return {b.position for b in breaks} | {b.position + space for b in breaks if b.before_space}
