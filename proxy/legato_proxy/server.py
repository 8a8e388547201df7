"""One proxy on one event loop, from its first request to its last record."""

import asyncio
import logging
import mmap
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from aiohttp import web
from aiohttp.http import HttpProcessingError

import legato
from legato_proxy.answer import Resources
from legato_proxy.app import Proxy
from legato_proxy.endpoints import callers_token
from legato_proxy.identity import BackendNames
from legato_proxy.metrics import Metrics
from legato_proxy.regenerations import Regenerations
from legato_proxy.settings import MAX_HEADER_BYTES, Settings
from legato_proxy.upstream import Upstream

_BACKLOG = 2048
# Time for answers that outlast the grace period to send their remaining text and an error.
_SHUTDOWN_TIMEOUT_S = 2.0


def _shorten_bad_request(record: logging.LogRecord) -> bool:
    """aiohttp logs a caller's malformed HTTP as an error of the server's, with a traceback."""
    if record.exc_info and isinstance(record.exc_info[1], HttpProcessingError):
        record.msg, record.args, record.exc_info = "A request was refused, since it is not valid HTTP.", (), None
        record.levelno, record.levelname = logging.WARNING, "WARNING"
    return True


log = logging.getLogger(__name__)
log.addFilter(_shorten_bad_request)


@asynccontextmanager
async def serving(
    settings: Settings, listener: socket.socket, metrics: Metrics, recent_answers: mmap.mmap
) -> AsyncIterator[None]:
    """Serves until the block ends, then lets open answers finish."""

    def token() -> str:
        callers = callers_token.get()
        return settings.token() if callers is None else callers

    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(legato.AsyncClient(settings.target, token=token, tls=settings.tls))
        regenerations, upstream = Regenerations(recent_answers, client), Upstream(settings.upstream)
        stack.push_async_callback(regenerations.flush)
        backends = BackendNames(settings.name or upstream.name)
        proxy = Proxy(Resources(settings, client, upstream, backends, regenerations, metrics))
        runner = web.AppRunner(
            proxy.app,
            handler_cancellation=True,
            shutdown_timeout=_SHUTDOWN_TIMEOUT_S,
            # A URL may hold a key.
            access_log=None,
            logger=log,
            auto_decompress=False,
            max_field_size=MAX_HEADER_BYTES,
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        # Before the handlers are cancelled, so that an unfinished answer is recorded as failed, not stopped.
        stack.push_async_callback(upstream.close)
        site = web.SockSite(runner, listener, backlog=_BACKLOG)
        await site.start()
        # Connects now, so that the first answer's plan comes sooner.
        warming_up = asyncio.create_task(_connect(client))
        stack.callback(warming_up.cancel)
        yield
        proxy.draining = True
        await asyncio.sleep(settings.drain_s)
        await site.stop()
        with suppress(TimeoutError):
            async with asyncio.timeout(settings.grace_s):
                while metrics.open_requests:
                    await asyncio.sleep(0.05)


async def _connect(client: legato.AsyncClient) -> None:
    with suppress(legato.LegatoError):
        await client.get_mode()
