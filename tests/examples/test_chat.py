"""The chat example as a user meets it: Chromium, uvicorn, the openai package, a scripted model and the real service."""

import re
import socket
import threading

import httpx
import openai
import pytest
import uvicorn
from playwright.sync_api import expect

import legato
from examples.chat.app import create_app
from legato_service.store import open_store
from tests.support.browser import browser, page  # noqa: F401
from tests.support.llm import HANG_UP, llm  # noqa: F401
from tests.support.llm_chunks import chat
from tests.support.llm_clients import wait_until

# ruff: noqa: F811
expect.set_options(timeout=30_000)


@pytest.fixture
def qoe(start_service):
    return start_service()


@pytest.fixture
def site(llm, qoe, request):
    model = openai.AsyncOpenAI(base_url=llm.url, api_key="k", max_retries=0)
    app = create_app(model, "m", legato.AsyncClient(qoe.address, timeout_s=60), getattr(request, "param", 60))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        wait_until(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def ask(page, question):
    page.get_by_label("Message").fill(question)
    page.keyboard.press("Enter")
    return page.locator(".answer").last


def rated(qoe):
    with open_store(qoe.settings) as store:
        return [(a.outcome, a.verdict, list(a.reasons)) for a in store.answers.rated()]


def test_the_indicator_covers_late_headers_then_text_stays_text_and_thumbs_are_stored(page, site, llm, qoe):
    headers, text = threading.Event(), "Use <img src=x onerror=alert(1)>\n\nevent: done, 好."
    llm.play([headers, chat(reasoning_content="Hm."), chat(text), chat(finish="stop")])
    page.goto(site)
    answer = ask(page, "<b>Hi</b>")
    expect(answer.get_by_label("Thinking")).to_be_visible()
    headers.set()
    answer.get_by_label("Bad answer").click()
    assert answer.locator(".text").text_content() == text
    expect(answer.locator(".reasoning p")).to_have_text("Hm.")
    expect(answer.get_by_label("Thinking")).to_be_hidden()
    expect(page.locator("main img, main b")).to_have_count(0)

    answer.get_by_text("Wordy").click()
    wait_until(lambda: rated(qoe) == [("complete", "dislike", ["wordy"])])
    answer.get_by_label("Good answer").click()
    wait_until(lambda: rated(qoe) == [("complete", "like", [])])
    answer.get_by_label("Good answer").click()
    expect(answer.locator(".note")).to_have_text("Withdrawn.")
    assert not [verdict for _, verdict, _ in rated(qoe) if verdict]


def test_stop_hangs_up_on_a_silent_model_and_a_failed_answer_keeps_its_text(page, site, llm, qoe, start_service):
    llm.play([chat("Once upon a time."), threading.Event()], [chat("The total is 42"), HANG_UP])
    page.goto(site)
    answer = ask(page, "A story")
    expect(answer.locator(".text")).to_have_text("Once upon a time.")
    page.get_by_role("button", name="Stop").click()
    expect(answer.locator(".ending span")).to_have_text("Stopped.")
    wait_until(llm.caller_left.is_set)
    answer.get_by_label("Good answer").click()
    wait_until(lambda: rated(qoe) == [("stopped", "like", [])])

    qoe.stop()
    answer = ask(page, "A sum")
    expect(answer.locator(".ending span")).to_contain_text("model server")
    expect(answer.locator(".text")).to_have_text("The total is 42")
    assert [message["content"] for message in llm.requests[1]["messages"]] == ["A story", "Once upon a time.", "A sum"]
    answer.get_by_label("Bad answer").click()
    expect(answer.locator(".note")).to_have_text("Not saved. Try again.")
    start_service(port=qoe.port)
    # The client reconnects in its own time, and until then each press must stay a dislike.
    while answer.locator(".note").text_content() != "Saved.":
        answer.get_by_label("Bad answer").click()
        expect(answer.locator(".note")).to_have_text(re.compile(r"^(Saved|Not saved)"))
    expect(answer.locator(".ending span")).to_contain_text("model server")
    assert "dislike" in [verdict for _, verdict, _ in rated(qoe)]


@pytest.mark.parametrize("site", [2.0], indirect=True)
def test_each_bad_ending_is_named_and_can_be_retried_and_no_question_is_dropped(page, site, llm):
    good = [chat("Yes."), chat(finish="stop")]
    llm.play([chat(finish="stop")], [threading.Event()], [chat("It"), chat(finish="length")], good, good)
    page.goto(site)
    ending = ask(page, "One").locator(".ending")
    expect(ending).to_contain_text("The model sent no answer.")
    ask(page, "Two")
    for note in ("The model went silent", "was cut off"):
        expect(ending).to_contain_text(note)
        page.get_by_role("button", name="Retry").click()
    expect(page.locator(".answer .text")).to_have_text(["", "Yes."])
    expect(page.locator(".answer").last.get_by_label("Good answer")).to_be_visible()
    expect(ending).to_be_hidden()
    assert [request["messages"] for request in llm.requests[1:]] == [[{"role": "user", "content": "One\n\nTwo"}]] * 3

    page.get_by_role("button", name="New chat").click()
    page.get_by_label("Message").fill("Three")
    page.get_by_role("button", name="Send").dblclick()
    expect(page.locator(".answer .text")).to_have_text(["Yes."])
    assert llm.requests[-1]["messages"] == [{"role": "user", "content": "Three"}]


def test_keep_alives_are_skipped_and_a_lost_connection_is_named(page, site):
    page.goto(site)
    frames = ': keep-alive\n\nevent: text\ndata: {"text": "Half"}\n\n'
    page.route("**/chat", lambda route: route.fulfill(body=frames, headers={"X-Answer-Id": "a"}), times=1)
    answer = ask(page, "Hi")
    expect(answer.locator(".ending")).to_contain_text("connection to the chat server was lost")
    expect(answer.locator(".text")).to_have_text("Half")
    page.route("**/chat", lambda route: route.abort())
    page.get_by_role("button", name="Retry").click()
    expect(answer.locator(".ending")).to_contain_text("could not be reached")
    expect(answer.get_by_label("Good answer")).to_be_hidden()


def test_a_fast_answer_is_laid_out_once_a_frame_and_not_once_a_word(page, site):
    page.goto(site)
    frames = 'event: text\ndata: {"text": "word "}\n\n' * 5000 + 'event: done\ndata: {"outcome": "complete"}\n\n'
    page.route("**/chat", lambda route: route.fulfill(body=frames, headers={"X-Answer-Id": "a"}))
    browser = page.context.new_cdp_session(page)
    browser.send("Performance.enable")
    answer = ask(page, "Hi")
    expect(answer.get_by_label("Good answer")).to_be_in_viewport()
    assert answer.locator(".text").text_content() == "word " * 5000
    metrics = {metric["name"]: metric["value"] for metric in browser.send("Performance.getMetrics")["metrics"]}
    assert 0 < metrics["LayoutCount"] < 100


def test_the_endpoint_turns_proxy_buffering_off_and_names_bad_input(site, llm):
    llm.play([chat("Hi"), chat(finish="stop")])
    question = {"user_id": "u1", "conversation_id": "c1", "messages": [{"role": "user", "content": "Hi"}]}
    with httpx.Client(base_url=site, trust_env=False, timeout=60) as http:
        response = http.post("/chat", json=question)
        refused = http.post("/chat", json=question | {"user_id": "u" * 300})
    assert response.headers["X-Accel-Buffering"] == "no"
    assert response.text.endswith(f'{{"answer_id": "{response.headers["X-Answer-Id"]}", "outcome": "complete"}}\n\n')
    assert (refused.status_code, refused.json()["detail"]) == (422, "user_id: 300 bytes is outside 0 to 256")
