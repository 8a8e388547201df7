"""Options, and wording, that several commands share."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from legato.errors import InvalidArgumentError
from legato.values import Patience, Prediction, Profile, ProfileSource, Recommendation, Task
from legato_lab.reports.document import describe_basis

if TYPE_CHECKING:
    from legato import Client, Tls
    from legato_lab.training.sources import Sources
    from legato_service.settings import Settings
    from legato_service.store import Store

S = TypeVar("S", bound=Struct)
_SOURCES = {
    ProfileSource.DEFAULT: "the population's defaults",
    ProfileSource.STORED: "the user's stored one",
    ProfileSource.INLINE: "as given here, over any stored one",
}
ACCESS_FILES = {
    "token_file": "holds the bearer token",
    "ca_file": "the authority that signed the server's certificate",
    "cert_file": "your certificate, for mutual TLS",
    "key_file": "that certificate's private key",
}


def add_env_option(
    parser: argparse._ActionsContainer, option: str, variable: str, summary: str, default: object = None, **details: Any
) -> None:
    """An option whose default is taken from an environment variable, where that is set."""
    summary += "" if default in (None, "") else f"; {default} by default"
    parser.add_argument(option, default=os.environ.get(variable) or default, help=f"{summary} [{variable}]", **details)


def add_setting(parser: argparse._ActionsContainer, field: str, summary: str, **details: Any) -> None:
    """An option for a field of the service's Settings, which reads the environment variable itself."""
    parser.add_argument(f"--{field.replace('_', '-')}", help=f"{summary} [LEGATO_{field.upper()}]", **details)


def add_number(parser: argparse._ActionsContainer, field: str, summary: str, default: float | None = None) -> None:
    summary += "" if default is None else f"; {default:g} by default"
    parser.add_argument(f"--{field.replace('_', '-')}", type=float, default=default, metavar="N", help=summary)


def add_actions(
    parser: argparse.ArgumentParser, **actions: tuple[str, Callable[..., None]]
) -> Mapping[str, argparse.ArgumentParser]:
    """A subcommand for each summary and function. The chosen one's function becomes `args.run`."""
    subparsers = parser.add_subparsers(required=True, metavar="ACTION")
    for name, (summary, run) in actions.items():
        subparsers.add_parser(name, help=summary, description=summary).set_defaults(run=run)
    return subparsers.choices


def value_of(kind: type[S], args: argparse.Namespace) -> S:
    """Built from the options that are named as its fields."""
    return kind(**{name: value for name, value in vars(args).items() if name in kind.__struct_fields__})


def add_store_options(parser: argparse.ArgumentParser) -> None:
    store = parser.add_mutually_exclusive_group()
    add_setting(store, "redis_url", "the store, such as redis://localhost:6379", metavar="URL")
    add_setting(store, "sqlite_path", "a store without Redis; in your data folder if unset", type=Path, metavar="FILE")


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
        # An unset shell variable gives this, and must not silently select SQLite.
        raise InvalidArgumentError("--redis-url: is empty; give a URL such as redis://localhost:6379")
    store = {"redis_url": "" if args.sqlite_path else args.redis_url, "sqlite_path": args.sqlite_path}
    return load_settings(**others | store)


def existing_store(args: argparse.Namespace) -> AbstractContextManager[Store]:
    from legato_service.store import open_store

    return open_store(store_settings(args), must_exist=True)


def add_server_options(parser: argparse.ArgumentParser, *, json: bool = True) -> None:
    add_env_option(parser, "--target", "LEGATO_TARGET", "the server", "localhost:50051", metavar="HOST:PORT")
    if json:
        parser.add_argument("--json", action="store_true", help="print JSON")
    add_access_options(parser)


def add_access_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("access to the service; a token may also be in LEGATO_TOKEN")
    group.add_argument("--tls", action="store_true", help="use TLS, trusting the public roots; --ca-file implies it")
    for name, summary in ACCESS_FILES.items():
        add_env_option(group, f"--{name.replace('_', '-')}", f"LEGATO_{name.upper()}", summary, metavar="FILE")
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
    profile = value_of(Profile, args)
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


def provenance(result: Prediction | Recommendation) -> list[str]:
    """What a result's scores are, and what they rest on."""
    lines = [
        f"Scores are predicted, not rated by people. Model {result.model_version}: {describe_basis(result.basis)}.",
        f"Profile: {_SOURCES[result.profile_source]}.",
    ]
    if result.store_unavailable:
        lines.append("The server's store did not answer, so defaults stood in for what it holds.")
    return lines
