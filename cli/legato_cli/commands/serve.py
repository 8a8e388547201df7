"""`legato serve`"""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from legato_cli.options import add_setting, add_store_options, store_settings
from legato_cli.printing import announce, program_name

if TYPE_CHECKING:
    from legato_service.processes.messages import Report
    from legato_service.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    add = partial(add_setting, parser)
    add("host", "the address to listen on; 127.0.0.1 by default")
    add("port", "50051 by default; 0 picks a free one", type=int)
    add("workers", "worker processes, one per core; 1 by default", type=int, metavar="N")
    add("probe_port", "for health checks alone", type=int, metavar="PORT")
    add("log_format", "text by default", choices=["text", "json"])
    add_store_options(parser)
    add("model", "serve this model, not the published one", type=Path, metavar="DIR")
    add("holdout_share", "users left unpaced for `legato lift`, 0 to 1; 0 by default", type=float, metavar="SHARE")

    add = partial(add_setting, parser.add_argument_group("access; the files are read again every second"))
    add("tokens_dir", "holds the files `backend` and `admin`, with one bearer token a line", type=Path, metavar="DIR")
    add("tls_cert", "the server's certificate chain, in PEM", type=Path, metavar="FILE")
    add("tls_key", "that certificate's private key", type=Path, metavar="FILE")
    add("tls_client_ca", "admit only clients with a certificate from this authority", type=Path, metavar="FILE")
    add(
        "allow_unauthenticated",
        "listen beyond loopback with no tokens or client certificates",
        action="store_true",
        default=None,
    )


def run(args: argparse.Namespace) -> None:
    from legato_service.settings import Settings

    settings = store_settings(args, **{name: getattr(args, name, None) for name in Settings.model_fields})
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
    target = address.replace("0.0.0.0:", "localhost:").replace("[::]:", "localhost:")
    access = " --token-file FILE" * bool(settings.tokens_dir) + " --ca-file FILE" * bool(settings.tls_cert)
    access += " --cert-file FILE --key-file FILE" * bool(settings.tls_client_ca)
    advice = f"Try:\n  {program_name()} predict --target {target}{access} --tokens-per-s 30 --tokens 300 --pause 0.5:5"
    announce(f"Legato is serving on {address}", facts, advice, settings.log_format)
