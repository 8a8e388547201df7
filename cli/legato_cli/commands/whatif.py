"""legato whatif: what a change to an answer or its delivery would be worth."""

import argparse

from legato.values import Profile
from legato_cli import options, printing
from legato_cli.commands.score import add_scoring_options


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the delivery to start from")
    for name, default, summary in (
        ("--first-token-s", 2.0, "the first wait"),
        ("--tokens-per-s", 20.0, "the speed"),
        ("--tokens", 300.0, "the answer's length"),
        ("--pause-s", 0.0, "the length of one pause"),
        ("--pause-position", 0.5, "the share of the text shown before the pause"),
    ):
        group.add_argument(name, type=float, default=default, metavar="N", help=f"{summary} (default: {default:g})")
    parser.add_argument("--target", type=float, default=4.0, metavar="MOS", help="the score to keep (default: 4)")
    printing.add_report_options(parser, csv="print a row for each level of each factor")
    add_scoring_options(parser)


def run(args: argparse.Namespace) -> None:
    from legato.values.answer import TYPICAL_ACCURACY, TYPICAL_DENSITY
    from legato_lab.reports.whatif import Case, what_if
    from legato_lab.reports.whatif_text import whatif_document, whatif_sheet
    from legato_model.model import Model

    content, profile = options.content_of(args), options.profile_of(args) or Profile()
    case = Case(
        accuracy=TYPICAL_ACCURACY if content.accuracy is None else content.accuracy,
        density=TYPICAL_DENSITY if content.density is None else content.density,
        task=content.task,
        first_token_s=args.first_token_s,
        tokens_per_s=args.tokens_per_s,
        tokens=args.tokens,
        pause_s=args.pause_s,
        pause_position=args.pause_position,
    )
    report = what_if(Model.load(args.model), case, profile, args.target)
    document = whatif_document(report, options.describe_basis(report.basis))
    printing.print_report(args, report, document, whatif_sheet(report))
    if args.html:
        from legato_lab.reports.whatif_plots import whatif_plots

        printing.write_page(args.html, document.html(whatif_plots(report)))
