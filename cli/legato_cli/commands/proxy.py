"""`legato proxy`"""

from __future__ import annotations

import argparse
import ipaddress
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from legato.errors import InvalidArgumentError
from legato_cli.judge_options import add_judge_options, judge_of
from legato_cli.options import add_access_options, add_env_option, add_store_options, store_settings, tls_of
from legato_cli.printing import announce, program_name
from legato_service.ports import address_of, listen

if TYPE_CHECKING:
    from legato_judge import Judge
    from legato_proxy.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    add = partial(add_env_option, parser)
    add("--upstream", "LEGATO_PROXY_UPSTREAM", "the model server, such as http://localhost:11434", metavar="URL")
    add("--name", "LEGATO_PROXY_NAME", "the prefix of backend names; the upstream's host by default", default="")
    add("--host", "LEGATO_HOST", "the address to listen on", "127.0.0.1")
    add("--port", "LEGATO_PROXY_PORT", "the port, or 0 for a free one", 8484, type=int)
    add("--workers", "LEGATO_WORKERS", "worker processes, at most one for each core", 1, type=int, metavar="N")
    add("--log-format", "LEGATO_LOG_FORMAT", "of the lines on stderr", "text", choices=["text", "json"])
    parser.add_argument("--show-reasoning", action="store_true", help="your app shows reasoning: pace and score it too")
    add = partial(add, type=float, metavar="SECONDS")
    add("--give-up-after-s", "LEGATO_PROXY_GIVE_UP_AFTER_S", "fail a stream that makes no progress for this long", 600)
    add("--drain-s", "LEGATO_DRAIN_S", "after SIGTERM, keep serving this long while reporting unready", 0)
    add("--grace-s", "LEGATO_PROXY_GRACE_S", "after that, how long open answers may take to finish", 120)

    add = partial(add_env_option, parser.add_argument_group("who may call the proxy"))
    add("--tokens-dir", "LEGATO_TOKENS_DIR", "tokens, as for `serve`, for X-Legato-Token", type=Path, metavar="DIR")
    add(
        "--allow-host",
        "LEGATO_PROXY_ALLOW_HOST",
        "with no tokens: the names, besides localhost, that a request's Host and Origin may have",
        default="",
        metavar="NAME,...",
    )
    add(
        "--allow-unauthenticated",
        "LEGATO_ALLOW_UNAUTHENTICATED",
        "listen beyond loopback with no tokens",
        action="store_const",
        const="true",
        default="",
    )

    judging = add_judge_options(parser)
    judging.add_argument(
        "--judge", action="store_true", help="judge each answer against its request's tool results and context"
    )
    judging.add_argument(
        "--judge-share", type=float, metavar="SHARE", help="how many of the answers to judge, 0 to 1 (1)"
    )

    add = partial(add_env_option, parser.add_argument_group("the Legato service"))
    add("--target", "LEGATO_TARGET", "a running service; by default the proxy starts its own", metavar="HOST:PORT")
    add("--service-port", "LEGATO_PORT", "the port for its own service; 50051 if free", type=int, metavar="PORT")
    add_store_options(parser)
    add_access_options(parser)


def run(args: argparse.Namespace) -> None:
    from legato_proxy.workers import supervise
    from legato_service.telemetry.logs import configure_logs

    settings = _settings(args)
    configure_logs(args.log_format)
    with listen(args.host, args.port) as listener, ExitStack() as stack:
        _check_address(args, listener)
        store = None
        if not args.target:
            from legato_cli.own_service import own_service

            fields = {"port": args.service_port, "tokens_dir": args.tokens_dir}
            target, store = stack.enter_context(own_service(store_settings(args, **fields), listener))
            settings = replace(settings, target=target, tls=None)
        supervise(settings, listener, args.workers, partial(_announce, args, settings, listener, store))


