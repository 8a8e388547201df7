"""The pages in a real Chromium. The participants are scripts, so every rating here is simulated."""

import zipfile

from playwright.sync_api import expect

import legato
from legato_cli.main import main
from legato_lab.study.playback import Pattern
from tests.study.browsing import MARKUP, PHONE, fill_in, fits, join, playback_errors_s, rate, watch
from tests.study.scripted import Scripted, eventually, running_site, stimuli
from tests.support.browser import browser, page  # noqa: F401

# ruff: noqa: F811
expect.set_options(timeout=30_000)
# A headless browser never hides a tab, so it is told that it has.
HIDE_TAB = """
  Object.defineProperty(document, "hidden", { value: true, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
  delete document.hidden;
"""
# Frames come as fast as the machine can make them, and each is a sixtieth of a second after the last.
VIRTUAL_CLOCK = """
  let nowMs = 0;
  performance.now = () => nowMs;
  window.requestAnimationFrame = (draw) => setTimeout(() => draw((nowMs += 1000 / 60)));
"""


def at_first_text(page, script):
    page.evaluate(f"""() => new MutationObserver((_, observer) => {{
      if (!document.querySelector("#answer").textContent) return;
      observer.disconnect();
      {script}
    }}).observe(document.querySelector("#answer"), {{ childList: true }})""")


def test_a_completed_study_trains_a_model_that_the_service_then_serves(page, start_service, start_site, tmp_path):
    service = start_service()
    site = start_site(service.address, trials=4, speeds=(200.0,))
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    join(page, site)
    for _ in range(4):
        watch(page)
        rate(page)
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    assert all(url.startswith(site.url) for url in asked)
    for _ in range(7):
        Scripted(site).join().finish()
    eventually(lambda: not site.database.unsent())

    store, model = ["--sqlite-path", str(service.settings.sqlite_path)], str(tmp_path / "model")
    quick = {"delivery": legato.Delivery(tokens_per_s=200, tokens=20)}
    with legato.Client(service.address, timeout_s=30) as client:
        before = client.predict(**quick)
        assert main(["train", "--simulated", "--out", model, *store]) == 0
        assert main(["model", "publish", "--force", model, *store]) == 0
        eventually(lambda: client.get_model().version != before.model_version)
        assert "32 simulated answers from 8 raters" in client.get_model().origin
        after = client.predict(**quick)
    assert after.basis.content == legato.Origin.SIMULATED_RATINGS
    assert after.scores.responsiveness < before.scores.responsiveness - 1


def test_each_cue_is_shown_in_the_frame_nearest_its_time(page, start_site):
    page.add_init_script(VIRTUAL_CLOCK)
    errors_s = dict(playback_errors_s(page, start_site(trials=len(Pattern), speeds=(60.0,), pauses=(0.45,))))
    assert set(errors_s) == set(Pattern)
    assert max(errors_s.values()) < 0.009


def test_a_browser_that_freezes_reports_what_it_really_showed(page, start_site):
    site = start_site(speeds=(30.0,))
    join(page, site)
    at_first_text(page, "for (const until = performance.now() + 1200; performance.now() < until; );")
    watch(page)
    assert site.database.current_trial(1).worst_error_s > 0.55


def test_a_reload_resumes_and_a_hidden_tab_is_left_out(page, start_site, stored):
    site = start_site(speeds=(20.0,))
    join(page, site)
    # Holds the answer part way, however long the reload takes to come.
    at_first_text(page, "window.requestAnimationFrame = () => {};")
    page.locator("#show").click()
    expect(page.locator("#answer")).not_to_be_empty()
    page.reload()
    at_first_text(page, HIDE_TAB)
    page.locator("#show").click()
    expect(page.get_by_role("alert")).to_contain_text("out of view")
    watch(page)
    answer = page.locator("#answer").text_content()
    fill_in(page, "Half written")
    page.reload()
    expect(page.locator("#answer")).to_have_text(answer)
    page.goto(f"{site.url}/static/icon.svg")
    page.go_back()
    expect(page.get_by_label("Anything to add?")).to_have_value("Half written")
    page.get_by_role("button", name="Save and continue").click()
    expect(page.locator("#saved")).to_contain_text("Your 1 rating is saved")

    hidden, rated = site.database.snapshot()[1]
    assert (hidden.stage, hidden.plays, rated.stage, rated.plays) == ("hidden", 2, "rated", 1)
    assert [answer.measures["study_trial"] for answer in stored(site)] == [2]
    assert (site.progress()["hidden"], site.progress()["finished"]) == (1, 1)


def test_a_rating_given_while_the_site_restarts_is_saved(page, service, tmp_path):
    path = tmp_path / "study.sqlite3"
    with running_site(path, service.address, stimuli=stimuli(), trials=1, speeds=(200.0,), pauses=(0.1,)) as site:
        join(page, site)
        watch(page)
    rate(page)
    expect(page.get_by_role("alert")).to_contain_text("connection to the site was lost")
    # A change now would not be saved.
    expect(page.locator("[name=overall]").first).to_be_disabled()
    expect(page.get_by_label("Anything to add?")).to_be_disabled()
    with running_site(path, service.address, port=site.port) as site:
        expect(page.locator("#done")).to_be_visible()
        assert site.progress()["rated"] == 1


