"""Options that several commands share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from legato_service.settings import Settings


def add_store_options(parser: argparse.ArgumentParser) -> None:
    store = parser.add_mutually_exclusive_group()
    store.add_argument(
        "--redis-url", metavar="URL", help="the store, such as redis://localhost:6379 [LEGATO_REDIS_URL]"
    )
    store.add_argument(
        "--sqlite-path",
        type=Path,
        metavar="FILE",
        help="the store without Redis; by default in your data folder [LEGATO_SQLITE_PATH]",
    )


def store_settings(args: argparse.Namespace, **others: Any) -> Settings:
    """Options beat variables, so --sqlite-path also beats LEGATO_REDIS_URL."""
    from legato_service.settings import load_settings

    return load_settings(redis_url="" if args.sqlite_path else args.redis_url, sqlite_path=args.sqlite_path, **others)
