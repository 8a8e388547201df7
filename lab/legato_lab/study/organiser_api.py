"""The calls behind the progress page. Each needs the organiser's key."""

import io
import zipfile

from fastapi import APIRouter, Response

from legato_lab.site.web import json_response
from legato_lab.study import exports
from legato_lab.study.courier import Courier
from legato_lab.study.ledger import Ledger
from legato_lab.study.progress import progress_of


def organiser_routes(ledger: Ledger, courier: Courier) -> APIRouter:
    routes = APIRouter(prefix="/study")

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

    return routes