def _settings(args: argparse.Namespace) -> Settings:
    import legato
    from legato_proxy.settings import Settings

    if not args.upstream:
        raise InvalidArgumentError("--upstream: give the model server's URL, such as http://localhost:11434")
    if not 1 <= args.workers <= 256:
        raise InvalidArgumentError(f"--workers: {args.workers} is outside 1 to 256")
    if args.target and (args.redis_url or args.sqlite_path):
        raise InvalidArgumentError("--target: that service has its own store; leave out --redis-url and --sqlite-path")
    settings = Settings(
        upstream=args.upstream,
        name=args.name,
        reasoning="show" if args.show_reasoning else "keep",
        give_up_after_s=args.give_up_after_s,
        drain_s=args.drain_s,
        grace_s=args.grace_s,
        check_token=_token_check(args.tokens_dir) if args.tokens_dir else None,
        allowed_hosts=frozenset(args.allow_host.lower().replace(",", " ").split()),
        token=_own_token(args),
        judge=_judge(args),
    )
    if not args.target:
        return settings
    # A client opens nothing yet, but refuses a malformed target.
    legato.Client(args.target).close()
    return replace(settings, target=args.target, tls=tls_of(args))


def _judge(args: argparse.Namespace) -> Judge | None:
    if args.judge:
        return judge_of(args, share=1.0 if args.judge_share is None else args.judge_share)
    if args.judge_url or args.judge_model or args.judge_likes or args.judge_share is not None:
        raise InvalidArgumentError("the other --judge options need --judge")
    return None


def _token_check(folder: Path) -> Callable[[str], None]:
    from cachetools.func import ttl_cache

    from legato_service.security.tokens import Tokens

    tokens = Tokens(folder)
    reread = ttl_cache(ttl=1)(tokens.reread)

    def check(token: str) -> None:
        reread()
        tokens.check("RecommendPacing", f"Bearer {token}")

    return check


def _own_token(args: argparse.Namespace) -> Callable[[], str]:
    """The proxy's token for the service: the one given, or else the first in --tokens-dir. It follows rotation."""
    from cachetools.func import ttl_cache

    from legato_service.security.tokens import ROLES, token_lines

    if args.target and args.token_file:
        paths = [Path(args.token_file)]
        token_lines(paths[0])
    elif args.tokens_dir and not (args.target and os.environ.get("LEGATO_TOKEN")):
        paths = [args.tokens_dir / role for role in ROLES]
    else:
        return partial(str, os.environ.get("LEGATO_TOKEN", ""))
    return ttl_cache(ttl=1)(
        lambda: next((line for path in paths if path.exists() for _, line in token_lines(path)), "")
    )


def _check_address(args: argparse.Namespace, listener: socket.socket) -> None:
    (host, port), upstream = listener.getsockname()[:2], urlsplit(args.upstream)
    if upstream.port == port and upstream.hostname in (host, "localhost", "127.0.0.1"):
        raise InvalidArgumentError(f"--upstream: is the proxy's own address; choose another --port than {port}")
    allowed = args.allow_unauthenticated.lower() in ("1", "true", "yes", "on")
    if not (args.tokens_dir or allowed or ipaddress.ip_address(host).is_loopback):
        raise InvalidArgumentError(
            f"--host: on {args.host}, anyone who can reach this machine could use the upstream, and read and erase "
            "profiles. Set --tokens-dir, or accept that with --allow-unauthenticated"
        )


def _announce(args: argparse.Namespace, settings: Settings, listener: socket.socket, store: str | None) -> None:
    host, port = listener.getsockname()[:2]
    url = f"http://{address_of('localhost' if ipaddress.ip_address(host).is_unspecified else host, port)}"
    facts = {
        "upstream": settings.upstream,
        "service": settings.target + (f", its own, on {store}" if store else ""),
        "access": "a token in X-Legato-Token" if settings.check_token else "no tokens",
        "workers": args.workers,
    }
    if args.judge:
        facts["judge"] = f"{args.judge_model}, which is sent the text" if args.judge_model else "built in"
    access = " --token-file FILE" * bool(settings.token())
    advice = (
        f"In your app, replace {settings.upstream.rstrip('/')} with {url}\n"
        f"To see the scores:\n  {program_name()} dashboard --target {settings.target}{access}"
    )
    announce(f"Legato's proxy is on {url}", facts, advice, args.log_format)
