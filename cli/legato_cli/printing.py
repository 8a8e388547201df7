"""How commands print: tables for people, JSON for programs, and progress on stderr.

Whatever is printed may come from a user's file, so it is never read as markup and never reaches the terminal as a
control code.
"""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# A job shorter than this shows no progress, and a log gets a line this often.
_QUIET_S = 1.0
_LOG_EVERY_S = 10.0
# Output that goes to a file or a pipe has no width to fit.
_UNLIMITED_WIDTH = 10_000


def printable(value: object) -> str:
    return _CONTROL.sub("\ufffd", str(value))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, title: str = "", labels: int = 1) -> None:
    """The first `labels` columns are names; the rest are figures, set to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, column in enumerate(columns):
        table.add_column(Text(printable(column)), justify="left" if index < labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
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


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with each amount done. A terminal gets a line that updates; a log, one now and then."""
    on_terminal = sys.stderr.isatty()
    started = time.monotonic()
    done, due, shown = 0.0, started + (_QUIET_S if on_terminal else _LOG_EVERY_S / 2), False

    def advance(amount: float = 1) -> None:
        nonlocal done, due, shown
        done += amount
        if (now := time.monotonic()) < due:
            return
        line = f"{printable(description)}: {now - started:.0f} s"
        if total and done:
            share = min(done / total, 1.0)
            line = f"{printable(description)}: {share:.0%}, about {(now - started) * (1 / share - 1):.0f} s left"
        print(f"\r\x1b[K{line}" if on_terminal else line, end="" if on_terminal else "\n", file=sys.stderr, flush=True)
        due, shown = now + (0.2 if on_terminal else _LOG_EVERY_S), True

    try:
        yield advance
    finally:
        if shown and on_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
