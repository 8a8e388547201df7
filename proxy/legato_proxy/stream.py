"""The two ends of a paced stream: events from the upstream, and chunks, comments and errors to the caller."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from aiohttp import ClientResponse, web

import legato
from legato_proxy.apis import Api, is_last_event
from legato_proxy.errors import UpstreamError
from legato_proxy.framing import Event, Framing
from legato_proxy.relay import break_off
from legato_proxy.upstream import read_some

_STREAM_HEADERS = {"Cache-Control": "no-cache, no-transform", "X-Accel-Buffering": "no"}
_THINKING = {True: b": thinking on\n\n", False: b": thinking off\n\n"}
_POLL_SLOW_CALLER_S = 0.05
# When a connection breaks, JavaScript's fetch drops what it has received but not yet handed on.
_LINGER_AFTER_ERROR_S = 0.5


async def read_events(
    reply: ClientResponse, framing: Framing, caller: web.Request
) -> AsyncIterator[Event | legato.Busy]:
    connection = caller.protocol
    while data := await read_some(reply):
        for event in framing.feed(data):
            yield event
        while connection.writing_paused:
            # The client bounds the number of waiting chunks, but not their size. This wait is not the backend's stall.
            yield legato.Busy()
            await asyncio.sleep(_POLL_SLOW_CALLER_S)
    for event in framing.finish():
        yield event


class StreamWriter:
    def __init__(self, request: web.Request, response: web.StreamResponse, framing: Framing, api: Api) -> None:
        self._request, self._response, self._framing, self._api = request, response, framing, api
        self._thinking = False

    async def send(self, paced: legato.AsyncPacedStream[Any], heartbeat_s: float) -> None:
        """Sends the headers and every chunk. If the upstream fails, raises UpstreamError after all its text."""
        response, encode = self._response, self._framing.encode
        response.content_length = None
        response.headers.update(_STREAM_HEADERS)
        await response.prepare(self._request)
        connection, chunked = self._request.transport, "Transfer-Encoding" in response.headers

        def write(chunk: Any) -> None:
            """Unlike aiohttp's own, it never waits for a slow caller. `read_events` does that."""
            if connection is None or connection.is_closing():
                raise ConnectionResetError
            data = encode(chunk)
            if self._thinking and is_last_event(chunk):
                self._thinking, data = False, _THINKING[False] + data
            if data:
                connection.write(b"%x\r\n%b\r\n" % (len(data), data) if chunked else data)

        heartbeats = asyncio.create_task(self._send_heartbeats(heartbeat_s))
        try:
            await paced.pipe(write, self._show_thinking)
        except legato.SourceTimeoutError:
            raise UpstreamError("made no progress for too long") from None
        finally:
            heartbeats.cancel()

    async def fail(self, error: UpstreamError) -> None:
        """Sends an error event, then breaks the connection for callers that ignore such events."""
        await self._response.write(self._framing.encode_error(self._api.error(error)))
        await asyncio.sleep(_LINGER_AFTER_ERROR_S)
        break_off(self._request)

    async def _show_thinking(self, on: bool) -> None:
        if on != self._thinking and self._takes_comments:
            self._thinking = on
            await self._response.write(_THINKING[on])

    async def _send_heartbeats(self, every_s: float) -> None:
        with suppress(ConnectionError):
            while True:
                await asyncio.sleep(every_s)
                if self._takes_comments and not self._request.protocol.writing_paused:
                    await self._response.write(b": heartbeat\n\n")

    @property
    def _takes_comments(self) -> bool:
        return self._api.has_comments and self._framing.allows_comments
