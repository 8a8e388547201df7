"""Options, and wording, that several commands share."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from legato.errors import InvalidArgumentError
from legato.values import Basis, Content, Origin, Patience, Prediction, Profile, ProfileSource, Recommendation, Task

if TYPE_CHECKING:
    from legato import Client, Tls
    from legato_lab.training.sources import Sources
    from legato_service.settings import Settings

_ORIGINS = {
    Origin.PRIOR: "a prior from published figures and assumptions",
    Origin.HUMAN_RATINGS: "human ratings",
    Origin.SIMULATED_RATINGS: "simulated ratings",
}
_SOURCES = {
    ProfileSource.DEFAULT: "the population's defaults",
    ProfileSource.STORED: "the user's stored one",
    ProfileSource.INLINE: "as given here, over any stored one",
}
_ACCESS_FILES = {
    "token_file": "holds the bearer token",
    "ca_file": "the authority that signed the server's certificate",
    "cert_file": "your certificate, for mutual TLS",
    "key_file": "that certificate's private key",
}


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


def add_ratings_options(parser: argparse.ArgumentParser, kinds: str) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=f"{kinds}; with none, the store is read")
    add_store_options(parser)


def read_ratings(args: argparse.Namespace, assumed_tokens: float | None = None) -> Sources:
    """The files named, and the store if it is named too or no file is."""
    from legato_lab.training.sources import Sources

    sources = Sources() if assumed_tokens is None else Sources(assumed_tokens)
    sources.add_paths(args.paths)
    if not args.paths or args.redis_url or args.sqlite_path:
        sources.add_store(store_settings(args))
    return sources


def store_settings(args: argparse.Namespace, **others: Any) -> Settings:
    """Options override environment variables, so --sqlite-path also overrides LEGATO_REDIS_URL."""
    from legato_service.settings import load_settings

    if args.redis_url == "":
        # As from a shell variable that is not set. It would otherwise mean SQLite.
        raise InvalidArgumentError("--redis-url: is empty; give a URL such as redis://localhost:6379")
    return load_settings(redis_url="" if args.sqlite_path else args.redis_url, sqlite_path=args.sqlite_path, **others)


def add_server_options(parser: argparse.ArgumentParser, *, json: bool = True) -> None:
    parser.add_argument(
        "--target",
        default=os.environ.get("LEGATO_TARGET") or "localhost:50051",
        metavar="HOST:PORT",
        help="the server; localhost:50051 by default [LEGATO_TARGET]",
    )
    if json:
        parser.add_argument("--json", action="store_true", help="print JSON")
    add_access_options(parser)


def add_access_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("access to the service; a token may also be in LEGATO_TOKEN")
    group.add_argument("--tls", action="store_true", help="use TLS, trusting the public roots; --ca-file implies it")
    for name, summary in _ACCESS_FILES.items():
        variable = f"LEGATO_{name.upper()}"
        group.add_argument(
            f"--{name.replace('_', '-')}",
            default=os.environ.get(variable) or None,
            metavar="FILE",
            help=f"{summary} [{variable}]",
        )
    group.add_argument(
        "--server-name", metavar="NAME", help="the name on the server's certificate, if not the target's"
    )


def connect(args: argparse.Namespace) -> Client:
    from legato import Client

    token = _first_token(Path(args.token_file)) if args.token_file else os.environ.get("LEGATO_TOKEN")
    return Client(args.target, token=token, tls=tls_of(args))


def tls_of(args: argparse.Namespace) -> Tls | None:
    from legato import Tls

    tls = Tls(ca_file=args.ca_file, cert_file=args.cert_file, key_file=args.key_file, server_name=args.server_name)
    return tls if args.tls or tls != Tls() else None


def _first_token(path: Path) -> str:
    """Takes the first of several, so that the server's own token file works, even during a rotation."""
    from legato_service.security.tokens import token_lines

    for _, token in token_lines(path):
        return token
    raise InvalidArgumentError(f"{path}: holds no token")


def add_profile_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the reader")
    group.add_argument("--mbti", help="four letters, with x for an unknown one: ENFP, IxxJ")
    group.add_argument("--patience", type=str.lower, choices=list(map(str, Patience)))
    group.add_argument("--words-per-minute", type=float, metavar="N", help="silent reading speed")
    group.add_argument("--language", metavar="TAG", help="such as en or zh-Hans")
    group.add_argument("--pacing-off", action=argparse.BooleanOptionalAction, help="the user has turned pacing off")
    group.add_argument("--fixed-tokens-per-s", type=float, metavar="N", help="a speed that the user chose")


def profile_of(args: argparse.Namespace) -> Profile | None:
    profile = Profile(**{name: getattr(args, name) for name in Profile.__struct_fields__})
    return None if profile == Profile() else profile


def add_answer_options(parser: argparse.ArgumentParser) -> None:
    """The options for the reader and the content."""
    parser.add_argument("--user-id", "--user", default="", metavar="ID", help="whose stored profile to use")
    add_profile_options(parser)
    add_content_options(parser)


def add_content_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the content; by default a typical good answer")
    group.add_argument("--accuracy", type=float, metavar="SHARE", help="how much of it is correct, 0 to 1")
    group.add_argument("--density", type=float, metavar="SHARE", help="how much of it is not filler, 0 to 1")
    group.add_argument("--task", type=str.lower, choices=list(map(str, Task)))


def content_of(args: argparse.Namespace) -> Content:
    return Content(accuracy=args.accuracy, density=args.density, task=args.task)


def describe_basis(basis: Basis) -> str:
    return f"content rests on {_ORIGINS[basis.content]}, delivery on {_ORIGINS[basis.delivery]}"


def provenance(result: Prediction | Recommendation) -> list[str]:
    """What a result's scores are, and what they rest on."""
    lines = [
        f"Scores are predicted, not rated by people. Model {result.model_version}: {describe_basis(result.basis)}.",
        f"Profile: {_SOURCES[result.profile_source]}.",
    ]
    if result.store_unavailable:
        lines.append("The server's store did not answer, so defaults stood in for what it holds.")
    return lines
