"""How much of each sentence was said before, in the same words or nearly."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise
from operator import eq
from typing import NamedTuple

from legato_judge.claims import is_heading
from legato_judge.logistic import Features
from legato_judge.words import term_of, words_in

# A sentence is compared one to one with only this many before it, which keeps the time linear.
_RECENT_SENTENCES = 20
# A loop is this many copies, end to end, of a phrase of up to this many words.
_LOOP_COPIES, _LOOP_WORDS = 3, 40
# "No, no, no" is emphasis, and a row of a table may hold the same value several times.
_SHORTEST_LOOP_WORDS = 8
_SUBJECT_WORDS = 3
# A short item such as "Email support" informs again under each new heading.
_LONGEST_ITEM_WORDS = 8


class Repetition(NamedTuple):
    # The share of the sentence that is certainly repeated: a copy of an earlier sentence, or a loop.
    copied: float
    # For the chance that the rest restates something. None if it cannot.
    features: Features | None


def repetitions(sentences: Iterable[str]) -> Iterator[Repetition]:
    seen_sentences: set[tuple[str, ...]] = set()
    seen_terms: set[str] = set()
    seen_pairs: set[tuple[str, str]] = set()
    recent: deque[set[str]] = deque(maxlen=_RECENT_SENTENCES)
    previous: tuple[str, ...] = ()
    # The sentences since the last heading. None if there is no heading, or it is itself a repeat.
    section: set[tuple[str, ...]] | None = None
    for sentence in sentences:
        written = words_in(sentence)
        words = tuple(map(str.casefold, written))
        ordered = [term for word in words if (term := term_of(word))]
        terms, pairs = set(ordered), set(pairwise(ordered))
        new = terms - seen_terms
        features = {
            "seen_terms": 1 - len(new) / max(len(terms), 1),
            "seen_pairs": len(pairs & seen_pairs) / max(len(pairs), 1),
            "closest_sentence": max((len(terms & other) for other in recent), default=0) / max(len(terms), 1),
            "log_new_terms": math.log1p(len(new)),
        }
        # "Monday: 9 to 5. Tuesday: 9 to 5." has the same shape twice, but each line informs.
        names_another = any(not word[0].islower() and term_of(word) in new for word in written[:_SUBJECT_WORDS])
        is_parallel = names_another and _have_same_shape(words, previous)
        if is_heading(sentence):
            section = None if words in seen_sentences else set()
        if section is not None and words not in section and len(words) <= _LONGEST_ITEM_WORDS:
            section.add(words)
            yield Repetition(0.0, None)
        else:
            copied = 1.0 if words in seen_sentences else _looped_share(words)
            yield Repetition(copied, None if is_parallel or len(new) == len(ordered) else features)
        previous = words
        seen_sentences.add(words)
        seen_terms |= terms
        seen_pairs |= pairs
        recent.append(terms)


def _have_same_shape(words: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether half of the words are in the same place, counted from the start or from the end."""
    in_place = max(sum(map(eq, words, other)), sum(map(eq, words[::-1], other[::-1])))
    return abs(len(words) - len(other)) <= 1 and 2 * in_place >= len(words)


def _looped_share(words: tuple[str, ...]) -> float:
    """The share of the words in the longest loop, after its first copy."""
    if len(words) - len(set(words)) < _SHORTEST_LOOP_WORDS:
        return 0.0
    longest = 0
    for period in range(1, min(len(words) // _LOOP_COPIES, _LOOP_WORDS) + 1):
        run = 0
        for word, earlier in zip(words[period:], words, strict=False):
            run = run + 1 if word == earlier else 0
            if run >= max(period * (_LOOP_COPIES - 1), _SHORTEST_LOOP_WORDS):
                longest = max(longest, run)
    return longest / len(words)
