"""The pages in a real Chromium. The participants are scripts, so every rating here is simulated."""

import json
import zipfile

import pytest
from playwright.sync_api import expect

import legato
from legato_cli.main import main
from legato_lab.study.playback import Pattern
from tests.study.scripted import Scripted, eventually, running_site, simulated_grade, stimuli
from tests.support.browser import browser, page  # noqa: F401

# ruff: noqa: F811
expect.set_options(timeout=30_000)
PHONE = {"width": 320, "height": 640}
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b> &amp; </p><script>document.title=1</script>'
# A second clock, which owes nothing to the player: it notes each change to the answer's box as it happens.
OBSERVE = """() => {
  window.observer?.disconnect();
  window.seen = [];
  window.observer = new MutationObserver((changes) => {
    for (const change of changes) {
      const text = change.removedNodes.length ? undefined : change.addedNodes[0]?.data;
      if (text || (change.oldValue === "" && change.target.id === "indicator" && !change.target.hidden)) {
        seen.push([performance.now() / 1000, text ?? ""]);
      }
    }
  });
  const options = { subtree: true, childList: true, attributeFilter: ["hidden"], attributeOldValue: true };
  observer.observe(document.querySelector("#reply p"), options);
}"""


def join(page, site):
    page.goto(site.url)
    page.get_by_label("Impatient").check()
    page.get_by_label("agree to take part").check()
    page.get_by_role("button", name="Begin").dblclick()


def watch(page):
    page.get_by_role("button", name="Show the answer").click()
    expect(page.locator("#rate")).to_be_visible()


def rate(page, comment=""):
    grade = simulated_grade(page.locator("#answer").text_content())
    for scale, value in (("overall", grade), ("content", grade), ("responsiveness", 2)):
        page.locator(f"[name={scale}][value='{value}']").check()
    page.get_by_label("Anything to add?").fill(comment)
    page.get_by_role("button", name="Save and continue").dblclick()


def at_first_text(page, script):
    page.evaluate(f"""() => new MutationObserver((_, observer) => {{
      if (!document.querySelector("#answer").textContent) return;
      observer.disconnect();
      {script}
    }}).observe(document.querySelector("#answer"), {{ childList: true }})""")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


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
    eventually(lambda: not site.ledger.unsent())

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


def test_playback_stays_within_50_ms_of_the_design(page, start_site):
    """A busy machine can stall any browser, so a pattern may be tried again. The limit never moves."""
    site = start_site(trials=140, speeds=(60.0,), pauses=(0.45,))
    join(page, site)
    errors_s = {pattern: [] for pattern in Pattern}
    expect(page.locator("#show")).to_be_visible()
    # The same participant, for the steps that are not under test.
    stand_in = Scripted(site, page.evaluate("localStorage.getItem('legato-participant')"))
    while any(min(tried, default=1) > 0.05 for tried in errors_s.values()):
        trial = site.ledger.current_trial(1)
        assert trial, f"some pattern never played within 50 ms: {errors_s}"
        if min(errors_s[trial.condition.pattern], default=1) > 0.05:
            page.reload()
            expect(page.locator("#show")).to_be_visible()
            page.evaluate(OBSERVE)
            watch(page)
            _, viewing = site.ledger.details(trial)
            seen_s, texts = zip(*page.evaluate("seen"), strict=True)
            assert list(texts) == [cue.text for cue in viewing.cues]
            start_s = seen_s[0] - viewing.shown_s[0]
            observed_s = max(abs(at_s - start_s - cue.at_s) for at_s, cue in zip(seen_s, viewing.cues, strict=True))
            errors_s[trial.condition.pattern].append(max(observed_s, viewing.worst_error_s))
        else:
            stand_in.watch(trial.number)
        stand_in.rate(trial.number)
    print({str(pattern): [round(1000 * error_s) for error_s in tried] for pattern, tried in errors_s.items()})


def test_a_browser_that_freezes_reports_what_it_really_showed(page, start_site):
    site = start_site(speeds=(30.0,))
    join(page, site)
    at_first_text(page, "for (const until = performance.now() + 1200; performance.now() < until; );")
    watch(page)
    assert site.ledger.current_trial(1).worst_error_s > 0.55


