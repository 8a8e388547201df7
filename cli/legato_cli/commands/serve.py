"""`legato serve`"""

from __future__ import annotations

import argparse
import logging
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from legato_cli.options import add_store_options, store_settings

if TYPE_CHECKING:
    from legato_service.processes.messages import Report
    from legato_service.settings import Settings

log = logging.getLogger(__name__)

_FILES = {
    "tokens_dir": "holds the files `backend` and `admin`, with one bearer token a line",
    "tls_cert": "the server's certificate chain, in PEM",
    "tls_key": "that certificate's private key",
    "tls_client_ca": "admit only clients with a certificate from this authority",
}
_SETTINGS = ("host", "port", "workers", "probe_port", "log_format", "model", "holdout_share", "allow_unauthenticated")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", help="the address to listen on; 127.0.0.1 by default [LEGATO_HOST]")
    parser.add_argument("--port", type=int, help="50051 by default; 0 picks a free one [LEGATO_PORT]")
    parser.add_argument(
        "--workers", type=int, metavar="N", help="worker processes, one per core; 1 by default [LEGATO_WORKERS]"
    )
    parser.add_argument("--probe-port", type=int, metavar="PORT", help="for health checks alone [LEGATO_PROBE_PORT]")
    parser.add_argument("--log-format", choices=["text", "json"], help="text by default [LEGATO_LOG_FORMAT]")
    add_store_options(parser)
    parser.add_argument(
        "--model", type=Path, metavar="DIR", help="serve this model, not the published one [LEGATO_MODEL]"
    )
    parser.add_argument(
        "--holdout-share",
        type=float,
        metavar="SHARE",
        help="the share of users, 0 to 1, to leave unpaced for `legato lift`; 0 by default [LEGATO_HOLDOUT_SHARE]",
    )
    group = parser.add_argument_group("access; the files are read again every second")
    for name, summary in _FILES.items():
        option, kind = f"--{name.replace('_', '-')}", "DIR" if name.endswith("dir") else "FILE"
        group.add_argument(option, type=Path, metavar=kind, help=f"{summary} [LEGATO_{name.upper()}]")
    group.add_argument(
        "--allow-unauthenticated",
        action="store_const",
        const=True,
        help="listen beyond loopback with no tokens or client certificates [LEGATO_ALLOW_UNAUTHENTICATED]",
    )


def run(args: argparse.Namespace) -> None:
    settings = store_settings(args, **{name: getattr(args, name) for name in (*_SETTINGS, *_FILES)})
    from legato_service.processes.supervisor import supervise
    from legato_service.telemetry.logs import configure_logs

    configure_logs(settings.log_format)
    supervise(settings, partial(_announce, settings))


def _announce(settings: Settings, report: Report) -> None:
    from legato_service.ports import address_of
    from legato_service.security.guard import describe_access

    address = address_of(settings.host, report.port)
    facts = {
        "model": report.model_version + (" (--model: published models are ignored)" if settings.model else ""),
        "store": report.store + ("" if report.store_available else " (not answering: serving defaults until it does)"),
        "access": describe_access(settings),
        "workers": settings.workers,
    }
    if settings.log_format == "json":
        log.info("Legato is serving on %s; %s", address, "; ".join(f"{name}: {fact}" for name, fact in facts.items()))
        return
    # The command may be in an environment that is not activated.
    program = sys.argv[0] if Path(sys.argv[0]).name == "legato" else "legato"
    target = address.replace("0.0.0.0:", "localhost:").replace("[::]:", "localhost:")
    access = " --token-file FILE" * bool(settings.tokens_dir) + " --ca-file FILE" * bool(settings.tls_cert)
    access += " --cert-file FILE --key-file FILE" * bool(settings.tls_client_ca)
    print(f"Legato is serving on {address}", *(f"  {name:<8} {fact}" for name, fact in facts.items()), sep="\n")
    print(
        f"Try:\n  {program} predict --target {target}{access} --tokens-per-s 30 --tokens 300 --pause 0.5:5", flush=True
    )
