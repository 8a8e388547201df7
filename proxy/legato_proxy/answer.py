"""Serves one answer: asks the upstream, paces the reply if it streams, and records it however it ends.

The paced stream starts with the request, so that its plan is fetched while the model works. It gets its source later,
once the reply's headers show what kind of reply this is. A caller that hangs up cancels the handler, which
stops the paced stream and closes the upstream's connection.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from aiohttp import ClientResponse, web
from yarl import URL

import legato
from legato_proxy.apis import GEMINI, OLLAMA, Api
from legato_proxy.errors import UpstreamError
from legato_proxy.framing import Framing, JsonArray, JsonLines, ServerSentEvents
from legato_proxy.identity import BackendNames, conversation_of, user_of
from legato_proxy.messages import messages_of
from legato_proxy.metrics import Metrics
from legato_proxy.prompts import Prompt
from legato_proxy.regenerations import Regenerations, digest_of
from legato_proxy.relay import body_of, relay, response_like
from legato_proxy.settings import MAX_EVENT_BYTES, Settings
from legato_proxy.stream import StreamWriter, read_events
from legato_proxy.upstream import Upstream

ANSWER_ID_HEADER = "X-Legato-Answer-Id"
_NO_DELAY = legato.Limits(max_lag_s=0, max_first_hold_s=0, max_drain_s=0, indicator=False)


class Resources(NamedTuple):
    """What all of a worker's answers share."""

    settings: Settings
    client: legato.AsyncClient
    upstream: Upstream
    backends: BackendNames
    regenerations: Regenerations
    metrics: Metrics


class AnswerHandler:
    def __init__(self, resources: Resources, request: web.Request, url: URL, api: Api, prompt: Prompt, body: bytes):
        self._resources, self._request, self._url, self._api, self._body = resources, request, url, api, body
        self._model, self._streams = prompt.model_name(url.path), prompt.streams(api, url.path)
        self._user_id, conversation_id = user_of(request.headers, prompt), conversation_of(request.headers)
        self._digest = digest_of(prompt, self._user_id, conversation_id, self._model)
        self._source: asyncio.Future[AsyncIterator[Any]] = asyncio.get_running_loop().create_future()
        self._give_up_after_s = resources.settings.give_up_after_s if self._streams else None
        self._paced = resources.client.pace(
            self._source,
            answer_id=secrets.token_hex(16),
            user_id=self._user_id,
            conversation_id=conversation_id,
            backend=resources.backends.name(self._model, self._streams),
            reasoning=resources.settings.reasoning,
            judge=resources.settings.judge,
            question=messages_of(prompt) if resources.settings.judge else "",
            limits=legato.Limits(indicator=api.has_comments) if self._streams else _NO_DELAY,
            give_up_after_s=self._give_up_after_s,
        )

    async def serve(self) -> web.StreamResponse:
        resources = self._resources
        resources.regenerations.mark_earlier_answer(self._digest, self._user_id)
        async with self._paced, await self._ask_upstream() as reply:
            response = response_like(reply, {ANSWER_ID_HEADER: self._paced.answer_id})
            if response.headers.popall("Content-Encoding", None):
                response.content_length = None
            if reply.status >= 300:
                await self._record(_failure(f"answered with status {reply.status}"))
                return await relay(self._request, response, body_of(reply), resources.metrics)
            resources.backends.confirm(self._model)
            try:
                if framing := self._framing_of(reply):
                    return await self._pace(reply, response, framing)
                return await relay(self._request, response, self._recorded_body(reply), resources.metrics)
            finally:
                # Only now, so that neither a retry after an error status nor a concurrent request is a regeneration.
                resources.regenerations.remember(self._digest, self._paced.answer_id)

    async def _ask_upstream(self) -> ClientResponse:
        # The prompt may be large, and need not be held while the answer streams.
        body, self._body = self._body, b""
        try:
            return await self._resources.upstream.send(
                self._request, self._url, body, decompress=True, timeout_s=self._give_up_after_s
            )
        except UpstreamError:
            await self._record(_failure("did not answer"))
            raise

    def _framing_of(self, reply: ClientResponse) -> Framing | None:
        """None for a reply that is no stream."""
        if not self._streams:
            return None
        if reply.content_type == "text/event-stream":
            return ServerSentEvents()
        if self._api is OLLAMA:
            return JsonLines()
        if reply.content_type == "application/json":
            return JsonArray() if self._api is GEMINI else None
        # Some small servers mislabel their streams.
        return ServerSentEvents() if reply.content_type in ("text/plain", "application/octet-stream") else None

    async def _pace(self, reply: ClientResponse, response: web.StreamResponse, framing: Framing) -> web.StreamResponse:
        metrics = self._resources.metrics
        metrics.add("streams", self._api.name)
        self._give_source(read_events(reply, framing, self._request))
        writer = StreamWriter(self._request, response, framing, self._api)
        # A caller may hang up at any time.
        with suppress(ConnectionError):
            try:
                await writer.send(self._paced, self._resources.settings.heartbeat_s)
            except UpstreamError as error:
                metrics.add("upstream_failures", "body")
                await writer.fail(error)
        if self._paced.recommendation is None:
            metrics.add("fallbacks", self._api.name)
        return response

    async def _recorded_body(self, reply: ClientResponse) -> AsyncIterator[bytes]:
        """Records the reply before sending its last bytes, since a hang-up after those would count as a stop."""
        body, last = bytearray(), b""
        try:
            async for data in body_of(reply):
                body += data[: MAX_EVENT_BYTES - len(body)]
                if reply.content.at_eof():
                    last = data
                else:
                    yield data
        except UpstreamError:
            await self._record(_failure("broke off its reply"))
            raise
        await self._record(_as_stream(self._api, body))
        yield last

    async def _record(self, chunks: AsyncIterator[Any]) -> None:
        """Records an answer that is not paced. The client reads its text and outcome from these chunks."""
        self._give_source(chunks)
        with suppress(UpstreamError, legato.SourceTimeoutError):
            async for _ in self._paced.chunks():
                pass

    def _give_source(self, chunks: AsyncIterator[Any]) -> None:
        # The client cancels the future if it has given up waiting.
        if not self._source.cancelled():
            self._source.set_result(chunks)


async def _failure(what_happened: str) -> AsyncIterator[Any]:
    raise UpstreamError(what_happened)
    yield


async def _as_stream(api: Api, body: bytearray) -> AsyncIterator[Any]:
    try:
        chunks = list(api.chunks_of(msgspec.json.decode(body, type=dict)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UpstreamError("sent a reply that holds no answer") from None
    for chunk in chunks:
        yield chunk
