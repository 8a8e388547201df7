"""The playground's calls."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from legato import Client
from legato_lab.site import playground
from legato_lab.site.recordings import read_recordings
from legato_lab.site.web import json_response, parse, read_bytes

# A load test of ten thousand long answers, with their text, is about half of this.
MAX_UPLOAD_BYTES = 128 * 2**20


async def _upload(request: Request) -> bytes:
    return await read_bytes(request, MAX_UPLOAD_BYTES)


Upload = Annotated[bytes, Depends(_upload)]


def playground_routes(client: Client) -> APIRouter:
    routes = APIRouter(prefix="/playground")

    @routes.get("/backends")
    def backends() -> Response:
        return json_response(playground.BACKENDS)

    @routes.post("/recordings")
    def recordings(upload: Upload, name: str = "the file") -> Response:
        return json_response(read_recordings(name, upload))

    @routes.post("/play")
    def play(upload: Upload) -> Response:
        return json_response(playground.play(client, parse(upload, playground.Setup)))

    return routes
