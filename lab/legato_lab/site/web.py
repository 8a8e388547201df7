"""The site's request handling: host and key checks, body limits, security headers and JSON.

There are no cookies. Secrets travel in a header that only this site's own scripts can set.
"""

import ipaddress
import secrets
from collections.abc import Awaitable, Callable, Collection
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec
from fastapi import Request, Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from legato import errors

T = TypeVar("T")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_STATUSES = {
    errors.InvalidArgumentError: 400,
    errors.UnauthenticatedError: 401,
    errors.PermissionDeniedError: 403,
    errors.NotFoundError: 404,
    errors.ResourceExhaustedError: 413,
}


class SecurityMiddleware:
    """Refuses other sites' requests, and names that could have been pointed here by DNS rebinding."""

    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app, self._hosts = app, {"localhost", *map(str.lower, hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else ""
        app = error_response(errors.PermissionDeniedError(refusal)) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> str:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._is_allowed_host(host):
            return "this site does not answer to that name; start it with --allow-host NAME"
        # A link from elsewhere may open a page, and nothing more.
        foreign = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        if (foreign and scope["path"].startswith("/api/")) or (origin and origin.partition("://")[2] != host):
            return "requests from other sites are refused"
        return ""

    def _is_allowed_host(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            # An address cannot be rebound.
            return name in self._hosts or bool(ipaddress.ip_address(name))
        except ValueError:
            return False


def bearer(request: Request) -> str:
    return request.headers.get("authorization", "").removeprefix("Bearer").strip()


def key_check(key: str) -> Callable[[Request], Awaitable[None]]:
    async def check(request: Request) -> None:
        if not secrets.compare_digest(bearer(request).encode(), key.encode()):
            raise errors.UnauthenticatedError("this page needs its key: open the whole link that `legato` printed")

    return check


def body_reader(most_bytes: int) -> Callable[[Request], Awaitable[bytes]]:
    async def read(request: Request) -> bytes:
        data = bytearray()
        async for part in request.stream():
            data += part
            if len(data) > most_bytes:
                raise errors.ResourceExhaustedError(f"the upload is larger than {most_bytes // 2**20} MB")
        return bytes(data)

    return read


def parse(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise errors.InvalidArgumentError(str(error.__cause__ or error)) from None


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def error_response(error: Exception) -> Response:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
    return json_response({"error": str(error)}, status)
