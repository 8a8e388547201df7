"""Who may call the proxy.

The upstream sees its own name in Host, so it cannot notice a web page that has pointed its domain at this machine
(DNS rebinding). The proxy makes that check for it. Origin is checked here too, and passed on for the upstream's check.
"""

import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from aiohttp import web

from legato import LegatoError
from legato_proxy.errors import ProxyError
from legato_proxy.settings import Settings

# Authorization is the provider's, and goes upstream.
TOKEN_HEADER = "X-Legato-Token"
_CONTAINER_HOSTS = ("host.docker.internal", "host.containers.internal")


def check_access(request: web.Request, settings: Settings) -> None:
    if settings.check_token:
        # A hostile page has no token, so Host and Origin need no check.
        try:
            settings.check_token(request.headers.get(TOKEN_HEADER, ""))
        except LegatoError:
            raise ProxyError(401, f"send a valid token in the {TOKEN_HEADER} header") from None
        return
    if not _is_trusted_host(request.headers.get("Host", "localhost"), settings.allowed_hosts):
        raise ProxyError(403, "this Host is not allowed; start the proxy with --allow-host and that name")
    if "Origin" in request.headers and not _is_trusted_origin(request.headers["Origin"], settings.allowed_hosts):
        raise ProxyError(403, "this Origin is not allowed; start the proxy with --allow-host and the page's host")


def is_loopback(host: str) -> bool:
    address = _as_address(host)
    return address.is_loopback if address else host == "localhost" or host.endswith(".localhost")


@lru_cache(maxsize=64)
def _is_trusted_host(header: str, allowed: frozenset[str]) -> bool:
    host = _host_of(f"//{header}")
    # An address cannot be rebound.
    return host in allowed or host in _CONTAINER_HOSTS or is_loopback(host) or _as_address(host) is not None


def _is_trusted_origin(origin: str, allowed: frozenset[str]) -> bool:
    if origin.lower().startswith(("http:", "https:")):
        host = _host_of(origin)
        return host in allowed or is_loopback(host)
    # Desktop apps have schemes of their own. Any page can make its origin "null", with a sandboxed frame.
    return "://" in origin


def _host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
