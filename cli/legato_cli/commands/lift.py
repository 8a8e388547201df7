"""`legato lift`"""

import argparse

from legato_cli.options import add_ratings_options, existing_store, read_ratings
from legato_cli.printing import print_json, print_lines, print_table


def configure(parser: argparse.ArgumentParser) -> None:
    add_ratings_options(parser, "a file from `legato export`, or a ratings table with an arm column")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> None:
    from legato_lab.backends import display_name
    from legato_lab.lift import wording
    from legato_lab.lift.report import lift_of_experiment, lift_of_ratings
    from legato_service.live.experiment import read_experiment

    experiment = None
    if not args.paths:
        with existing_store(args) as store:
            experiment = read_experiment(store)
    report = lift_of_experiment(experiment) if experiment else lift_of_ratings(read_ratings(args).answers)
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
