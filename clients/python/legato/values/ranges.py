"""The one home of every limit on input, for calls and files alike."""

import math
from collections.abc import Hashable, Mapping, Sequence, Sized
from enum import StrEnum
from numbers import Real
from typing import Any, TypeVar

from legato.errors import InvalidArgumentError

T = TypeVar("T")


class Range:
    """The closed interval that a number must lie in. NaN lies in none. A `personal` value is never quoted."""

    __slots__ = ("high", "low", "personal")

    def __init__(self, low: float, high: float, *, personal: bool = False) -> None:
        # Python compares a float with another much faster than with an int.
        self.low, self.high, self.personal = float(low), float(high), personal

    def check(self, field: str, value: float | None) -> None:
        try:
            if value is None or self.low <= value <= self.high:
                return
        except TypeError:
            raise _wrong_type(field, "a number", value) from None
        shown = "the value" if self.personal else repr(value)
        raise InvalidArgumentError(f"{field}: {shown} is outside {self.low:,.12g} to {self.high:,.12g}")

    def check_each(self, field: str, values: Sequence[float]) -> None:
        if len(values) and not self._holds_all(values):
            for index, value in enumerate(values):
                if not isinstance(value, Real):
                    raise _wrong_type(f"{field}[{index}]", "a number", value)
                self.check(f"{field}[{index}]", value if isinstance(value, int) else float(value))

    def _holds_all(self, values: Any) -> bool:
        try:
            if hasattr(values, "flat"):
                # A numpy array. These methods are its fastest by far, and they stop at a NaN.
                return bool(self.low <= values.flat[values.argmin()] and values.flat[values.argmax()] <= self.high)
            # min and max can step over a NaN; a sum cannot.
            return self.low <= min(values) and max(values) <= self.high and not math.isnan(sum(values))
        except TypeError:
            return False

    def clamp(self, value: float) -> float:
        return min(max(value, self.low), self.high)


SHARE = Range(0, 1)
RATING = Range(1, 5)
SECONDS = Range(0, 86_400)
TIMEOUT_S = Range(0.001, 86_400)
HOLD_S = Range(0, 60)
UNIX_S = Range(0, 1e11)
TOKENS = Range(0, 1e6)
ANSWER_TOKENS = Range(0.25, 1e6)
TOKENS_PER_S = Range(0.001, 1e6)
FIXED_TOKENS_PER_S = Range(1, 1000, personal=True)
WORDS_PER_MINUTE = Range(20, 2000, personal=True)
SENSITIVITY = Range(0.1, 10)
MEASURE = Range(-1e100, 1e100)

# Three words' reading time at 238 words a minute (Brysbaert 2019). That three is the number is an assumption.
STALL_AFTER_S = 0.75
GAP_S = Range(0, STALL_AFTER_S)
STALLS_PER_MINUTE = Range(0, 60 / STALL_AFTER_S)

MAX_ID_BYTES = 256
MAX_PAUSES = 10_000
MAX_CHUNKS = 200_000
MAX_BATCH_ROWS = 10_000
MAX_MEASURES = 64
MAX_MESSAGE_BYTES = 16 * 1024 * 1024


def check_id(field: str, value: str, required: bool = False) -> None:
    """Ids are personal data, so the message gives the length and not the value."""
    try:
        size = len(value.encode())
    except AttributeError:
        raise _wrong_type(field, "a string", value) from None
    except UnicodeEncodeError:
        raise InvalidArgumentError(f"{field}: is not valid Unicode") from None
    if size > MAX_ID_BYTES or (required and not size):
        raise InvalidArgumentError(f"{field}: {size:,} bytes is outside {int(required)} to {MAX_ID_BYTES}")


def check_flag(field: str, value: object) -> None:
    """Takes 0, 1 and numpy's booleans too, but no text: to Python, even "no" is true."""
    if not (type(value) is bool or (isinstance(value, Hashable) and value in (0, 1))):
        raise _wrong_type(field, "True or False", value)


def check_text(field: str, value: object) -> None:
    if not isinstance(value, str):
        raise _wrong_type(field, "a string", value)


def check_list(field: str, value: object) -> None:
    """Takes arrays too."""
    if not hasattr(value, "__len__") or isinstance(value, (str, dict)):
        raise _wrong_type(field, "a list", value)


def check_mapping(field: str, value: object) -> None:
    if not isinstance(value, Mapping):
        raise _wrong_type(field, "a dict", value)


def distinct(field: str, values: Sequence[T]) -> set[T]:
    """So that a long column of a few values is checked quickly."""
    try:
        return set(values)
    except TypeError:
        raise InvalidArgumentError(f"{field}: must hold single values, not lists or dicts") from None


def _wrong_type(field: str, expected: str, value: object) -> InvalidArgumentError:
    return InvalidArgumentError(f"{field}: must be {expected}, not {type(value).__name__}")


def check_type(field: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise _wrong_type(field, f"a legato.{kind.__name__}", value)


def check_count(field: str, items: Sized, most: int) -> None:
    if len(items) > most:
        raise InvalidArgumentError(f"{field}: {len(items):,} items is outside 0 to {most:,}")


def check_column(field: str, column: Sized, rows: int, *, required: bool = False) -> None:
    if len(column) != rows and (required or len(column)):
        raise InvalidArgumentError(f"{field}: has {len(column):,} values, but must have {rows:,}")


def check_choice(field: str, value: str | None, choices: type[StrEnum]) -> None:
    # A StrEnum equals its text, so callers may pass either.
    if value is not None and not (isinstance(value, str) and value in choices._value2member_map_):
        raise InvalidArgumentError(f"{field}: must be one of {', '.join(choices)}")
