"""The calls behind the progress page and the playground. Each needs the organiser's key."""

import io
import secrets
import zipfile
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse

from legato import Client
from legato.errors import UnauthenticatedError
from legato_lab.study import exports, playground
from legato_lab.study.courier import Courier
from legato_lab.study.ledger import Ledger
from legato_lab.study.progress import progress_of
from legato_lab.study.web import bearer, json_response, parse, read_bytes

# A load test of ten thousand long answers, with their text, is about half of this.
MAX_UPLOAD_BYTES = 128 * 2**20


async def _upload(request: Request) -> bytes:
    return await read_bytes(request, MAX_UPLOAD_BYTES)


Upload = Annotated[bytes, Depends(_upload)]


def organiser_routes(ledger: Ledger, courier: Courier, client: Client) -> APIRouter:
    async def check_key(request: Request) -> None:
        if not secrets.compare_digest(bearer(request).encode(), ledger.organiser_key.encode()):
            raise UnauthenticatedError("this is for the organiser: open the link that `legato study` printed")

    routes = APIRouter(prefix="/api/organiser", dependencies=[Depends(check_key)])

    @routes.get("/progress")
    def progress() -> Response:
        return json_response(progress_of(ledger) | {"problem": courier.problem})

    @routes.get("/trials.csv")
    def trials() -> Response:
        return Response(exports.trials_csv(ledger), media_type="text/csv")

    @routes.get("/qonext.zip")
    def qonext() -> Response:
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in exports.qonext_files(ledger).items():
                archive.writestr(f"qonext/{name}", text)
        return Response(data.getvalue(), media_type="application/zip")

    @routes.get("/backends")
    def backends() -> Response:
        return json_response(playground.BACKENDS)

    @routes.post("/recordings")
    def recordings(upload: Upload, name: str = "the file") -> Response:
        return json_response(playground.read_recordings(name, upload))

    @routes.post("/play")
    def play(upload: Upload) -> Response:
        setup = parse(upload, playground.Setup)
        lines = playground.play(client, setup, *setup.source())
        return StreamingResponse(lines, media_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})

    return routes
