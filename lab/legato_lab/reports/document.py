"""A report in words and tables. The terminal and the HTML page show the same one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from legato_lab.pages import Plot


class Sheet(NamedTuple):
    """The first `labels` columns are names; the rest are figures. A row of one cell heads the rows below it."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    labels: int = 1


class Section(NamedTuple):
    heading: str
    sheet: Sheet | None = None
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


class Document(NamedTuple):
    title: str
    # Where the figures come from: rated, predicted or simulated.
    lead: str
    findings: Sequence[str]
    sections: Sequence[Section]

    def html(self, plots: Mapping[str, Sequence["Plot"]]) -> str:
        """`plots` go under the sections whose headings they are keyed by. Needs the lab extra."""
        from legato_lab.pages import render_page

        return render_page(Path(__file__).with_name("document.html"), title=self.title, document=self, plots=plots)


def predicted_by(version: str, basis: str) -> str:
    """`basis` says in words what the model's parts rest on."""
    return f"Scores are predicted mean ratings (MOS, 1 to 5), from model {version}: {basis}."


def figure(value: float | None, form: str = ".2f") -> str:
    return "-" if value is None else format(value, form)
