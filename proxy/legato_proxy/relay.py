"""Passes a reply on to the caller as it comes."""

from collections.abc import AsyncIterator, Mapping
from contextlib import suppress

from aiohttp import ClientResponse, web

from legato_proxy.errors import UpstreamError
from legato_proxy.metrics import Metrics
from legato_proxy.upstream import end_to_end, read_some


def response_like(reply: ClientResponse, headers: Mapping[str, str] = {}) -> web.StreamResponse:
    """With the reply's status and headers, and these over them."""
    response = web.StreamResponse(status=reply.status, reason=reply.reason, headers=end_to_end(reply.headers))
    response.headers.update(headers)
    if reply.content_length is None:
        # Otherwise an nginx in front gathers a stream into blocks.
        response.headers["X-Accel-Buffering"] = "no"
    return response


async def body_of(reply: ClientResponse) -> AsyncIterator[bytes]:
    while data := await read_some(reply):
        yield data


async def relay(
    request: web.Request, response: web.StreamResponse, body: AsyncIterator[bytes], metrics: Metrics
) -> web.StreamResponse:
    # A caller may hang up at any time.
    with suppress(ConnectionError):
        await response.prepare(request)
        try:
            async for data in body:
                await response.write(data)
        except UpstreamError:
            metrics.add("upstream_failures", "body")
            break_off(request)
    return response


def break_off(request: web.Request) -> None:
    """Sends what has been written, then closes without ending the body, so that the caller sees it as incomplete."""
    if request.transport:
        request.transport.close()
