"""The built-in judge's figures: each is a mean over the answer's sentences, weighted by their length."""

from collections.abc import Sequence
from statistics import fmean

from legato.values import Judgement
from legato.values.judgement import BUILTIN_JUDGE
from legato_judge.claims import admits_not_knowing
from legato_judge.language import in_another_language
from legato_judge.logistic import Weights
from legato_judge.repetition import repetitions
from legato_judge.sentences import sentences_in
from legato_judge.support import Evidence

# An answer that takes most of its words from the sources is in their language, whatever an identifier says.
_SAME_LANGUAGE_NEW_SHARE = 0.3


def judge_builtin(weights: Weights, question: str, answer: str, sources: Sequence[str]) -> Judgement:
    sentences = sentences_in(answer)
    if not sentences:
        return Judgement(judge=BUILTIN_JUDGE)
    accuracy = _accuracy(weights, question, sentences, sources) if sources else None
    density = 1 - fmean(repeated_shares(weights, sentences), list(map(len, sentences)))
    return Judgement(
        judge=BUILTIN_JUDGE, accuracy=None if accuracy is None else round(accuracy, 4), density=round(density, 4)
    )


def repeated_shares(weights: Weights, sentences: Sequence[str]) -> list[float]:
    return [
        copied + (1 - copied) * (weights.repeated(features) if features else 0.0)
        for copied, features in repetitions(sentences)
    ]


def _accuracy(weights: Weights, question: str, sentences: Sequence[str], sources: Sequence[str]) -> float | None:
    evidence = Evidence(sources, question)
    claims = [(features, len(sentence)) for sentence in sentences if (features := evidence.features(sentence))]
    if not claims:
        # "The sources do not say" invents nothing. "You are welcome" gives nothing to judge.
        return 1.0 if any(map(admits_not_knowing, sentences)) else None
    sizes = [size for _, size in claims]
    new_share = fmean([features["new_terms"] for features, _ in claims], sizes)
    if new_share > _SAME_LANGUAGE_NEW_SHARE and in_another_language(" ".join(sentences), sources):
        return None
    return 1 - fmean([weights.unsupported(features) for features, _ in claims], sizes)
