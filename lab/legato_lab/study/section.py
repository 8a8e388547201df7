"""The study's part of the site."""

from pathlib import Path

from legato import Client
from legato_lab.site.server import Page, Section
from legato_lab.study.database import StudyDatabase
from legato_lab.study.organiser_api import organiser_routes
from legato_lab.study.participant_api import participant_routes
from legato_lab.study.sender import Sender

_STATIC = Path(__file__).with_name("static")


def study_section(database: StudyDatabase, client: Client, invitation: str = "") -> Section:
    """`invitation` is the participants' link, where it differs from the address that the organiser opens."""
    sender = Sender(database, client)
    return Section(
        pages=[
            Page("/", _STATIC / "study.html", "Rating study", listed=False),
            Page("/organiser", _STATIC / "organiser.html", "Study"),
        ],
        package=__package__,
        private_routes=organiser_routes(database, sender, invitation),
        public_routes=participant_routes(database, sender),
        background=sender,
    )
