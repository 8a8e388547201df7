"""`legato export`"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec

from legato.errors import InvalidArgumentError
from legato_cli.options import add_store_options, store_settings
from legato_cli.printing import progress, warn


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", "-o", type=Path, metavar="FILE.jsonl", help="where to write; stdout by default")
    add_store_options(parser)


def run(args: argparse.Namespace) -> None:
    from legato_service.store import open_store

    settings, count = store_settings(args), 0
    if not settings.redis_url and not settings.sqlite_path.exists():
        raise InvalidArgumentError(f"{settings.sqlite_path}: no store is there; give --redis-url or --sqlite-path")
    if args.out and args.out.resolve() == settings.sqlite_path.resolve():
        raise InvalidArgumentError(f"--out: {args.out} is the store itself")
    with open_store(settings) as store, _output(args.out) as out, progress("Exporting", None) as advance:
        for answer in store.rated_answers():
            out.write(msgspec.json.encode(answer) + b"\n")
            count += 1
            advance(1)
    warn(f"exported {count:,} rated answer{'' if count == 1 else 's'} from {store.database.description}")


@contextmanager
def _output(path: Path | None) -> Iterator[IO[bytes]]:
    """A file appears only when whole, and only its owner can read it: it holds personal data."""
    if path is None:
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():
        with path.open("wb") as pipe:
            yield pipe
    else:
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
            Path(partial).replace(path)
        finally:
            Path(partial).unlink(missing_ok=True)
