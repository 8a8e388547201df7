"""The dashboard's page, and the two calls that feed it."""

from pathlib import Path

from fastapi import APIRouter, Response
from msgspec import structs

from legato import Client
from legato.errors import DeadlineExceededError, LegatoError, UnavailableError
from legato.values import Backend
from legato_lab.backends import costs, display_name, worst_cost
from legato_lab.lift import wording
from legato_lab.lift.report import lift_of_experiment
from legato_lab.site.server import Page, Section
from legato_lab.site.web import json_response


def dashboard_section(client: Client) -> Section:
    routes = APIRouter(prefix="/dashboard")

    @routes.get("/backends")
    def backends(window_s: float) -> Response:
        try:
            listed = client.list_backends(window_s=window_s, history=True)
        except LegatoError as error:
            return json_response({"trouble": _trouble(error)})
        return json_response(structs.asdict(listed) | {"backends": list(map(_described, listed.backends))})

    @routes.get("/lift")
    def lift() -> Response:
        snapshot = client.get_experiment()
        if snapshot.experiment is None:
            return json_response(snapshot)
        report = lift_of_experiment(snapshot.experiment)
        return json_response(
            {
                "as_of_unix_s": snapshot.as_of_unix_s,
                "warning": wording.warning(report),
                "findings": wording.findings(report),
                "notes": wording.notes(report),
                "columns": wording.COLUMNS,
                "rows": wording.rows(report.lifts),
                "by_backend": [(name, wording.rows(lifts)) for name, lifts in report.by_backend.items()],
            }
        )

    page = Page("/", Path(__file__).with_name("static") / "dashboard.html", "Backends")
    return Section(pages=[page], package=__package__, private_routes=routes)


def _trouble(error: LegatoError) -> str:
    if not isinstance(error, UnavailableError | DeadlineExceededError):
        return f"The service refused to give its figures: {error}."
    if str(error).startswith("store:"):
        return f"The service cannot read its {error}. This page keeps trying."
    return "The service is not answering. Check that it runs at the dashboard's --target. This page keeps trying."


def _described(backend: Backend) -> dict[str, object]:
    figures = backend.figures
    return structs.asdict(backend) | {
        "title": display_name(backend.name),
        "sentence": worst_cost(figures),
        "costs": costs(figures),
    }
