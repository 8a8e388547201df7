"""Puts the site together, and serves it."""

import socket
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.routing import Route

from legato import Client
from legato.errors import LegatoError, UnavailableError
from legato.values.ranges import Range
from legato_lab.study.courier import Courier
from legato_lab.study.ledger import Ledger
from legato_lab.study.organiser_api import organiser_routes
from legato_lab.study.participant_api import participant_routes
from legato_lab.study.web import Guard, error_response

_STATIC = Path(__file__).with_name("static")
# The pages hold no data, so only their calls need the organiser's key.
_PAGES = {"/": "study.html", "/playground": "playground.html", "/organiser": "organiser.html"}


def listen(host: str, port: int) -> socket.socket:
    Range(0, 65_535).check("port", port)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UnavailableError(f"cannot listen on {host}:{port}: {error.strerror}; try --port or --host") from None
    # Asyncio does not set this on a socket made elsewhere, and text would come in clumps 40 ms apart.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def web_server(ledger: Ledger, client: Client, hosts: Collection[str] = ()) -> uvicorn.Server:
    """Serves the study. `hosts` are the site's names beside localhost and addresses."""
    courier = Courier(ledger, client)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with courier:
            yield

    app = FastAPI(lifespan=lifespan, openapi_url=None, routes=[_page(path, name) for path, name in _PAGES.items()])
    app.add_exception_handler(LegatoError, lambda _, error: error_response(error))
    app.include_router(participant_routes(ledger, courier))
    app.include_router(organiser_routes(ledger, courier, client))
    app.mount("/static", StaticFiles(directory=_STATIC))
    # The timeout keeps a long stream in the playground from holding up Ctrl-C.
    config = uvicorn.Config(
        Guard(app, hosts), log_level="warning", ws="none", server_header=False, timeout_graceful_shutdown=2
    )
    return uvicorn.Server(config)


def _page(path: str, name: str) -> Route:
    return Route(path, lambda _: FileResponse(_STATIC / name))
