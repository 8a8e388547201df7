"""Finds reasoning that a model writes between tags such as <think>, however the text is chunked.

- Only a tag that opens a message counts, so an answer may speak of such tags.
- Reasoning lasts until its closing tag, through tool calls and further messages.
- No character is lost or reordered.
"""

import re
from enum import Enum, auto

# What reasoning models write unasked: DeepSeek and Qwen, Gemini, Seed, Magistral, Kimi.
TAGS = {
    "<think>": "</think>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
}
# Prompts often ask for these two, to parse them out of the text. So they count only where reasoning must be hidden.
TAGS_TO_HIDE = TAGS | {"<thinking>": "</thinking>", "<reasoning>": "</reasoning>"}
# Reasoning starts on a new line or straight after its tag. A sentence about the tag goes on: "<think> is a tag".
_SENTENCE_GOES_ON = re.compile(r" [a-z(]| [A-Z]{2}|[.,:;`] ")
# Too little follows the tag to tell.
_UNDECIDED = re.compile(r"(?: [A-Z]?|[.,:;`])?")
_BETWEEN_QUOTED_TAGS = (" and ", " or ")


class Kind(Enum):
    ANSWER = auto()
    REASONING = auto()
    # The tags, and the blank lines that follow the closing one.
    MARKUP = auto()


class _State(Enum):
    START = auto()
    INSIDE = auto()
    # While hiding, after a tag that seems to be quoted. The text is held until a closing tag or the end decides.
    UNSURE = auto()
    AFTER_CLOSE = auto()
    ANSWER = auto()


Piece = tuple[str, Kind]


class ThinkTags:
    def __init__(self, hiding: bool = False, open_in_prompt: bool = False) -> None:
        """With `open_in_prompt`, each message starts inside reasoning, and only the closing tag is expected."""
        self._hiding, self._open_in_prompt = hiding, open_in_prompt
        self._tags = TAGS_TO_HIDE if hiding else TAGS
        self._state, self._in_prompt = _State.START, open_in_prompt
        self._closers: tuple[str, ...] = ()
        # What may be the start of a tag.
        self._held = ""
        self._unsure: list[str] = []
        # Whether all further text is the answer's. Stored, since every chunk asks and an enum lookup is slow.
        self.in_answer = False

    def feed(self, text: str) -> list[Piece]:
        text, self._held = self._held + text, ""
        pieces: list[Piece] = []
        while text:
            if self._state is _State.START:
                text = self._open(text, pieces)
            elif self._state is _State.AFTER_CLOSE:
                rest = text.lstrip("\r\n")
                pieces.append((text[: len(text) - len(rest)], Kind.MARKUP))
                text, self._state = rest, _State.START if rest else _State.AFTER_CLOSE
            elif self._state is _State.ANSWER:
                pieces.append((text, Kind.ANSWER))
                break
            else:
                text = self._close(text, pieces)
        self.in_answer = self._state is _State.ANSWER
        return _without_empty(*pieces)

    def flush(self, complete: bool | None = None) -> list[Piece]:
        """Gives up what was held. `complete` says whether the message ended well, if it has ended."""
        if self._state is _State.UNSURE:
            if complete is None:
                return []
            tag, *rest = *self._unsure, self._held
            self._unsure, self._held, self._state = [], "", _State.ANSWER if complete else _State.INSIDE
            pieces = [(tag, Kind.MARKUP), ("".join(rest), Kind.REASONING)]
            return [(tag + "".join(rest), Kind.ANSWER)] if complete else pieces
        held, self._held = self._held, ""
        if self._state is _State.START and (tag := self._opening_tag(held)):
            self._state, self._closers = _State.INSIDE, (self._tags[tag],)
            return _without_empty((tag, Kind.MARKUP), (held.removeprefix(tag), Kind.REASONING))
        inside = self._state is _State.INSIDE or self._in_prompt
        return _without_empty((held, Kind.REASONING if inside else Kind.ANSWER))

    def next_message(self, abandon_reasoning: bool = False) -> None:
        """The model will start afresh, and so may reason again."""
        if abandon_reasoning or self._state in (_State.ANSWER, _State.AFTER_CLOSE):
            self._state, self._in_prompt, self.in_answer = _State.START, self._open_in_prompt, False

    def reasoning_came_in_a_field(self) -> None:
        """The server has parsed the tags itself, so the text will not start inside one."""
        if self._state is _State.START:
            self._in_prompt = False

    def _opening_tag(self, text: str) -> str:
        return next(filter(text.startswith, self._tags), "")

    def _open(self, text: str, pieces: list[Piece]) -> str:
        rest = text.lstrip()
        space, tag = text[: len(text) - len(rest)], self._opening_tag(rest)
        body = rest.removeprefix(tag)
        undecided = _UNDECIDED.fullmatch(body) if tag else any(t.startswith(rest) for t in self._tags)
        pieces.append((space, Kind.MARKUP if tag or self._in_prompt else Kind.ANSWER))
        if undecided:
            self._held = rest
            return ""
        quoted = not self._in_prompt and _SENTENCE_GOES_ON.match(body)
        if not (tag or self._in_prompt) or (quoted and not self._hiding):
            self._state = _State.ANSWER
            return rest
        self._closers = (self._tags[tag],) if tag else tuple(self._tags.values())
        if quoted:
            self._state, self._unsure = _State.UNSURE, [tag]
        else:
            self._state = _State.INSIDE
            pieces.append((tag, Kind.MARKUP))
        return body

    def _close(self, text: str, pieces: list[Piece]) -> str:
        found = [(at, closer) for closer in self._closers if (at := text.find(closer)) >= 0]
        at, closer = min(found) if found else (self._start_of_partial_closer(text), "")
        reasoning, rest = text[:at], text[at + len(closer) :]
        if not closer:
            self._held, rest = rest, ""
        if self._state is _State.UNSURE:
            self._unsure.append(reasoning)
            if not closer:
                return ""
            tag, reasoning, self._unsure = self._unsure[0], "".join(self._unsure[1:]), []
            if reasoning in _BETWEEN_QUOTED_TAGS:
                self._state = _State.ANSWER
                return tag + reasoning + closer + rest
            pieces.append((tag, Kind.MARKUP))
        pieces += [(reasoning, Kind.REASONING), (closer, Kind.MARKUP)]
        if closer:
            self._state, self._in_prompt = _State.AFTER_CLOSE, False
        return rest

    def _start_of_partial_closer(self, text: str) -> int:
        starts = ((text.rfind(closer[0]), closer) for closer in self._closers)
        return min((at for at, closer in starts if at >= 0 and closer.startswith(text[at:])), default=len(text))


def _without_empty(*pieces: Piece) -> list[Piece]:
    return [piece for piece in pieces if piece[0]]
