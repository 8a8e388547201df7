"""Whether an answer is in its sources' language. If not, shared words say nothing about support."""

from collections.abc import Sequence
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

_SAMPLE_CHARACTERS = 600
_MOST_SOURCES_SAMPLED = 8
# How many times likelier the answer's own language must be. Short texts and lists of names fit many languages.
_CLEAR_RATIO = 3
# A name or a phrase belongs to no language.
_FEWEST_WORDS = 4


@cache
def language_identifier() -> LanguageIdentifier:
    """Takes most of a second to load."""
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def in_another_language(answer: str, sources: Sequence[str]) -> bool:
    """True if most of the sources' text is in languages that the answer is clearly not in."""
    if answer.isascii() and len(answer.split()) < _FEWEST_WORDS and all(map(_is_mostly_ascii, sources)):
        return False
    identifier = language_identifier()
    chances = dict(identifier.rank(_middle(answer)))
    least = max(chances.values()) / _CLEAR_RATIO
    longest = sorted(sources, key=len)[-_MOST_SOURCES_SAMPLED:]
    foreign = sum(len(source) for source in longest if chances[identifier.classify(_middle(source))[0]] < least)
    return 2 * foreign > sum(map(len, longest))


def _middle(text: str) -> str:
    """A source often opens with a title or an address."""
    start = max(len(text) - _SAMPLE_CHARACTERS, 0) // 2
    return text[start : start + _SAMPLE_CHARACTERS]


def _is_mostly_ascii(text: str) -> bool:
    return 2 * len(text.encode("ascii", "ignore")) > len(text)
