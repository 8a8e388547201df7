"""The dashboard in a real browser."""

import pytest
from playwright.sync_api import expect

from legato import Client, Feedback, Mode
from tests.support.browser import browser, page  # noqa: F401
from tests.support.dashboard import running_dashboard
from tests.support.service_inputs import STALLING, stream

MARKUP = '<img src=x onerror="alert(1)"> ' + "w" * 200


@pytest.fixture(autouse=True)
def _patience():
    expect.set_options(timeout=60_000)


def test_the_page_follows_the_service_from_empty_to_away(page, start_service):  # noqa: F811
    server = start_service()
    with running_dashboard(server.address, timeout_s=3) as link, Client(server.address, timeout_s=30) as client:
        page.goto(link)
        expect(page.get_by_text("No answers in this period")).to_be_visible()
        expect(page.get_by_role("link", name="Playground")).to_have_attribute("href", "/playground")

        client.set_mode(Mode.SHADOW)
        client.recommend_pacing(backend="stalling", latency=STALLING)
        score = client.record_answer(answer_id="1", backend="stalling", arrived=stream(stalls=6)).paced.overall
        client.record_answer(answer_id="2", backend=MARKUP, arrived=stream())
        expect(page.locator(".backend .name")).to_have_text(["stalling", MARKUP])
        expect(page.locator("#shown")).to_have_text(f"{score:.2f}")
        expect(page.locator("#sentence")).to_contain_text("Stalls cost the most")
        gain = client.list_backends().backends[0].figures.shadow_gain
        expect(page.locator("#gain")).to_contain_text(f"Pacing would gain {gain:.2f} points")
        expect(page.locator("#chart path.paced")).to_have_count(1)

        page.set_viewport_size({"width": 360, "height": 700})
        page.locator(".backend").last.click()
        expect(page.locator("#name")).to_have_text(MARKUP)
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        server.stop()
        expect(page.get_by_role("alert")).to_contain_text("The service is not answering")
        expect(page.get_by_role("alert")).to_contain_text("These figures are from")
        start_service(port=server.port)
        expect(page.get_by_role("alert")).to_be_hidden()


def test_many_backends_can_be_searched_and_lift_is_shown(page, start_service):  # noqa: F811
    server = start_service(holdout_share=0.5)
    with running_dashboard(server.address) as link, Client(server.address, timeout_s=30) as client:
        for name in map(str, range(200)):
            client.record_answer(user_id=name, answer_id="a", backend=f"model-{name}", arrived=stream(chunks=4))
            if client.recommend_pacing(user_id=name).exempt:
                client.submit_feedback(user_id=name, answer_id="a", feedback=Feedback(stopped=True))
        page.goto(link)
        expect(page.locator(".backend")).to_have_count(200)
        expect(page.locator("#findings")).to_contain_text("paced users stop fewer answers")
        page.get_by_label("Find a backend").fill("MODEL-137")
        page.locator(".backend").click()
        expect(page.locator("#name")).to_have_text("model-137")

        page.goto(link.replace("#key", "#wrong"))
        expect(page.get_by_role("alert")).to_contain_text("key")
        expect(page.locator(".backend")).to_have_count(0)
