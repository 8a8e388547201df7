"""Numbers as spreadsheets spell them: 0,5 and 1.234,5 and 1 234 and 80%."""

import re
from collections.abc import Iterable

# A lone mark before exactly three digits may be a decimal mark or may group thousands.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_WITH_MARK = {
    mark: re.compile(rf"[+-]?(?:[1-9]\d{{0,2}}(?:[{group}\s'’]\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?")
    for mark, group in (".,", ",.")
}
_NOT_PART = {".": re.compile(r"[,\s'’]"), ",": re.compile(r"[.\s'’]")}


def decimal_mark(cells: Iterable[object]) -> str | None:
    """The decimal mark that these cells show beyond doubt, if they agree on one."""
    seen = set()
    for cell in cells:
        if isinstance(cell, str) and any(map(str.isdigit, cell)):
            fitting = _marks_that_fit(_bare(cell))
            if len(fitting) == 1:
                seen.add(fitting[0])
    return seen.pop() if len(seen) == 1 else None


def is_ambiguous(text: str) -> bool:
    return bool(_AMBIGUOUS.fullmatch(_bare(text)))


def parse_number(text: str, mark: str | None = None) -> float:
    """Raises ValueError with the reason. `mark` is needed only for a text that `is_ambiguous`."""
    bare = _bare(text)
    if is_ambiguous(bare):
        if mark is None:
            whole, fraction = bare[:-4], bare[-3:]
            raise ValueError(f"may have a decimal or a thousands mark; write {whole}{fraction} or {bare}0")
    elif (fitting := _marks_that_fit(bare)) and any(map(str.isdigit, bare)):
        mark = fitting[0]
    else:
        raise ValueError("is not a number")
    try:
        value = float(_NOT_PART[mark].sub("", bare).replace(",", "."))
    except ValueError:
        raise ValueError("is not a number") from None
    return value / 100 if text.rstrip().endswith("%") else value


def _bare(text: str) -> str:
    return text.strip().removesuffix("%").strip().replace("−", "-")


def _marks_that_fit(bare: str) -> list[str]:
    return [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(bare)]
