"""The TOML format that says what a log's columns mean. HALIE's logs and Legato's feedback each have such a file."""

import operator
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec

from legato.errors import InvalidArgumentError
from legato_lab.tables import column_name
from legato_lab.tables.json_lines import read_text

HALIE = Path(__file__).with_name("halie.toml")
FEEDBACK = Path(__file__).with_name("feedback.toml")

Target = Literal["process", "output"]
Perspective = Literal["first_person", "third_party"]
Criterion = Literal["quality", "preference"]
Better = Literal["higher", "lower"]

_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_FILTER = re.compile(rf"([^<>=!]+)({'|'.join(_COMPARISONS)})\s*(-?\d+(?:\.\d+)?)\s*")


class Filter(NamedTuple):
    column: str
    compare: Callable[[float, float], bool]
    bound: float


class Measure(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`about` is its target, its perspective and its criterion."""

    about: tuple[Target, Perspective, Criterion]
    # None for a measure, such as a length, that ranks nothing.
    better: Better | None = None
    label: str = ""
    # 100 makes a share a percentage.
    scale: float = 1.0
    where: str = ""

    def __post_init__(self) -> None:
        self.filter()

    def filter(self) -> Filter | None:
        if not self.where:
            return None
        match = _FILTER.fullmatch(self.where)
        if not match:
            raise ValueError(f"where: {self.where!r} must compare a column with a number, as in 'turn_id > 0'")
        return Filter(column_name(match[1]), _COMPARISONS[match[2]], float(match[3]))


class LogTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`measures` are keyed by column. `file` is within the log's folder, and left out where the log is one file."""

    measures: dict[str, Measure]
    task: str = "all"
    file: str = ""


class Description(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    tables: list[LogTable]
    system_column: Annotated[str, msgspec.Meta(min_length=1)] = "system"
    # Rows from one person are not independent. Without this column, each row counts as another person's.
    user_column: str = ""
    # Numbers that stand for no answer.
    placeholders: tuple[float, ...] = ()


def read_description(path: Path) -> Description:
    try:
        return msgspec.convert(tomllib.loads(read_text(path)), Description)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InvalidArgumentError(f"{path}: is not a description of a log: {error}") from None
