"""How well sources support a sentence, judged by the words that they share.

This finds invented content. A contradiction is mostly made of the sources' own words, so it mostly passes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, pairwise

from legato_judge.claims import claim_in
from legato_judge.logistic import Features
from legato_judge.words import term_of, terms_in, words_in

# Rougher than an answer's sentences, since sources are long and often not prose. An initial ends nothing.
_SOURCE_SENTENCE_END = re.compile(r"[.!?](?<!\b[A-Z]\.)\s+(?![a-z])|[。！？]|\n\n")
# A term in more sentences than this cannot point to one, and following it would take quadratic time.
_COMMON_TERM = 100
# One new number or name is strong evidence, and a third adds nothing.
_MOST_COUNTED = 2


class Evidence:
    """An index of the sources. The question's words are no inventions either, but support nothing."""

    def __init__(self, sources: Iterable[str], question: str) -> None:
        self._asked = set(terms_in(question))
        self._pairs: set[tuple[str, str]] = set()
        self._sentences_with: dict[str, list[int]] = defaultdict(list)
        for index, sentence in enumerate(chain.from_iterable(map(_SOURCE_SENTENCE_END.split, sources))):
            terms = terms_in(sentence)
            self._pairs.update(pairwise(terms))
            for term in set(terms):
                self._sentences_with[term].append(index)

    def features(self, sentence: str) -> Features | None:
        """Each grows as support weakens. None if the sentence claims nothing."""
        words = words_in(claim_in(sentence))
        ordered = [term for word in words if (term := term_of(word))]
        if not ordered:
            return None
        terms, pairs = set(ordered), set(pairwise(ordered))
        new = {term for term in terms if term not in self._sentences_with and term not in self._asked}
        names = {term_of(word) for word in words[1:] if word[0].isupper()}
        return {
            "new_terms": len(new) / len(terms),
            "new_pairs": len(pairs - self._pairs) / len(pairs) if pairs else len(new),
            "new_numbers": min(sum(term[0].isdigit() for term in new), _MOST_COUNTED),
            "new_names": min(len(names & new), _MOST_COUNTED),
            "beyond_best_sentence": 1 - self._most_in_one_sentence(terms) / len(terms),
        }

    def _most_in_one_sentence(self, terms: set[str]) -> int:
        found = [self._sentences_with.get(term, ()) for term in terms]
        rare = [sentences for sentences in found if len(sentences) <= _COMMON_TERM]
        return len(found) - len(rare) + max(Counter(chain.from_iterable(rare)).values(), default=0)
