"""`legato mode`"""

import argparse

from legato.errors import LegatoError
from legato.values import Mode
from legato_cli import options
from legato_cli.printing import print_json

_MEANINGS = {
    Mode.ON: "clients pace their answers",
    Mode.SHADOW: "clients show text as it arrives, and still measure, score and record it",
    Mode.OFF: "clients show text as it arrives, and record nothing",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mode", nargs="?", type=str.lower, choices=list(map(str, Mode)), help="omit to read the mode")
    options.add_server_options(parser)


def run(args: argparse.Namespace) -> None:
    with options.connect(args) as client:
        if args.mode:
            client.set_mode(Mode(args.mode))
        mode = Mode(args.mode) if args.mode else client.get_mode()
    if mode is None:
        raise LegatoError("the server's mode is unknown to this version of Legato; use the server's version")
    if args.json:
        print_json({"mode": mode})
    else:
        print(f"{mode}: {_MEANINGS[mode]}")
