from contextlib import ExitStack

import pytest

from tests.study.scripted import eventually, running_site, stimuli


@pytest.fixture
def start_site(tmp_path, service):
    """Starts a site from Design's fields; by default a short study, on the shared service."""
    with ExitStack() as stack:

        def start(target=service.address, **design):
            design = {"stimuli": stimuli(), "trials": 2, "speeds": (100.0,), "pauses": (0.3,), **design}
            return stack.enter_context(running_site(tmp_path / "study.sqlite3", target, **design))

        yield start


@pytest.fixture
def stored(service):
    """What the shared service holds of one site's study, once the site has sent it all."""

    def find(site):
        eventually(lambda: not site.database.unsent() and not site.database.unerased())
        answers = service.engine.store.answers.rated()
        return sorted((a for a in answers if site.database.id in a.user_id), key=lambda a: a.answer_id)

    return find
