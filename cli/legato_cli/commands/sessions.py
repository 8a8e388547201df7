"""legato sessions: how each system served its users, over whole interactions."""

import argparse
import math
from pathlib import Path

from legato_cli import printing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a file from `legato export`, or HALIE's std folder")
    parser.add_argument("--describe", type=Path, metavar="FILE.toml", help="what the columns of any other log mean")
    parser.add_argument(
        "--offline", type=Path, metavar="TABLE", help="benchmark scores: a `system` column, and one for each benchmark"
    )
    parser.add_argument(
        "--judge",
        type=_judge,
        action="append",
        default=[],
        metavar="NAME[=MARK]",
        help="audit this measure against real likes, passing scores of MARK or more; may be repeated",
    )
    printing.add_report_options(parser, csv="print a row for each measure and system")


def run(args: argparse.Namespace) -> None:
    from legato_lab.sessions.evaluate import evaluate
    from legato_lab.sessions.text import sessions_document, sessions_sheet

    with printing.progress("Reading", args.path.stat().st_size if args.path.is_file() else None) as advance:
        evaluation, series = evaluate(
            args.path, describe=args.describe, offline=args.offline, judges=dict(args.judge), on_bytes=advance
        )
    document = sessions_document(evaluation, series)
    printing.print_report(args, evaluation, document, sessions_sheet(evaluation))
    if args.html:
        from legato_lab.sessions.plots import sessions_plots

        printing.write_page(args.html, document.html(sessions_plots(series)))


def _judge(text: str) -> tuple[str, float | None]:
    name, _, mark = text.partition("=")
    try:
        if not mark or math.isfinite(float(mark)):
            return name, float(mark) if mark else None
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} must be a name, or a name and a number, as in judge=0.7")
