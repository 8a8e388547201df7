"""Loads the server's tokens and TLS files, and refuses to listen on a network without authentication."""

import ipaddress
from typing import NamedTuple

from legato.errors import InvalidArgumentError
from legato_service.ports import resolve
from legato_service.security.tls import Certificates
from legato_service.security.tokens import Tokens
from legato_service.settings import Settings


class Guard(NamedTuple):
    tokens: Tokens | None
    certificates: Certificates | None

    def reread(self) -> None:
        for part in (self.tokens, self.certificates):
            if part:
                part.reread()


def load_guard(settings: Settings) -> Guard:
    """Refuses settings under which anyone on the network could read profiles, unless they say so outright."""
    authenticates = settings.tokens_dir or settings.tls_client_ca
    if not (authenticates or settings.allow_unauthenticated or _is_loopback(settings.host)):
        raise InvalidArgumentError(
            f"host: on {settings.host}, anyone who can reach this machine could read and erase profiles. Set "
            "LEGATO_TOKENS_DIR or LEGATO_TLS_CLIENT_CA, or accept that with --allow-unauthenticated"
        )
    wants_tls = settings.tls_cert or settings.tls_key or settings.tls_client_ca
    return Guard(
        Tokens(settings.tokens_dir) if settings.tokens_dir else None, Certificates(settings) if wants_tls else None
    )


def describe_access(settings: Settings) -> str:
    transport = "mutual TLS" if settings.tls_client_ca else "TLS" if settings.tls_cert else "not encrypted"
    return f"{'tokens' if settings.tokens_dir else 'no tokens'}, {transport}"


def _is_loopback(host: str) -> bool:
    return all(ipaddress.ip_address(address[0]).is_loopback for _, address in resolve(host, 0))
