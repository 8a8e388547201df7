"""A participant's steps in a real browser."""

from playwright.sync_api import expect

from tests.study.scripted import simulated_grade

expect.set_options(timeout=30_000)
PHONE = {"width": 320, "height": 640}
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b> &amp; </p><script>document.title=1</script>'
# A second clock, which owes nothing to the player: it notes each change to the answer's box as it happens.
_OBSERVE = """() => {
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


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def join(page, site=None):
    if site:
        page.goto(site.url)
    page.get_by_label("Impatient").check()
    page.get_by_label("agree to take part").check()
    page.get_by_role("button", name="Begin").dblclick()
    expect(page.locator("#show")).to_be_visible()


def watch(page):
    page.get_by_role("button", name="Show the answer").click()
    expect(page.locator("#rate")).to_be_visible()
    expect(page.locator("#rate button")).to_be_enabled()


def fill_in(page, comment=""):
    grade = simulated_grade(page.locator("#answer").text_content())
    for scale, value in (("overall", grade), ("content", grade), ("responsiveness", 2)):
        page.locator(f"[name={scale}][value='{value}']").check()
    page.get_by_label("Anything to add?").fill(comment)


def rate(page, comment=""):
    fill_in(page, comment)
    page.get_by_role("button", name="Save and continue").dblclick()


def playback_errors_s(page, site):
    """Plays all of a new participant's trials. Gives each one's pattern, and how far any cue strayed from its time."""
    join(page, site)
    while trial := site.database.current_trial(1):
        page.evaluate(_OBSERVE)
        watch(page)
        _, viewing = site.database.details(trial)
        seen_s, texts = zip(*page.evaluate("seen"), strict=True)
        assert list(texts) == [cue.text for cue in viewing.cues]
        start_s = seen_s[0] - viewing.shown_s[0]
        observed_s = max(abs(at_s - start_s - cue.at_s) for at_s, cue in zip(seen_s, viewing.cues, strict=True))
        yield trial.condition.pattern, max(observed_s, viewing.worst_error_s)
        rate(page)
        expect(page.locator("#rate")).to_be_hidden()
