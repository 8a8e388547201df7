"""Keeps reasoning out of chunks, by letting through only what is known not to be reasoning.

Each dialect lists its known fields as a rule, made with `allow`. Any other field is emptied, unless it is a number or a
flag. Chunks are copied and never changed, as the provider's package may still be building its final message from them.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from legato.reading.fields import changed, fields_of, text_in
from legato.reading.think_tags import TAGS_TO_HIDE, Kind, Piece, ThinkTags

# Gives a value without reasoning: the value itself if it had none.
Rule = Callable[["Hider", Any], Any]


class Hider:
    """What the rules must remember about one answer."""

    def __init__(self, open_in_prompt: bool) -> None:
        # Whether anything has been withheld. If so, logprobs could spell it.
        self.withheld = False
        # The choice or candidate that the rules are inside, and whether this is its last delta.
        self.choice, self.choice_ends = 0, False
        self._open_in_prompt = open_in_prompt
        self._has_tagged_reasoning = open_in_prompt
        self._tags: dict[int, ThinkTags] = {}
        self._answers: defaultdict[int, str] = defaultdict(str)
        self._last_delta = ("", "")

    def note_delta(self, text: str, pieces: list[Piece], choice: int = 0) -> str:
        """Takes note of how a delta's text divided. Returns the part that is the answer's."""
        answer = "".join(piece for piece, kind in pieces if kind is Kind.ANSWER)
        self._answers[choice] += answer
        self._last_delta = text, answer
        if any(kind is not Kind.ANSWER for _, kind in pieces) or (text and not pieces):
            self._has_tagged_reasoning = True
            self.withheld |= bool(pieces) or len(text) > 1
        return answer

    def delta(self, text: Any) -> Any:
        """The rule for the answer's next text. In choice 0 the caller has followed the tags, and will rebuild it."""
        if not isinstance(text, str):
            return self.emptied(text)
        if not self.choice:
            return text
        tags = self._tags.setdefault(self.choice, ThinkTags(hiding=True, open_in_prompt=self._open_in_prompt))
        answer = self.note_delta(text, tags.feed(text) + (tags.flush(False) if self.choice_ends else []), self.choice)
        return text if answer == text else answer

    def echo(self, text: Any) -> Any:
        """The rule for a field that repeats the last delta, as the streaming helpers' events do."""
        return self._last_delta[1] if text == self._last_delta[0] else self.snapshot(text)

    def snapshot(self, text: Any) -> Any:
        """The rule for a field that repeats a whole block of the answer's text."""
        if not isinstance(text, str):
            return self.emptied(text)
        if not self._has_tagged_reasoning:
            tags = ThinkTags(hiding=True)
            answer = "".join(piece for piece, kind in tags.feed(text) + tags.flush(False) if kind is Kind.ANSWER)
            return text if answer == text else answer
        # A block can start or end inside reasoning, so only text that has already passed as the answer's is safe.
        while text and not any(text in answer for answer in self._answers.values()):
            ends = [at + len(closer) for closer in TAGS_TO_HIDE.values() if (at := text.find(closer)) >= 0]
            text = text[min(ends) :].lstrip("\r\n") if ends else ""
        return text

    def tokens(self, value: Any) -> Any:
        """The rule for logprobs and token ids."""
        return self.emptied(value) if self.withheld else value

    def keep(self, value: Any) -> Any:
        return value

    def emptied(self, value: Any) -> Any:
        if not value or isinstance(value, int | float):
            return value
        self.withheld = True
        return "" if isinstance(value, str) else [] if isinstance(value, list) else None


def allow(names: str = "", **rules: Rule) -> Rule:
    """The rule for an object, or a list of them: the fields in `names` pass whole, and each of `rules` filters one.

    A name may be written in snake case for both its spellings. Fields with a rule are filtered last, in this order.
    """
    by_name = dict.fromkeys(names.split(), Hider.keep) | rules
    by_name = {spelling: rule for name, rule in by_name.items() for spelling in (name, _camel_case(name))}

    def filter_fields(hider: Hider, item: Any) -> Any:
        fields = fields_of(item)
        if not fields:
            return hider.emptied(item)
        unknown = [(name, Hider.emptied) for name in fields if name not in by_name]
        known = [(name, rule) for name, rule in by_name.items() if fields.get(name)]
        changes = {
            name: new for name, rule in unknown + known if (new := rule(hider, fields[name])) is not fields[name]
        }
        return changed(item, changes) if changes else item

    return each(filter_fields)


def by_field(field: str, rules: Mapping[str, Rule], otherwise: Rule) -> Rule:
    """Chooses a rule by the value of `field`. A key of `rules` may list several values."""
    by_value = {value: rule for values, rule in rules.items() for value in values.split()}
    return each(lambda hider, item: by_value.get(text_in(fields_of(item), field), otherwise)(hider, item))


def each_choice(rule: Rule) -> Rule:
    """For a list of alternative answers, each with tags of its own."""

    def filter_choice(hider: Hider, choice: Any) -> Any:
        fields = fields_of(choice)
        hider.choice, hider.choice_ends = fields.get("index") or 0, bool(fields.get("finish_reason"))
        filtered = rule(hider, choice)
        hider.choice = 0
        return filtered

    return each(filter_choice)


def each(rule: Rule) -> Rule:
    """Applies `rule` to a value, or to each item of a list."""

    def filter_items(hider: Hider, value: Any) -> Any:
        if not isinstance(value, list):
            return rule(hider, value)
        items = [rule(hider, item) for item in value]
        return items if any(new is not old for new, old in zip(items, value, strict=True)) else value

    return filter_items


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))
