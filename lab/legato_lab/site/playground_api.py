"""The playground's calls."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from legato import Client
from legato_lab.site import playground
from legato_lab.site.recordings import read_recordings
from legato_lab.site.web import body_reader, json_response, parse

# A load test of ten thousand long answers, with their text, is about half of this.
MAX_UPLOAD_BYTES = 128 * 2**20
Upload = Annotated[bytes, Depends(body_reader(MAX_UPLOAD_BYTES))]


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
