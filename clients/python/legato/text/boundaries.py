"""Where a pause reads naturally.

The rules, for any chunking of the same text:
- Spaced scripts: after closing punctuation that white space follows. So never inside a number, a URL or `a.b()`.
- Unspaced scripts: after their own punctuation, or any between two of their characters; in Thai and Lao, at a space.
- Every line's end, except in maths. In a table or a fenced code block, nothing else.
- Nowhere inside maths, inline code, emphasis, a link or an HTML tag.
- Not after an abbreviation, an initial or a list's number.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import msgspec

from legato.text.tokens import LETTERS_PER_TOKEN, tokens_in

_FULL_STOPS = "。！？｡।॥؟۔។။።"
_PAUSES = "，、；：،؛၊"
_CLOSERS = "\"'”’»)\\]*_`）」』】》"
_MARKS = rf".,;:!?…{_FULL_STOPS}{_PAUSES}{_CLOSERS}\[~"
# Markup that stands alone, where other marks are taken in runs.
_SIGNS = "\\$|<>"
# A run of marks is judged as a whole, once the character after it is known. Its length is capped to stay linear.
# The pattern starts with one class of characters, which `re` finds far faster than it tries alternatives.
_RUN = re.compile(
    rf"[\n{re.escape(_SIGNS)}{_MARKS}]"
    rf"(?:(?<=[{_MARKS}])[{_MARKS}]{{1,31}}|(?<=\$)\$|(?<=\\)(?:[][()$*_|\\]|[a-z]{{1,5}}(?:\{{[a-zA-Z*]{{0,16}}\}}?)?))?"
)
_THAI = re.compile(r"[\u0e01-\u0eff]")
_RUN_OR_THAI_SPACE = re.compile(rf"{_RUN.pattern}|(?<={_THAI.pattern}) ")
_ENDING = re.compile(rf"(?:([.!?…])|[,;:]|([{_FULL_STOPS}])|([{_PAUSES}]))[{_CLOSERS}]*$")
_SPAN_MARK = re.compile(r"`+|\*\*|__|~~|[*_\[\])]")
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
_LONGEST_FORMULA_TOKENS = 400
_LONGEST_DOLLAR_MATHS_CHARS = 200
_MATHS_CLOSERS = {"$$": "$$", "\\(": "\\)", "\\[": "\\]"}
# After a dollar sign: an amount, and then a word or the end of a sentence.
_PRICE = re.compile(r"\d[\d,.]*[kKmMB]?(?:[*_)]*[,;:!?]? [A-Za-z]{2}|\. )")
_DOLLAR_OR_LINE_END = re.compile(r"(?<!\\)\$|\n")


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
        # What ends the formula that is open, if one is.
        self._maths_closer = ""
        self._in_row = self._in_table = False

    @property
    def in_markup(self) -> bool:
        """Whether the text so far ends inside markup, or may turn out to."""
        undecided = self._text.startswith("$", self._scanned)
        return bool(self._open or self._fence or self._maths_closer or self._in_row or undecided)

    def feed(self, text: str) -> list[Break]:
        """The boundaries that `text` settles. One at its very end may be settled only by the next text."""
        text = self._text + text
        found: list[Break] = []
        scanned, unsettled = self._scanned, len(text)
        runs, narrow = _RUN, text.isascii()
        if not narrow:
            runs = _RUN_OR_THAI_SPACE if _THAI.search(text) else _RUN
            narrow = tokens_in(text) * LETTERS_PER_TOKEN == len(text)
        for run in runs.finditer(text, scanned):
            start, end = run.span()
            first = text[start]
            if (end == unsettled and first != "\n") or (first == "$" and self._opens_maths(text, start, end) is None):
                unsettled = start
                break
            self._position += (end - scanned) / LETTERS_PER_TOKEN if narrow else tokens_in(text[scanned:end])
            scanned = end
            if first == "\n":
                self._end_line(text, start)
                if not self._maths_closer:
                    found.append(Break(self._position, True, False))
            elif self._maths_closer:
                if run[0] == self._maths_closer or self._position - self._opened_at > _LONGEST_FORMULA_TOKENS:
                    self._maths_closer = ""
            elif first in _SIGNS:
                self._track_sign(text, start, end)
            # Most other runs in prose are a lone comma, or a stop after a plain word, with a space behind.
            elif not (self._open or self._fence or self._in_row) and _PLAIN.match(text, start):
                found.append(Break(self._position, first == ".", True))
            elif boundary := self._boundary_after(
                text[max(start - _CONTEXT_CHARS, 0) : start], run[0], text[end : end + 1]
            ):
                found.append(boundary)
        self._position += tokens_in(text[scanned:unsettled])
        keep = max(unsettled - _CONTEXT_CHARS, 0)
        self._text, self._scanned = text[keep:], unsettled - keep
        return found

    def _end_line(self, text: str, end: int) -> None:
        self._open.clear()
        self._fence_is_new = False
        if self._in_table or self._maths_closer:
            blank = text.endswith(("\n", "\n\r"), 0, end)
            self._in_table &= not blank
            if blank or self._maths_closer in ("$", "\\)"):
                self._maths_closer = ""
        self._in_row = self._in_table

    @property
    def _code_span(self) -> str:
        """The backticks that opened the inline code that we are in, if any."""
        for mark in self._open:
            if mark[0] == "`":
                return mark
        return ""

    def _opens_maths(self, text: str, start: int, end: int) -> bool | None:
        """For a dollar sign. None until enough text has followed to tell maths from a price or a shell variable."""
        if end - start > 1 or self._maths_closer or self._fence or self._code_span or _PRICE.match(text, end):
            return False
        closer = _DOLLAR_OR_LINE_END.search(text, end, end + _LONGEST_DOLLAR_MATHS_CHARS)
        if closer is None:
            return None if len(text) < end + _LONGEST_DOLLAR_MATHS_CHARS else False
        if closer[0] == "\n":
            return False
        if closer.end() == len(text):
            return None
        return text[end].isspace() == text[closer.start() - 1].isspace() and not text[closer.end()].isdigit()

    def _track_sign(self, text: str, start: int, end: int) -> None:
        sign = text[start:end]
        if self._fence or self._code_span:
            return
        if sign == "|":
            # A rule such as |---| starts a table, whose rows need not start with a bar.
            self._in_table |= text[max(start - 3, 0) : start].endswith(("--", "-- ", "-:", "-: "))
            self._in_row |= self._in_table or text[start - 1].isspace()
        elif sign == "<" and text[end].isalpha():
            self._opened_at = self._position
            self._open.add("<")
        elif sign == ">":
            self._open.discard("<")
        elif (
            sign in _MATHS_CLOSERS
            or sign.startswith("\\begin{")
            or (sign == "$" and self._opens_maths(text, start, end))
        ):
            self._maths_closer = _MATHS_CLOSERS.get(sign, sign.replace("begin", "end", 1))
            self._opened_at = self._position

    def _boundary_after(self, before: str, run: str, after: str) -> Break | None:
        if run.startswith(("```", "~~~")) and (self._fence_is_new or _LINE_START.search(before)):
            self._track_fence(run)
            return None
        if self._fence:
            return None
        if self._open or run not in ".,":
            self._track_spans(before, run, after)
        if self._open or self._in_row:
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
            if code_span := self._code_span:
                self._open -= {mark} & {code_span}
            elif mark[0] == "`":
                self._open.add(mark)
            elif mark == ")":
                self._open.discard("(")
            elif mark == "]":
                if "[" in self._open and run[-1] + after == "](":
                    self._open.add("(")
                self._open.discard("[")
            elif mark in self._open and mark != "[":
                self._open.remove(mark)
            elif mark == "[" or (not after.isspace() and _may_open(before[-1], mark)):
                self._open.add(mark)


def _may_open(previous: str, mark: str) -> bool:
    """Not in `2**8` or `snake_case`. Unspaced scripts do put emphasis straight after a letter."""
    return not previous.isalnum() or (mark[0] != "_" and not previous.isascii())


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
def boundary_positions(text: str) -> Sequence[float]:
    """Every position, in tokens and in order, at which a whole text may stop and be at a boundary."""
    breaks = BoundaryScanner().feed(text + "\n")
    space = tokens_in(" ")
    return sorted([b.position for b in breaks] + [b.position + space for b in breaks if b.before_space])
