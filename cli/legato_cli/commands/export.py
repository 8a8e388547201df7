"""`legato export`"""

import argparse
import sys
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

import msgspec

from legato.errors import InvalidArgumentError
from legato_cli.options import add_store_options, existing_store, store_settings
from legato_cli.printing import progress, warn
from legato_lab.files import written_whole


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", "-o", type=Path, metavar="FILE.jsonl", help="where to write; stdout by default")
    parser.add_argument("--judged", action="store_true", help="also answers that have a judgement but no feedback")
    add_store_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.out and args.out.resolve() == store_settings(args).sqlite_path.resolve():
        raise InvalidArgumentError(f"--out: {args.out} is the store itself")
    # It holds personal data.
    output = written_whole(args.out, private=True) if args.out else nullcontext(sys.stdout.buffer)
    count = 0
    with existing_store(args) as store, output as out, progress("Exporting", None) as advance:
        for answer in chain(store.answers.rated(), store.answers.judged_only() if args.judged else ()):
            out.write(msgspec.json.encode(answer) + b"\n")
            count += 1
            advance(1)
    kind = "rated or judged" if args.judged else "rated"
    warn(f"exported {count:,} {kind} answer{'' if count == 1 else 's'} from {store.database.description}")
