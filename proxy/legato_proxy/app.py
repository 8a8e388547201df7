"""Routes each request: to the proxy's own endpoints, to an AnswerHandler, or straight through to the upstream."""

import logging

from aiohttp import HttpVersion11, web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from yarl import URL

from legato_proxy import endpoints
from legato_proxy.access import check_access
from legato_proxy.answer import AnswerHandler, Resources
from legato_proxy.apis import Api, answering_api, likely_api
from legato_proxy.errors import ProxyError, UpstreamError
from legato_proxy.metrics import OPEN_REQUESTS
from legato_proxy.prompts import read_prompt
from legato_proxy.relay import body_of, relay, response_like
from legato_proxy.settings import MAX_REQUEST_BYTES, MIB
from legato_proxy.upstream import Body

log = logging.getLogger(__name__)

PACING_HEADER = "X-Legato-Pacing"
# Probes and scrapers have no token. They get only totals.
_HEALTH, _METRICS = _PUBLIC_PATHS = ("/legato/health", "/legato/metrics")


class Proxy:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        # While it is set, the proxy reports unready and asks callers to reconnect.
        self.draining = False
        self.app = web.Application(middlewares=[self._guard], client_max_size=endpoints.MAX_BODY_BYTES)
        self.app.on_response_prepare.append(self._on_headers)
        routes = [
            web.get(_HEALTH, self._health),
            web.get(_METRICS, self._metrics),
            *endpoints.Endpoints(resources.client).routes(),
            web.route("*", "/legato/{path:.*}", self._unknown_endpoint),
            web.route("*", "/{path:(?s:.*)}", self._forward),
        ]
        self.app.add_routes(web.route(r.method, r.path, r.handler, expect_handler=_continue) for r in routes)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Checks access, counts the request, and turns the proxy's own errors into the provider's shape."""
        if request.path in _PUBLIC_PATHS:
            return await handler(request)
        metrics = self._resources.metrics
        metrics.add(OPEN_REQUESTS)
        try:
            check_access(request, self._resources.settings)
            return await handler(request)
        except ProxyError as error:
            if isinstance(error, UpstreamError):
                metrics.add("upstream_failures", "headers")
                log.warning("A request failed: %s.", error)
            return web.json_response(likely_api(request.path).error(error), status=error.status)
        finally:
            metrics.add(OPEN_REQUESTS, amount=-1)

    async def _on_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        if request.path not in _PUBLIC_PATHS:
            self._resources.metrics.add("responses", f"{min(max(response.status // 100, 2), 5)}xx")
        if self.draining:
            response.force_close()
            response.headers["Connection"] = "close"

    async def _health(self, request: web.Request) -> web.Response:
        """Ignores the service and the upstream: if they are down, they are down for every replica."""
        return web.Response(status=503, text="draining\n") if self.draining else web.Response(text="ok\n")

    async def _metrics(self, request: web.Request) -> web.Response:
        body = generate_latest(self._resources.metrics)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _unknown_endpoint(self, request: web.Request) -> web.Response:
        raise ProxyError(
            404, "no such endpoint; there are POST /legato/feedback, and GET, PATCH and DELETE /legato/users/ID"
        )

    async def _forward(self, request: web.Request) -> web.StreamResponse:
        if request.headers.get("Upgrade", "").lower() == "websocket":
            raise ProxyError(501, "WebSockets are not relayed; connect to the upstream itself")
        url = self._resources.upstream.url_for(request)
        api = answering_api(url.path) if request.method == "POST" else None
        if api is None or request.headers.get(PACING_HEADER, "").lower() == "off":
            return await self._pass_through(request, url, request.content if request.body_exists else None)
        handler_or_body = await self._read_request(request, url, api)
        if isinstance(handler_or_body, AnswerHandler):
            return await handler_or_body.serve()
        return await self._pass_through(request, url, handler_or_body)

    async def _read_request(self, request: web.Request, url: URL, api: Api) -> AnswerHandler | bytes:
        """A handler for the answer, or just the request's body if no person will read the reply."""
        body = await _read_body(request)
        prompt = read_prompt(body)
        if prompt is None or not prompt.is_for_a_person(api, url.path):
            return body
        return AnswerHandler(self._resources, request, url, api, prompt, body)

    async def _pass_through(self, request: web.Request, url: URL, body: Body) -> web.StreamResponse:
        async with await self._resources.upstream.send(request, url, body) as reply:
            return await relay(request, response_like(reply), body_of(reply), self._resources.metrics)


async def _continue(request: web.Request) -> None:
    """Ignores any other Expect header, as HTTP allows. aiohttp's own handler fails on one that is not UTF-8."""
    if request.version == HttpVersion11 and request.headers["Expect"].lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        # aiohttp takes any output for the start of the response.
        request.writer.output_size = 0


async def _read_body(request: web.Request) -> bytes:
    """Unlike `request.read`, it refuses a stated length before reading any, and leaves no copy on the request."""
    pieces: list[bytes] = []
    size = 0
    while max(size, request.content_length or 0) <= MAX_REQUEST_BYTES:
        if not (piece := await request.content.readany()):
            return b"".join(pieces)
        pieces.append(piece)
        size += len(piece)
    raise ProxyError(413, f"a request for an answer may hold at most {MAX_REQUEST_BYTES // MIB} MiB")
