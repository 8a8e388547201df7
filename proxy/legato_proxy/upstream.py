"""Calls the one upstream, with the caller's own method, path, headers and body."""

import asyncio
import re
import urllib.request
from collections.abc import Mapping
from weakref import WeakSet

import aiohttp
from aiohttp import ClientResponse, StreamReader, web
from multidict import CIMultiDict
from yarl import URL

from legato_proxy.access import is_loopback
from legato_proxy.errors import ProxyError, UpstreamError
from legato_proxy.settings import MAX_HEADER_BYTES

Body = bytes | StreamReader | None

# These describe one connection, and not the message (RFC 9110, section 7.6.1).
_HOP_BY_HOP = frozenset(
    ("connection", "expect", "host", "keep-alive", "proxy-authorization", "proxy-connection", "te", "trailer")
) | {"transfer-encoding", "upgrade"}
_VERSION = re.compile(r"/v\d\w*$")
_PARENT_SEGMENT = re.compile(r"[/\\]\.\.([/\\;]|$)")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_CONNECT_TIMEOUT_S = 10.0
# uvicorn and llama.cpp close an idle connection after 5 s, and a POST sent just as they do so fails.
_KEEP_ALIVE_S = 4.0


class Upstream:
    def __init__(self, url: str) -> None:
        self._url = URL(url)
        self._origin, self._path = str(self._url.origin()), self._url.raw_path.rstrip("/")
        self._version = version[0] if (version := _VERSION.search(self._path)) else None
        self._replies: WeakSet[ClientResponse] = WeakSet()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_S),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_TIMEOUT_S),
            # A shared jar would send one caller's cookies with another's request.
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            proxy=_outbound_proxy(self._url),
            read_bufsize=64 * 1024,
            max_field_size=MAX_HEADER_BYTES,
        )

    @property
    def name(self) -> str:
        return str(self._url.host_port_subcomponent)[-64:]

    def url_for(self, request: web.Request) -> URL:
        """Always on the upstream's host, and under its path."""
        path = request.rel_url.raw_path
        if not path.startswith("/") or _PARENT_SEGMENT.search(request.path):
            raise ProxyError(400, "the path must start with / and have no .. in it")
        # Apps add /v1 to a base URL whether or not the upstream's has it.
        if self._version and path.startswith(self._version + "/"):
            path = path.removeprefix(self._version)
        query = request.rel_url.raw_query_string
        return URL(f"{self._origin}{self._path}{path}{'?' * bool(query)}{query}", encoded=True)

    async def send(
        self, request: web.Request, url: URL, body: Body, *, decompress: bool = False, timeout_s: float | None = None
    ) -> ClientResponse:
        """Waits up to `timeout_s` for the headers. The caller must close the response."""
        headers = end_to_end(request.headers)
        if decompress:
            # A compressor may hold text back.
            headers["Accept-Encoding"] = "identity"
        try:
            async with asyncio.timeout(timeout_s):
                reply = await self._session.request(
                    request.method, url, headers=headers, data=body, allow_redirects=False, auto_decompress=decompress
                )
        except (aiohttp.ClientError, OSError) as error:
            # aiohttp's own message may quote the URL, and so a key in its query.
            raise UpstreamError(f"{self.name} did not answer ({type(error).__name__})") from None
        # aiohttp reads these, but refuses to send them on.
        if _CONTROL_CHARACTER.search("".join([reply.reason or "", *reply.headers.values()])):
            reply.close()
            raise UpstreamError(f"{self.name} sent a header with a control character in it")
        self._replies.add(reply)
        return reply

    async def close(self) -> None:
        """Breaks off the responses that are still open."""
        for reply in self._replies:
            reply.close()
        await self._session.close()


async def read_some(response: ClientResponse) -> bytes:
    """The next bytes of the body, or none at its end. If it broke off, all that came is returned before the error."""
    try:
        return await response.content.readany()
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError):
        # Every public read raises the error before the bytes that aiohttp has buffered, which would lose text.
        # Because of this private call, pyproject.toml caps aiohttp's version and scripts/install_check.sh tries it.
        if held := response.content._read_nowait(-1):
            return held
        raise UpstreamError("broke off its reply") from None


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    """The headers that pass through: neither those of one connection, nor Legato's own."""
    dropped = _HOP_BY_HOP.union(headers.get("Connection", "").lower().replace(",", " ").split())
    return CIMultiDict(
        (name, value)
        for name, value in headers.items()
        if (lowered := name.lower()) not in dropped and not lowered.startswith("x-legato-")
    )


def _outbound_proxy(url: URL) -> str | None:
    """From HTTPS_PROXY, HTTP_PROXY and NO_PROXY. aiohttp's `trust_env` would also send the passwords in ~/.netrc."""
    if is_loopback(str(url.host)) or urllib.request.proxy_bypass(str(url.host_port_subcomponent)):
        return None
    return urllib.request.getproxies().get(url.scheme)
