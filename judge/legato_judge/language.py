"""Whether an answer is in its sources' language. If not, shared words say nothing about support."""

from collections.abc import Sequence
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

_SAMPLE_CHARACTERS = 600
_MOST_SOURCES_SAMPLED = 8
# A language is ruled out if another is this many times likelier. Short texts and lists of names fit many languages.
_CLEAR_RATIO = 3
# Fewer words, such as a name, are too few to identify a language.
_FEWEST_WORDS = 4


@cache
def language_identifier() -> LanguageIdentifier:
    """Takes most of a second to load."""
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def in_another_language(answer: str, sources: Sequence[str]) -> bool:
    """True if most of the sources' text is in languages that the answer is clearly not in."""
    if answer.isascii() and len(answer.split()) < _FEWEST_WORDS and all(map(_is_mostly_ascii, sources)):
        return False
    languages = _likely_languages(answer)
    longest = sorted(sources, key=len)[-_MOST_SOURCES_SAMPLED:]
    foreign = sum(len(source) for source in longest if languages.isdisjoint(_likely_languages(source)))
    return 2 * foreign > sum(map(len, longest))


def _likely_languages(text: str) -> set[str]:
    ranked = language_identifier().rank(_middle(text))
    likely = {language for language, chance in ranked if chance * _CLEAR_RATIO >= ranked[0][1]}
    # "zxx" is no language, such as a tool's JSON, whose keys are nearly always English.
    return likely | {"en"} if "zxx" in likely else likely


def _middle(text: str) -> str:
    """A sample from the middle, since a source often opens with a title or a URL."""
    start = max(len(text) - _SAMPLE_CHARACTERS, 0) // 2
    return text[start : start + _SAMPLE_CHARACTERS]


def _is_mostly_ascii(text: str) -> bool:
    return 2 * len(text.encode("ascii", "ignore")) > len(text)
