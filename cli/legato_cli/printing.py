"""How commands print: tables for people, JSON for programs, and progress on stderr.

Whatever is printed may come from a user's file, so it is never read as markup and never reaches the terminal as a
control code.
"""

import argparse
import importlib
import logging
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from legato_lab.reports.document import Document, Sheet

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# A job shorter than this shows no progress.
_QUIET_S = 1.0
_LOG_EVERY_S = 10.0
# Output that goes to a file or a pipe has no width to fit.
_UNLIMITED_WIDTH = 10_000


def printable(value: object) -> str:
    return _CONTROL.sub("\ufffd", str(value))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1, *, title: str = "") -> None:
    """The first `labels` columns are names; the rest are figures, set to the right. A lone cell is a heading."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, column in enumerate(columns):
        table.add_column(Text(printable(column)), justify="left" if index < labels else "right", overflow="fold")
    for row in rows:
        heading = len(row) == 1 < len(columns)
        table.add_row(*(Text(printable(cell)) for cell in row), style="italic cyan" if heading else None)
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(table)


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def print_json_line(value: object) -> None:
    sys.stdout.write(msgspec.json.encode(value).decode() + "\n")


def warn(message: str) -> None:
    print(f"legato: {printable(message)}", file=sys.stderr)


def announce(headline: str, facts: Mapping[str, object], advice: str, log_format: str) -> None:
    """Says that a server is ready: to a person, or as one line of a JSON log."""
    if log_format == "json":
        logging.getLogger(__name__).info("; ".join([headline, *(f"{name}: {fact}" for name, fact in facts.items())]))
    else:
        width = max(map(len, facts)) + 1
        print(headline, *(f"  {name:<{width}} {fact}" for name, fact in facts.items()), advice, sep="\n", flush=True)


def program_name() -> str:
    """How to run this command again. It may be in an environment that is not activated."""
    return sys.argv[0] if Path(sys.argv[0]).name == "legato" else "legato"


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with each amount done. A terminal gets a line that updates; a log, one now and then."""
    on_terminal = sys.stderr.isatty()
    started = time.monotonic()
    done, due = 0.0, started + (_QUIET_S if on_terminal else _LOG_EVERY_S / 2)
    # The start of a job also pays for loading and compiling, so the rate is timed from the first line.
    first_line_at = first_done = 0.0

    def advance(amount: float = 1) -> None:
        nonlocal done, due, first_line_at, first_done
        done, now = done + amount, time.monotonic()
        if now < due:
            return
        if not first_line_at:
            first_line_at, first_done = now, done
        line = f"{printable(description)}: " + (f"{min(done / total, 1):.0%}" if total else f"{now - started:.0f} s")
        if total and first_done < done < total and (timed_s := now - first_line_at) >= _QUIET_S:
            line += f", about {(total - done) * timed_s / (done - first_done):.0f} s left"
        print(f"\r\x1b[K{line}" if on_terminal else line, end="" if on_terminal else "\n", file=sys.stderr, flush=True)
        due = now + (0.2 if on_terminal else _LOG_EVERY_S)

    try:
        yield advance
    finally:
        if first_line_at and on_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def add_report_options(parser: argparse.ArgumentParser, **formats: str) -> None:
    """--html, and a flag for each format that takes the tables' place on stdout, with its help."""
    parser.add_argument("--html", type=_page_path, metavar="PAGE.html", help="also write one self-contained page")
    group = parser.add_mutually_exclusive_group()
    for name, summary in {"json": "print the whole report as JSON", **formats}.items():
        group.add_argument(f"--{name}", action="store_true", help=summary)


def print_report(args: argparse.Namespace, report: object, document: Document, sheet: Sheet) -> None:
    """As JSON, as CSV or for people, whichever the options ask for."""
    from legato_lab.tables import write_csv

    if args.json:
        print_json(report)
    elif args.csv:
        write_csv(sys.stdout, sheet.columns, sheet.rows)
    else:
        print_document(document)


def print_document(document: Document) -> None:
    for section in document.sections:
        if section.page_only:
            continue
        if section.sheet:
            print_table(*section.sheet, title=section.heading)
        else:
            print_lines([f"{section.heading}:"])
        print_lines([*section.notes, *(f"! {line}" for line in section.warnings), ""])
    # The findings come last, so that they are on screen when the output ends.
    findings = [*document.findings, *(f"! {line}" for line in document.warnings)]
    print_lines([*findings, "", document.lead] if findings else [document.lead])


def write_page(path: Path, html: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(html, encoding="utf-8", errors="replace")
    warn(f"wrote {path}")


def _page_path(text: str) -> Path:
    # `--html *.json` would otherwise write the page over the first input.
    if not text.lower().endswith((".html", ".htm")):
        raise argparse.ArgumentTypeError(f"{text!r} must end in .html: it names the page to write")
    # A missing extra should show now, and not after a long run.
    importlib.import_module("legato_lab.pages")
    return Path(text)
