"""legato train"""

import argparse
from pathlib import Path

from legato_cli.options import add_ratings_options, read_ratings
from legato_cli.printing import print_document, print_json, print_lines, progress


def configure(parser: argparse.ArgumentParser) -> None:
    add_ratings_options(parser, "a ratings table, QoNext's folder, a study's results or a file from `legato export`")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the model, its figures and report")
    parser.add_argument("--tokens", type=float, metavar="N", help="the length of answers that give none (default 200)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for assigning folds (default 0)")
    parser.add_argument("--origin", default="", metavar="TEXT", help="where the ratings are from, for GetModel")
    parser.add_argument("--simulated", action="store_true", help="no people gave these ratings; the model will say so")
    parser.add_argument("--json", action="store_true", help="print metrics.json in place of the summary")


def run(args: argparse.Namespace) -> None:
    from legato.values.ranges import Range
    from legato_lab.training import output
    from legato_lab.training.run import train
    from legato_lab.training.text import training_document
    from legato_model.model import SHIPPED, Model

    Range(0, 2**31 - 1).check("--seed", args.seed)
    # The shipped model's folder gets no report, and a new shipped model is not compared with the one that it replaces.
    shipping = args.out.resolve() == SHIPPED.resolve()
    if not shipping:
        output.check_folder(args.out, args.paths)
    trained = train(
        read_ratings(args, args.tokens),
        shipped=None if shipping else Model.load(),
        seed=args.seed,
        simulated=args.simulated,
        origin=args.origin,
        progress=progress,
    )
    if shipping:
        trained.model.save(args.out)
    else:
        output.write_run(trained, args.out)
    if args.json:
        print_json(trained.results)
        return
    print_document(training_document(trained))
    report = "" if shipping else f" Open {args.out / output.REPORT_FILE} for the report."
    print_lines([f"Wrote the model to {args.out}.{report}"])
