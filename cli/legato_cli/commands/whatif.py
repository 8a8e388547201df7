"""legato whatif: what a change to an answer or its delivery would be worth."""

import argparse

from legato.values import Profile
from legato.values.answer import TYPICAL_ACCURACY, TYPICAL_DENSITY
from legato_cli import options, printing
from legato_cli.commands.score import add_scoring_options


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the delivery to start from")
    options.add_number(group, "first_token_s", "the first wait", 2.0)
    options.add_number(group, "tokens_per_s", "the speed", 20.0)
    options.add_number(group, "tokens", "the answer's length", 300.0)
    options.add_number(group, "pause_s", "the length of one pause", 0.0)
    options.add_number(group, "pause_position", "the share of the text shown before the pause", 0.5)
    parser.add_argument("--target", type=float, default=4.0, metavar="MOS", help="the score to keep (default: 4)")
    printing.add_report_options(parser, csv="print a row for each level of each factor")
    add_scoring_options(parser)
    parser.set_defaults(accuracy=TYPICAL_ACCURACY, density=TYPICAL_DENSITY)


def run(args: argparse.Namespace) -> None:
    from legato_lab.reports.whatif import Case, what_if
    from legato_lab.reports.whatif_text import whatif_document, whatif_sheet
    from legato_model.model import Model

    case, profile = options.value_of(Case, args), options.value_of(Profile, args)
    report = what_if(Model.load(args.model), case, profile, args.target)
    document = whatif_document(report)
    printing.print_report(args, report, document, whatif_sheet(report))
    if args.html:
        from legato_lab.reports.whatif_plots import whatif_plots

        printing.write_page(args.html, document.html(whatif_plots(report)))
