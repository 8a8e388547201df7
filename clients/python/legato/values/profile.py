"""Who is reading. Messages about traits never repeat the value: it is personal data."""

import re
from enum import StrEnum
from typing import Annotated, Self

from msgspec import structs

from legato.errors import InvalidArgumentError
from legato.values import ranges
from legato.values.base import Checked

_MBTI = re.compile(r"\s*([EIX][NSX][TFX][JPX])(?:-[AT])?\s*", re.IGNORECASE | re.ASCII)
_LANGUAGE = re.compile(r"(?=.{2,35}$)[A-Za-z]{2,8}(?:[-_][A-Za-z0-9]{1,8})*")


class Patience(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class ProfileSource(StrEnum):
    DEFAULT = "default"
    STORED = "stored"
    INLINE = "inline"


def normalise_mbti(text: str) -> str:
    """Four capitals, with a small x for each unknown letter. An empty text is wholly unknown."""
    match = _MBTI.fullmatch(text or "xxxx")
    if not match:
        raise InvalidArgumentError("mbti: must be four letters, E/I, N/S, T/F and J/P, with x for an unknown one")
    return match[1].upper().replace("X", "x")


class Profile(Checked, frozen=True, kw_only=True):
    """What is known about one reader. None means the population's default."""

    mbti: str | None = None
    patience: Patience | None = None
    words_per_minute: Annotated[float | None, ranges.WORDS_PER_MINUTE] = None
    language: str | None = None
    pacing_off: bool | None = None
    fixed_tokens_per_s: Annotated[float | None, ranges.FIXED_TOKENS_PER_S] = None

    def __post_init__(self) -> None:
        if self.mbti is not None:
            structs.force_setattr(self, "mbti", normalise_mbti(self.mbti))
        if self.language is not None and not _LANGUAGE.fullmatch(self.language):
            raise InvalidArgumentError("language: must be a BCP 47 tag of 2 to 35 characters, such as en or zh-Hans")

    def overlaid(self, other: "Profile") -> Self:
        """This profile with every field that `other` sets."""
        return structs.replace(self, **{k: v for k, v in structs.asdict(other).items() if v is not None})


class Sensitivity(Checked, frozen=True, kw_only=True):
    """What a reader's feedback has shown, as multiples of what their type would mind."""

    stall: Annotated[float, ranges.SENSITIVITY] = 1.0
    speed: Annotated[float, ranges.SENSITIVITY] = 1.0
