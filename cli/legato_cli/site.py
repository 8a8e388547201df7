"""What the commands that serve pages share."""

import argparse
import signal
import socket
from urllib.parse import SplitResult, urlsplit

from legato import Client
from legato_lab.site.server import Section, web_server
from legato_service.ports import address_of


def add_site_options(parser: argparse.ArgumentParser, port: int) -> None:
    parser.add_argument("--port", type=int, default=port, help=f"{port} by default; 0 picks a free one")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; 127.0.0.1 by default")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        type=_public_address,
        metavar="NAME",
        help="a DNS name of this site or, behind a proxy, its URL; links use the first",
    )


def _public_address(text: str) -> SplitResult:
    address = urlsplit(text if "://" in text else f"//{text}")
    if not address.hostname or address.path.strip("/") or address.scheme not in ("", "http", "https"):
        raise argparse.ArgumentTypeError(f"{text!r} must be a name or a URL with no path, such as https://example.org")
    return address


def site_url(args: argparse.Namespace, listener: socket.socket, *, public: bool = False) -> str:
    """The site's address on this machine or, if `public`, the first one given with --allow-host."""
    host = {"0.0.0.0": "localhost", "::": "localhost"}.get(args.host, args.host)
    if public and args.allow_host:
        address = args.allow_host[0]
        if address.scheme or ":" in address.netloc.rpartition("]")[2]:
            return f"{address.scheme or 'http'}://{address.netloc}"
        host = address.hostname
    return f"http://{address_of(host, listener.getsockname()[1])}"


def serve_site(
    args: argparse.Namespace, listener: socket.socket, section: Section, client: Client, *, key: str, greeting: str
) -> None:
    """Prints `greeting`, and serves until it is interrupted."""
    server = web_server(section, client, key, [args.host, *(address.hostname for address in args.allow_host)])
    # Uvicorn raises the signal again once it has stopped, and by default that would skip the caller's cleanup.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, server.handle_exit)
    print(greeting, flush=True)
    server.run([listener])
