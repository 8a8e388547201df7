"""The chance of a like, from a model fitted to a team's own thumbs by `legato judge --learn`."""

import math
import zlib
from pathlib import Path
from typing import Literal, Self

import msgspec

from legato.errors import InvalidArgumentError
from legato.text.tokens import tokens_in
from legato.values import Judgement
from legato_judge.claims import admits_not_knowing
from legato_judge.logistic import Features, Logistic
from legato_judge.words import terms_in, words_in

LENGTH_FEATURES = ("log_tokens", "log_tokens_squared")
# Words are hashed into this many features, so that a model file holds none of the users' text.
_WORD_BUCKETS = [f"word_{number}" for number in range(4096)]
_OPENING_CHARACTERS = 2000


class LikeModel(msgspec.Struct, frozen=True, kw_only=True):
    format_version: Literal[1] = 1
    # The judge whose figures it was fitted to. Another's would be on another scale.
    judge: str
    logistic: Logistic

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=cls)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InvalidArgumentError(f"{path}: is not a model from `legato judge --learn`: {error}") from None


def like_features(question: str, answer: str, builtin: Judgement, endpoint: Judgement | None) -> Features:
    log_tokens = math.log1p(tokens_in(answer))
    opening = answer[:_OPENING_CHARACTERS]
    asked, said = set(terms_in(question[-_OPENING_CHARACTERS:])), set(terms_in(opening))
    features = {
        "log_tokens": log_tokens,
        "log_tokens_squared": log_tokens**2,
        "log_question_tokens": math.log1p(tokens_in(question)),
        "question_covered": len(asked & said) / max(len(asked), 1),
        "question_echoed": len(asked & said) / max(len(said), 1),
        "admits_not_knowing": admits_not_knowing(opening),
        "asks_back": "?" in opening or "？" in opening,
        "ends_in_punctuation": not answer.rstrip()[-1:].isalnum(),
        "has_number": any(term[0].isdigit() for term in said),
        "log_lines": math.log1p(answer.count("\n")),
    }
    for name, judgement in (("builtin", builtin), ("endpoint", endpoint or Judgement())):
        for figure in ("accuracy", "density", "like_probability"):
            if (value := getattr(judgement, figure)) is not None:
                features |= {f"{name}_{figure}": value, f"{name}_gave_{figure}": 1.0}
    buckets = {zlib.crc32(word.encode()) % len(_WORD_BUCKETS) for word in words_in(opening.casefold())}
    return features | {_WORD_BUCKETS[bucket]: len(buckets) ** -0.5 for bucket in sorted(buckets)}
