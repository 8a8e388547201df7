"""The calls behind the progress page. Each needs the organiser's key."""

import io
import zipfile

import msgspec
from fastapi import APIRouter, Response

from legato_lab.site.web import json_response, parse
from legato_lab.study import exports
from legato_lab.study.ledger import Ledger
from legato_lab.study.participant_api import Body
from legato_lab.study.progress import progress_of
from legato_lab.study.sender import Sender


class _Erasure(msgspec.Struct, forbid_unknown_fields=True):
    code: str


def organiser_routes(ledger: Ledger, sender: Sender, invitation: str) -> APIRouter:
    routes = APIRouter(prefix="/study")

    @routes.get("/progress")
    def progress() -> Response:
        return json_response(progress_of(ledger) | {"problems": sender.problems, "invitation": invitation})

    @routes.post("/erase")
    def erase(body: Body) -> Response:
        participant = ledger.participant_with_code(parse(body, _Erasure).code)
        erased = {"participant": participant, "ratings": ledger.count_ratings(participant)}
        erased["already"] = ledger.has_withdrawn(participant)
        ledger.withdraw(participant)
        sender.wake()
        return json_response(erased)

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
