"""`legato lift`"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from legato_cli.options import add_ratings_options, existing_store, read_ratings
from legato_cli.printing import print_json, print_lines, print_table

if TYPE_CHECKING:
    from legato_lab.lift import LiftReport


def configure(parser: argparse.ArgumentParser) -> None:
    add_ratings_options(parser, "a file from `legato export`, or a ratings table with an arm column")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> None:
    from legato_lab.backends import display_name
    from legato_lab.lift import wording

    report = _measure(args)
    if args.json:
        print_json(report)
        return
    rows = wording.rows(report.lifts)
    for backend, lifts in report.by_backend.items():
        if tested := [lift for lift in lifts if lift.interval]:
            rows += [(f"On {display_name(backend)}",), *wording.rows(tested)]
    if rows:
        print_table(wording.COLUMNS, rows)
        print()
    print_lines(filter(None, [wording.warning(report), *wording.findings(report), *wording.notes(report)]))


def _measure(args: argparse.Namespace) -> LiftReport:
    from legato_lab.lift import lift_of_experiment, lift_of_ratings
    from legato_service.live.experiment import read_experiment

    if not args.paths:
        with existing_store(args) as store:
            if experiment := read_experiment(store):
                return lift_of_experiment(experiment)
    return lift_of_ratings(read_ratings(args).answers)