def test_a_tab_acts_only_for_the_person_it_was_opened_for(page, start_site):
    site = start_site(speeds=(1000.0,), pauses=(0.1,))
    join(page, site)
    watch(page)
    code = page.locator("#own .code").text_content()
    # The first person walks away, and another opens the study.
    other = page.context.new_page()
    other.goto(site.url)
    other.get_by_role("button", name="I am someone else").click()
    join(other)
    watch(other)

    rate(page, "The first person's")
    expect(page.locator("#show")).to_be_visible()
    assert [(trial.participant, trial.rating.comment) for trial in site.database.snapshot()[1] if trial.rating] == [
        (1, "The first person's")
    ]
    page.reload()
    expect(page.locator("#own .code")).to_have_text(code)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Leave the study").click()
    expect(page.locator("#withdrawn")).to_be_visible()
    assert [person.number for person in site.database.snapshot()[0]] == [2]

    other.close()
    again = page.context.new_page()
    again.goto(site.url)
    again.get_by_role("button", name="That was me").click()
    expect(again.locator("#rate")).to_be_visible()


def test_handing_over_gives_a_code_by_which_the_organiser_erases(page, start_site, stored):
    site, asked = start_site(trials=1, speeds=(1000.0,), pauses=(0.1,)), []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    join(page, site)
    watch(page)
    rate(page)
    expect(page.locator("#done")).to_be_visible()
    code = page.locator("#done .code").text_content()
    page.get_by_role("button", name="Hand over").click()
    expect(page.locator("#consent")).to_be_visible()
    assert code in asked[0]
    assert len(stored(site)) == 1

    page.goto(f"{site.url}/organiser#{site.key}")
    for typed, reply in (("0000", "Not erased: code: nobody"), (code.lower().replace("-", " "), "1 rating are erased")):
        page.get_by_label("The code that they quote").fill(typed)
        page.get_by_role("button", name="Erase").click()
        expect(page.locator("#erased")).to_contain_text(reply)
    assert not stored(site)


def test_blocked_storage_is_named_and_no_rating_is_not_called_saved(page, start_site):
    page.add_init_script("""for (const name of ["localStorage", "sessionStorage"]) {
      Object.defineProperty(window, name, { get() { throw new DOMException("denied", "SecurityError"); } });
    }""")
    site = start_site(trials=1, speeds=(20.0,))
    join(page, site)
    expect(page.get_by_text("blocks site storage")).to_be_visible()
    at_first_text(page, HIDE_TAB)
    page.locator("#show").click()
    expect(page.locator("#saved")).to_contain_text("No ratings were saved")
    page.goto(f"{site.url}/playground#{site.key}")
    page.get_by_role("link", name="Study").click()
    expect(page.get_by_role("heading", name="Study progress")).to_be_visible()


def test_on_a_phone_a_long_answer_marks_its_end_and_lets_the_reader_scroll_up(page, start_site):
    site = start_site(stimuli=stimuli(text="It is {0}, as I said. " * 150), speeds=(1000.0,), pauses=(0.1,))
    page.set_viewport_size(PHONE)
    page.add_init_script(VIRTUAL_CLOCK)
    join(page, site)
    watch(page)
    expect(page.locator("#ended")).to_be_in_viewport()
    assert page.evaluate("reply.getBoundingClientRect().bottom <= ended.getBoundingClientRect().top")
    page.locator("#ended").click()
    expect(page.locator("#ended")).to_be_hidden()
    rate(page)

    page.evaluate("""new MutationObserver((_, observer) => {
      if (scrollY < 200) return;
      observer.disconnect();
      scrollTo(0, 50);
    }).observe(answer, { childList: true })""")
    watch(page)
    assert page.evaluate("scrollY") == 50
    expect(page.locator("#ended")).to_be_in_viewport()


def test_by_keyboard_at_phone_width_with_markup_that_stays_text(page, start_site, tmp_path):
    site = start_site(stimuli=stimuli(MARKUP, MARKUP + " {}, and so on, and on"), trials=1, consent=MARKUP)

    def press(*keys):
        assert fits(page)
        for key in keys:
            page.keyboard.press(key)

    page.set_viewport_size(PHONE)
    page.goto(site.url)
    expect(page.locator("#note")).to_have_text(MARKUP)
    press("Tab", "ArrowDown", "Tab", "Space", "Tab", "Space", "Tab", "Enter")
    expect(page.locator("#trial h1")).to_be_focused()
    # A second Enter must not start the answer before its question is read.
    press("Enter")
    assert site.database.current_trial(1).plays == 0
    press("Tab", "Enter")
    expect(page.locator("#rate")).to_be_visible()
    expect(page.locator("#rate button")).to_be_enabled()
    expect(page.locator("#question")).to_contain_text(MARKUP)
    expect(page.locator("#answer")).to_contain_text(MARKUP)
    assert not page.locator("main :is(img, b, script)").count()
    press("Tab", "Space", "Tab", "ArrowRight", "Tab", "ArrowRight", "ArrowRight", "Tab")
    page.keyboard.insert_text(MARKUP)
    press("Tab", "Enter")
    expect(page.get_by_role("heading", name="Thank you")).to_be_focused()
    [person], [trial] = site.database.snapshot()
    assert (person.profile.mbti, person.profile.patience) == ("ENFJ", "low")
    assert (trial.rating.overall, trial.rating.content, trial.rating.responsiveness) == (1, 2, 3)

    page.goto(f"{site.url}/organiser")
    expect(page.get_by_role("alert")).to_contain_text("needs its key")
    expect(page.locator("#page")).to_be_hidden()
    page.goto(f"{site.url}/organiser#{site.key}")
    expect(page.locator("#comments p").first).to_have_text(MARKUP)
    assert not page.locator("main :is(img, b, script)").count()
    assert fits(page)
    assert site.key not in page.url
    with page.expect_download() as download:
        page.get_by_role("button", name="QoNext").press("Enter")
    with zipfile.ZipFile(download.value.path()) as archive:
        assert "qonext/README.txt" in archive.namelist()
