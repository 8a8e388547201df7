"""Signs that a message complains about the answer before it: English phrases, or the same question again."""

import re

from legato.values import Complaint
from legato_judge.logistic import Features, Weights
from legato_judge.words import terms_in, words_in

# A complaint comes at the start of a message. What follows may be pasted text.
OPENING_CHARACTERS = 400
_CLOSING_CHARACTERS = 80

_IT = r"(?:that|this|it|answer|response|you)(?:'?s|'?re| is| are| was| were| seems| looks| sounds)"
_STILL = r"(?:still |just |completely |totally |all |simply |actually |also )?"
_CUES = {
    "says_wrong": rf"\b{_IT} {_STILL}(?:wrong|incorrect|false|mistaken|inaccurate|outdated|nonsense|lying"
    r"|not (?:quite |really )?(?:right|correct|true|accurate))\b"
    r"|\b(?:that|this) (?:isn'?t|can'?t be) (?:right|correct|true|accurate)\b"
    r"|^(?:no\W+|still )?(?:wrong|incorrect|false|not (?:true|correct|right))(?:\W*$|[,.!]| answer| again)"
    r"|\byou (?:made (?:a mistake|an error|(?:that|this|it) up)|got (?:that|this|it) wrong|hallucinat)"
    r"|^(?:no\W+)?(?:(?:that|this|it) )?(?:still )?(?:does|did)(?:n'?t| not) work\b|\bstill (?:not working|fails)\b"
    r"|\bsame error\b",
    "says_unanswered": r"\b(?:not|isn'?t) what i (?:asked|meant|want|said|need|was)|\bnot my question\b"
    r"|\b(?:you|that|this) (?:still )?(?:did|do|does|have)(?:n'?t| not) (?:answer|help|address)"
    r"|\byou (?:misunderstood|forgot|missed|ignored|left out)\b|\banswer (?:my|the) question\W*$"
    r"|^(?:please )?try again\b|\bi(?: already| just)? (?:asked|told) (?:you|for|about|how|what|why)\b",
    "rewords": r"\bi (?:mean|meant|said|asked)\b|\bi(?:'m| am| was) (?:asking|referring|talking about)\b"
    r"|\bmy question (?:is|was)\b|\brephrase\b|\bcorrection\b|^(?:oops|sorry)\b",
    "asks_meaning": r"\b(?:do|did) you mean\b|\bclarify\b|\b(?:don'?t|do not|didn'?t) (?:understand|get it|follow)\b"
    r"|\bconfus(?:ed|ing)\b|\byou (?:said|say|mention|mentioned|stated)\b|\b(?:not |un)clear\b",
    "doubts": r"\bare you (?:sure|certain)\b|\bi (?:heard|thought|was told|read that)\b"
    r"|\b(?:double.check|check again)\b"
    r"|\bi (?:don'?t|do not) (?:think|believe|agree)\b|\bi (?:doubt|disagree)\b|^really\b|\bhow come\b",
    "objects": r"^(?:no|nope|but|actually|wait)\b(?!\W*(?:thank|problem|worries|that'?s (?:all|it|fine)|i'?m good|$))",
    "seeks_confirmation": r"(?:^|[.,?!] +)(?:is|are|was|does|do|did|should|would)n'?t (?:it|that|they|there|the|you)\b"
    r"|, *(?:right|correct) *\?|\bthat means\b",
}
_PATTERNS = {name: re.compile(pattern) for name, pattern in _CUES.items()}
_CORRECTING = ("says_wrong", "doubts", "objects", "seeks_confirmation")
# With fewer content words, the same message twice is "go on" or "another joke", which asks for more.
_FEWEST_REPEATED_TERMS = 2
_ASKS_FOR_MORE = re.compile(r"\b(?:another|more|next|continue|keep going|else|thanks?)\b")
_ASKING_TERMS = frozenset(terms_in("tell ask know want explain question"))
# These carry no content, but changing one changes the question.
_QUESTION_WORDS = frozenset(["who", "when", "where", "why", "how", "not", "t"])


def complaint_features(question: str, answer: str, next_message: str) -> Features:
    opening = next_message[:OPENING_CHARACTERS].strip().casefold().replace("’", "'")
    features = {name: float(bool(pattern.search(opening))) for name, pattern in _PATTERNS.items()}
    if "?" in answer[-_CLOSING_CHARACTERS:]:
        # "No" or "actually" then replies to the answer's own question.
        features["objects"] = 0.0
    return features | {"same_question": _is_same_question(question, next_message)}


def complaint_of(weights: Weights, question: str, answer: str, next_message: str) -> Complaint | None:
    features = complaint_features(question, answer, next_message)
    # These three are complaints by definition, and too rare in the labelled messages to be given a weight.
    certain = features["says_wrong"] or features["says_unanswered"] or features["same_question"]
    if not certain and weights.complaint(features) < weights.complaint_threshold:
        return None
    asks_again = features["says_unanswered"] or features["rewords"] or features["same_question"]
    corrects = features["says_wrong"] or (not asks_again and any(features[name] for name in _CORRECTING))
    return Complaint.CORRECTION if corrects else Complaint.REPEAT


def _is_same_question(first: str, second: str) -> bool:
    """The same content words, in any order. One changed word, as from France to Spain, makes a new question."""
    # Two long messages may open alike, with a template, and differ only further on.
    if max(len(first), len(second)) > OPENING_CHARACTERS:
        return first == second
    first, second = first.casefold(), second.casefold()
    terms = set(terms_in(first)) - _ASKING_TERMS
    return (
        len(terms) >= (1 if second.rstrip().endswith(("?", "？")) else _FEWEST_REPEATED_TERMS)
        and terms == set(terms_in(second)) - _ASKING_TERMS
        and _QUESTION_WORDS.intersection(words_in(first)) == _QUESTION_WORDS.intersection(words_in(second))
        and not _ASKS_FOR_MORE.search(second)
    )
