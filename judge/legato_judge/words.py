"""Turns text into terms that can be compared: stemmed content words, numbers, and pairs of Chinese characters."""

import unicodedata
from functools import lru_cache
from itertools import pairwise

import regex
import Stemmer

# These scripts put no spaces between words, so pairs of characters stand in for them.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_START = regex.compile(f"[{_UNSPACED}]")
_NUMBER = r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"
_WORD = regex.compile(rf"{_NUMBER}|[{_UNSPACED}]+|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+", regex.V1)
_ASCII_WORD = regex.compile(rf"{_NUMBER}|[A-Za-z]+", regex.ASCII)
# Cutting stems this short matches "biology" with "biological", and roughly stems other languages too.
_STEM_LETTERS = 6
_LONGEST_WORD = 40

_NUMBER_WORDS = "two three four five six seven eight nine ten eleven twelve"
_NUMERALS = {word: str(value) for value, word in enumerate(_NUMBER_WORDS.split(), 2)}
_FUNCTION_WORDS = """
    a about above across after again against all almost along already also although always am among an and another any
    are aren around as at be because been before being below between both but by can cannot could couldn d did didn do
    does doesn doing don down due during e each either else etc even ever every few for from further g had has hasn have
    haven having he her here hers herself him himself his how however i if in into is isn it its itself just like ll m
    many may me might more most much must my nd neither no nor not now of off often on once one ones only onto or other
    others our out over own per quite rather rd re s same several shall she should since so some st still such t th than
    that the their them themselves then there these they this those though through thus to too toward towards under
    until up upon us ve very via was wasn we well were weren what when where whereas whether which while who whom whose
    why will with within without won would yes yet you your yourself
"""
# Words that link and frame facts, but state none.
_LINKING_WORDS = """
    according additional additionally approximately based besides certain consequently currently especially essentially
    example finally firstly following follows furthermore generally hence important include included includes including
    indeed instance instead lastly likewise meanwhile moreover namely nevertheless note overall particularly please
    regarding respectively roughly secondly similarly specific specifically summary therefore typically ultimately
    unfortunately usually various
"""
_SKIPPED = frozenset((_FUNCTION_WORDS + _LINKING_WORDS).split())


def words_in(text: str) -> list[str]:
    """As written, in order."""
    if text.isascii():
        return _ASCII_WORD.findall(text)
    words: list[str] = []
    for word in _WORD.findall(unicodedata.normalize("NFKC", text)):
        if len(word) > 2 and not word.isascii() and _UNSPACED_START.match(word):
            words.extend(map("".join, pairwise(word)))
        else:
            words.append(word)
    return words


def terms_in(text: str) -> list[str]:
    return [term for word in words_in(text) if (term := term_of(word))]


def term_of(word: str) -> str:
    """Empty for a word that carries no content."""
    return _term_of(word[:_LONGEST_WORD])


@lru_cache(maxsize=1 << 15)
def _term_of(word: str) -> str:
    if word[0].isdigit():
        number = word.replace(",", "")
        return (number.rstrip("0").rstrip(".") if "." in number else number).lstrip("0") or "0"
    word = word.casefold()
    if word in _SKIPPED:
        return ""
    # A stemmer cannot be shared between threads, and is cheap to make without its own cache.
    stem: str = Stemmer.Stemmer("english", 0).stemWord(word)
    return _NUMERALS.get(word) or stem[:_STEM_LETTERS]
