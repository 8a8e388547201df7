"""Numbers as spreadsheets spell them: 0,5 and 1.234,5 and 1 234 and 80%."""

import re
from collections.abc import Iterable

# A lone mark before exactly three digits may be a decimal mark or may group thousands.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_WITH_MARK = {
    mark: re.compile(
        rf"[+-]?(?=[.,]?\d)(?:[1-9]\d{{0,2}}(?:[{group}\s'’]\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def decimal_mark(cells: Iterable[object]) -> str | None:
    """The decimal mark that these cells show beyond doubt, if they agree on one."""
    fitting = (_marks_that_fit(_bare(cell)) for cell in cells if isinstance(cell, str))
    seen = {marks[0] for marks in fitting if len(marks) == 1}
    return seen.pop() if len(seen) == 1 else None


def is_ambiguous(text: str) -> bool:
    return bool(_AMBIGUOUS.fullmatch(_bare(text)))


def parse_number(text: str, mark: str | None = None) -> float:
    """Raises ValueError with the reason. `mark` is needed only for a text that `is_ambiguous`."""
    bare = _bare(text)
    if not (fitting := _marks_that_fit(bare)):
        raise ValueError("is not a number")
    if not is_ambiguous(bare):
        mark = fitting[0]
    elif mark is None:
        raise ValueError(f"may have a decimal or a thousands mark; write {bare[:-4]}{bare[-3:]} or {bare}0")
    value = float(re.sub(rf"[^\deE+{mark}-]", "", bare).replace(",", "."))
    return value / 100 if text.rstrip().endswith("%") else value


def _bare(text: str) -> str:
    return text.strip().removesuffix("%").strip().replace("−", "-")


def _marks_that_fit(bare: str) -> list[str]:
    return [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(bare)]