def test_a_reload_resumes_and_a_hidden_tab_is_left_out(page, start_site, stored):
    site = start_site(speeds=(20.0,))
    join(page, site)
    # Holds the answer part way, however long the reload takes to come.
    at_first_text(page, "window.requestAnimationFrame = () => {};")
    page.locator("#show").click()
    expect(page.locator("#answer")).not_to_be_empty()
    page.reload()
    # Headless Chromium never hides a tab, so it is told that it has.
    at_first_text(
        page,
        """Object.defineProperty(document, "hidden", { value: true, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
        delete document.hidden;""",
    )
    page.locator("#show").click()
    expect(page.get_by_role("alert")).to_contain_text("out of view")
    watch(page)
    answer = page.locator("#answer").text_content()
    page.reload()
    expect(page.locator("#answer")).to_have_text(answer)
    rate(page)
    expect(page.locator("#done")).to_be_visible()

    hidden, rated = site.ledger.snapshot()[1]
    assert (hidden.stage, hidden.plays, rated.stage, rated.plays) == ("hidden", 2, "rated", 1)
    assert [answer.measures["study_trial"] for answer in stored(site)] == [2]
    assert (site.progress()["hidden"], site.progress()["finished"]) == (1, 1)


def test_a_rating_given_while_the_site_restarts_is_saved(page, service, tmp_path):
    path = tmp_path / "study.sqlite3"
    with running_site(path, service.address, stimuli=stimuli(), trials=1, speeds=(200.0,), pauses=(0.1,)) as site:
        join(page, site)
        watch(page)
    rate(page)
    expect(page.get_by_role("alert")).to_contain_text("connection was lost")
    with running_site(path, service.address, port=site.port) as site:
        expect(page.locator("#done")).to_be_visible()
        assert site.progress()["rated"] == 1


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
    expect(page.locator("#show")).to_be_focused()
    press("Enter")
    expect(page.locator("#rate")).to_be_visible()
    expect(page.locator("#question")).to_contain_text(MARKUP)
    expect(page.locator("#answer")).to_contain_text(MARKUP)
    assert not page.locator("main :is(img, b, script)").count()
    press("Tab", "Space", "Tab", "ArrowRight", "Tab", "ArrowRight", "ArrowRight", "Tab")
    page.keyboard.insert_text(MARKUP)
    press("Tab", "Enter")
    expect(page.get_by_role("heading", name="Thank you")).to_be_focused()
    [person], [trial] = site.ledger.snapshot()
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


@pytest.mark.parametrize("from_file", [False, True])
def test_the_playground_shows_both_sides_with_scores_and_reasons(page, start_site, tmp_path, from_file):
    site = start_site()
    page.set_viewport_size(PHONE)
    page.goto(f"{site.url}/playground#{site.key}")
    page.get_by_label("Patience").select_option("low")
    page.get_by_label("Simulated backend", exact=False).first.select_option("Healthy")
    if from_file:
        trace = {"id": MARKUP, "arrivals_s": [1.5, 1.6], "chunks": [MARKUP, " The end."]}
        (tmp_path / "mine.jsonl").write_text(json.dumps(trace))
        page.locator("#file").set_input_files(tmp_path / "mine.jsonl")
        expect(page.locator("#file-notes")).to_have_text("1 stream from mine.jsonl.")
    else:
        page.get_by_label("First token").fill("1.5")
        page.get_by_label("Tokens a second").fill("500")
    page.get_by_role("button", name="Play").press("Enter")

    for side in ("#raw", "#paced"):
        expect(page.locator(f"{side} .freeze")).to_contain_text("Longest freeze")
        expect(page.locator(f"{side} .text")).to_contain_text(MARKUP if from_file else "a very large one.")
        assert 1 < float(page.locator(f"{side} output").text_content()) <= 5
    assert page.locator("#raw .text").text_content() == page.locator("#paced .text").text_content()
    expect(page.locator("#reasons li").first).not_to_be_empty()
    expect(page.locator("#chart path")).to_have_count(2)
    # The indicator's shading, for the first wait.
    expect(page.locator("#chart rect").first).to_be_visible()
    assert not page.locator("main :is(img, b, script)").count()
    assert fits(page)
