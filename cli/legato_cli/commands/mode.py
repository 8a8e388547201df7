"""`legato mode`"""

import argparse

from legato.values import Mode
from legato_cli import options
from legato_cli.printing import print_json

_MEANINGS = {
    Mode.ON: "clients carry plans out",
    Mode.SHADOW: "clients show text as it arrives, and still measure, score and record it",
    Mode.OFF: "clients show text as it arrives, and record nothing",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mode", nargs="?", type=str.lower, choices=list(map(str, Mode)), help="leave it out to read it")
    options.add_server_options(parser)


def run(args: argparse.Namespace) -> None:
    with options.connect(args) as client:
        if args.mode:
            client.set_mode(Mode(args.mode))
        mode = Mode(args.mode or client.get_mode())
    if args.json:
        print_json({"mode": mode})
    else:
        print(f"{mode}: {_MEANINGS[mode]}")
