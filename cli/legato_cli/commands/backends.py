"""`legato backends`"""

import argparse
import re

from legato.values import Backend, Mode
from legato.values.figures import DAY_S, HOUR_S, MINUTE_S
from legato_cli import options
from legato_cli.printing import print_json, print_lines, print_table
from legato_lab.backends import display_name, worst_cost
from legato_lab.reports.document import figure

_UNITS_S = {"m": MINUTE_S, "h": HOUR_S, "d": DAY_S}
_COLUMNS = ("Backend", "Answers", "Score", "Low", "Raw", "Wait", "Tok/s", "Stalls", "Lag", "Failed")
# Only the worst backends get a sentence under the table.
_MAX_SENTENCES = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--last", type=_duration_s, default="1h", metavar="TIME", help="such as 15m, 6h or 90d; 1h by default"
    )
    options.add_server_options(parser)


def run(args: argparse.Namespace) -> None:
    with options.connect(args) as client:
        listed = client.list_backends(window_s=args.last)
    if args.json:
        print_json(listed)
        return
    backends = listed.backends
    if not backends:
        why = (
            "The mode is off, so clients record none." if listed.mode == Mode.OFF else "--last 90d looks further back."
        )
        print(f"No answer was recorded in this time. {why}")
        return
    shadowed = any(backend.figures.shadow_answers for backend in backends)
    columns = (*_COLUMNS, "If paced") if shadowed else _COLUMNS
    print_table(columns, (_row(backend)[: len(columns)] for backend in backends))
    print()
    print_lines(f"{display_name(each.name)}: {worst_cost(each.figures)}" for each in backends[:_MAX_SENTENCES])
    print("\nScores are predicted, 1 to 5, not rated by people. Score is the mean as shown, and Raw without pacing.")
    print("Low is the 10th percentile. Wait is for the first text, Stalls are per answer, and Lag is what pacing adds.")
    if shadowed:
        print("If paced is the gain predicted for the answers that were in shadow mode.")


def _row(backend: Backend) -> tuple[str, ...]:
    figures = backend.figures
    raw, shown = figures.raw, figures.shown
    return (
        display_name(backend.name),
        f"{figures.answers:,}",
        figure(shown.mean if shown else None),
        figure(shown.low if shown else None, ".1f"),
        figure(raw.mean if raw else None),
        figure(figures.first_token_s, ",.1f", " s"),
        figure(figures.tokens_per_s, ",.0f"),
        f"{figures.stalls_per_answer:,.1f}",
        f"{figures.mean_lag_s:.1f} s",
        f"{figures.failed_share:.1%}",
        figure(figures.shadow_gain, "+.2f"),
    )


def _duration_s(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([mhd])", text.strip().lower())
    if not match or not MINUTE_S <= (seconds := float(match[1]) * _UNITS_S[match[2]]) <= 90 * DAY_S:
        raise argparse.ArgumentTypeError(f"{text!r} must be minutes, hours or days from 1m to 90d, such as 15m or 6h")
    return seconds
