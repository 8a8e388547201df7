"""legato lift"""

import argparse
from pathlib import Path

from legato_cli.options import add_ratings, add_store_options
from legato_cli.printing import print_json, print_lines, print_table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="a file from `legato export`, or a ratings table with an arm column; none reads the store",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_store_options(parser)


def run(args: argparse.Namespace) -> None:
    from legato_lab.lift import Arm, measure_lift
    from legato_lab.training.sources import Sources

    sources = Sources()
    add_ratings(sources, args)
    report = measure_lift(sources.answers)
    if args.json:
        print_json(report)
        return

    def mean(arm: Arm) -> str:
        return "–" if arm.mean is None else f"{arm.mean:.3f}"

    rows = [
        (
            "share of likes" if lift.measure == "like" else lift.measure,
            *(mean(lift.paced), mean(lift.holdout)),
            f"{lift.paced.users:,} / {lift.holdout.users:,}",
            f"{lift.paced.ratings:,} / {lift.holdout.ratings:,}",
            "–" if lift.difference is None else f"{lift.difference:+.3f}",
            "–" if lift.interval is None else "{:+.3f} to {:+.3f}".format(*lift.interval),
        )
        for lift in report.lifts
    ]
    if rows:
        print_table(("Measure", "Paced", "Holdout", "Users", "Ratings", "Lift", "95% interval"), rows)
        print()
    print_lines([*(f"{lift.measure.capitalize()}: {lift.verdict}." for lift in report.lifts), *report.notes])
