"""Serves the playground, and one more section of the site beside it."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import uvicorn
from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.routing import Route

from legato import Client
from legato.errors import LegatoError
from legato_lab.site.playground_api import playground_routes
from legato_lab.site.web import SecurityMiddleware, error_response, key_check


@dataclass(frozen=True)
class Page:
    """A page holds no data, so only its calls need the key."""

    path: str
    # The HTML of its body. Its style and script lie beside that, under the same name.
    file: Path
    title: str
    # If not, it neither shows the navigation bar nor appears in it.
    listed: bool = True


@dataclass(frozen=True, kw_only=True)
class Section:
    pages: Sequence[Page]
    # The package whose `static` folder is served under /static, beside the shared files.
    package: str
    # Served under /api/private, to holders of the key.
    private_routes: APIRouter
    public_routes: APIRouter = field(default_factory=APIRouter)
    # Entered while the site is serving.
    background: AbstractContextManager[object] = field(default_factory=nullcontext)


_FRAME = Path(__file__).with_name("frame.html").read_text("utf-8")
_PLAYGROUND = Page("/playground", Path(__file__).with_name("static") / "playground.html", "Playground")


def web_server(section: Section, client: Client, key: str, hosts: Collection[str] = ()) -> uvicorn.Server:
    """`hosts` are the site's DNS names. It always answers to localhost and to addresses."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with section.background:
            yield

    pages = [*section.pages, _PLAYGROUND]
    app = FastAPI(lifespan=lifespan, openapi_url=None, routes=[_route(page, pages) for page in pages])
    app.add_exception_handler(LegatoError, lambda _, error: error_response(error))
    app.include_router(section.public_routes)
    for routes in (section.private_routes, playground_routes(client)):
        app.include_router(routes, prefix="/api/private", dependencies=[Depends(key_check(key))])
    app.mount("/static", StaticFiles(packages=[(package, "static") for package in (__package__, section.package)]))
    # The timeout keeps a slow upload from holding up Ctrl-C.
    config = uvicorn.Config(
        SecurityMiddleware(app, hosts), log_level="warning", ws="none", server_header=False, timeout_graceful_shutdown=2
    )
    return uvicorn.Server(config)


def _route(page: Page, pages: Sequence[Page]) -> Route:
    links = (f'<a href="{p.path}"{" aria-current=page" * (p is page)}>{p.title}</a>' for p in pages if p.listed)
    html = _FRAME.format(
        title=f"{page.title} · Legato" if page.listed else page.title,
        brand="Legato" if page.listed else page.title,
        navigation=f"<nav>{''.join(links)}</nav>" if page.listed else "",
        name=page.file.stem,
        body=page.file.read_text("utf-8"),
    )
    return Route(page.path, lambda _: HTMLResponse(html))
