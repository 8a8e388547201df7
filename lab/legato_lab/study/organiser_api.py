"""The calls behind the progress page. Each needs the organiser's key."""

import io
import zipfile

import msgspec
from fastapi import APIRouter, Response

from legato_lab.site.web import json_response, parse
from legato_lab.study import exports
from legato_lab.study.database import StudyDatabase
from legato_lab.study.participant_api import Body
from legato_lab.study.progress import progress_of
from legato_lab.study.sender import Sender


class _Erasure(msgspec.Struct, forbid_unknown_fields=True):
    code: str


def organiser_routes(database: StudyDatabase, sender: Sender, invitation: str) -> APIRouter:
    routes = APIRouter(prefix="/study")

    @routes.get("/progress")
    def progress() -> Response:
        return json_response(progress_of(database) | {"problems": sender.problems, "invitation": invitation})

    @routes.post("/erase")
    def erase(body: Body) -> Response:
        participant = database.participant_with_code(parse(body, _Erasure).code)
        erased = {"participant": participant, "ratings": database.count_ratings(participant)}
        erased["already"] = database.has_withdrawn(participant)
        database.withdraw(participant)
        sender.wake()
        return json_response(erased)

    @routes.get("/trials.csv")
    def trials() -> Response:
        return Response(exports.trials_csv(database), media_type="text/csv")

    @routes.get("/qonext.zip")
    def qonext() -> Response:
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in exports.qonext_files(database).items():
                archive.writestr(f"qonext/{name}", text)
        return Response(data.getvalue(), media_type="application/zip")

    return routes
