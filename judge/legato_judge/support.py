"""How well sources support a sentence, judged by the words that they share.

This finds invented content. A contradiction is mostly made of the sources' own words, so it mostly passes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise

from legato_judge.claims import claim_in
from legato_judge.logistic import Features
from legato_judge.words import term_of, terms_in, words_in

# Rougher than an answer's sentences, since sources are long and often not prose. An initial ends nothing.
_SOURCE_SENTENCE_END = re.compile(r"[.!?](?<!\b[A-Z]\.)\s+(?![a-z])|[。！？]|\n\n")
# Long sources hold almost any word somewhere, so a claim is compared only with the passages that match it best.
# Together these are about as long as the sources that the weights were fitted to.
_PASSAGE_TERMS, _BEST_PASSAGES = 100, 3
# A term in more passages than this does not help to choose among them, and counting it would take quadratic time.
_COMMON_TERM_PASSAGES = 300
# One new number or name is strong evidence, and a third adds nothing.
_MOST_COUNTED = 2


@dataclass
class _Passage:
    size: int = 0
    terms: set[str] = field(default_factory=set)
    pairs: set[tuple[str, str]] = field(default_factory=set)
    sentences: list[set[str]] = field(default_factory=list)


class Evidence:
    """An index of the sources. A word from the question counts neither as invented nor as supported."""

    def __init__(self, sources: Iterable[str], question: str) -> None:
        self._asked = set(terms_in(question))
        self._passages = list(_passages(sources))
        self._passages_with: dict[str, list[int]] = defaultdict(list)
        for index, passage in enumerate(self._passages):
            for term in passage.terms:
                self._passages_with[term].append(index)

    def features(self, sentence: str) -> Features | None:
        """Each grows as support weakens. None if the sentence claims nothing."""
        words = words_in(claim_in(sentence))
        ordered = [term for word in words if (term := term_of(word))]
        if not ordered:
            return None
        terms, pairs = set(ordered), set(pairwise(ordered))
        new, new_pairs, most_in_one_sentence = terms - self._asked, pairs, 0
        for passage in self._best_passages(terms):
            new, new_pairs = new - passage.terms, new_pairs - passage.pairs
            most_in_one_sentence = max(most_in_one_sentence, *(len(terms & other) for other in passage.sentences))
        names = {term_of(word) for word in words[1:] if word[0].isupper()}
        return {
            "new_terms": len(new) / len(terms),
            "new_pairs": len(new_pairs) / len(pairs) if pairs else len(new),
            "new_numbers": min(sum(term[0].isdigit() for term in new), _MOST_COUNTED),
            "new_names": min(len(names & new), _MOST_COUNTED),
            "beyond_best_sentence": 1 - most_in_one_sentence / len(terms),
        }

    def _best_passages(self, terms: set[str]) -> list[_Passage]:
        # Sorted, so that ties break the same way in every process.
        found = [self._passages_with[term] for term in sorted(terms) if term in self._passages_with]
        rare = [indexes for indexes in found if len(indexes) <= _COMMON_TERM_PASSAGES]
        shared = Counter(chain.from_iterable(indexes[:_COMMON_TERM_PASSAGES] for indexes in rare or found))
        return [self._passages[index] for index, _ in shared.most_common(_BEST_PASSAGES)]


def _passages(sources: Iterable[str]) -> Iterator[_Passage]:
    passage = _Passage()
    for sentence in chain.from_iterable(map(_SOURCE_SENTENCE_END.split, sources)):
        terms = terms_in(sentence)
        # A table or a tool's JSON can be one endless sentence.
        for start in range(0, len(terms), _PASSAGE_TERMS):
            part = terms[start : start + _PASSAGE_TERMS]
            passage.size += len(part)
            passage.terms.update(part)
            passage.pairs.update(pairwise(part))
            passage.sentences.append(set(part))
            if passage.size >= _PASSAGE_TERMS:
                yield passage
                passage = _Passage()
    yield passage
