import json

import pytest
from playwright.sync_api import expect

from legato_cli.main import main
from tests.study.browsing import MARKUP, PHONE, fits
from tests.study.scripted import running_site
from tests.support.browser import browser, page  # noqa: F401

# ruff: noqa: F811
THINKING = {
    "id": MARKUP,
    "arrivals_s": [1.5, 1.6, 1.7, 1.8, 4.0, 4.1],
    "chunks": ["<think>", "Let me see. " * 9, "</think>", MARKUP, " The end", "."],
    "thinking_s": [[0.5, 1.5], [2.0, 4.0]],
    "accuracy": 0.4,
    "task": "code",
    "mbti": "IxxJ",
    "patience": "low",
}


@pytest.fixture(scope="module")
def site(service, tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("playground") / "study", service.address) as running:
        yield running


@pytest.fixture
def playground(page, site):
    page.set_viewport_size(PHONE)
    page.goto(f"{site.url}/playground#{site.key}")
    expect(page.locator("#page")).to_be_visible()
    return page


def play_to_the_end(page):
    page.get_by_role("button", name="Play").click()
    page.get_by_role("button", name="Skip to the end").click()
    expect(page.get_by_role("button", name="Stop")).to_be_disabled()


def scored(path, capsys):
    assert main(["score", str(path), "--jsonl"]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_a_trace_is_played_whole_and_scored_as_by_legato_score(playground, tmp_path, capsys):
    page, path = playground, tmp_path / "mine.jsonl"
    long = {"id": "long", "arrivals_s": [60, 62], "chunks": ["word " * 12_000, "end"], "hides_stalls": True}
    path.write_text("\n".join(map(json.dumps, [{"id": "lost", "error": "reset"}, THINKING, long])))
    for _ in range(2):
        with page.expect_response("**/recordings*"):
            page.locator("#file").set_input_files(path)
        expect(page.locator("#file")).to_have_value("")
    expect(page.locator("#file-notes")).to_have_text("3 requests from mine.jsonl. 1 failed, and cannot be played.")
    expect(page.locator("optgroup")).to_have_count(2)
    expect(page.locator("option:disabled")).to_have_text("lost (failed: reset)")
    _, first, second = scored(path, capsys)

    play_to_the_end(page)
    for side in ("#raw", "#paced"):
        assert page.locator(f"{side} .text").text_content() == "".join(THINKING["chunks"])
    expect(page.locator("#raw output")).to_have_text(f"≤ {first['overall']:.2f}")
    expect(page.locator("#settings")).to_contain_text("accuracy 0.4, for a reader with type IxxJ, low patience")
    expect(page.locator("#chart rect").first).to_be_visible()
    assert not page.locator("main :is(img, b, script)").count()

    page.get_by_label("Recorded stream").select_option("long (62.0 s)")
    play_to_the_end(page)
    expect(page.locator("#raw output")).to_have_text(f"≤ {second['overall']:.2f}")
    expect(page.locator("#raw .freeze")).to_contain_text("outside the range")
    label = page.locator("#chart text", has_text="15,000")
    assert label.bounding_box()["x"] >= page.locator("#chart").bounding_box()["x"]
    assert fits(page)


def test_a_reader_s_plan_stands_beside_the_typical_one_and_the_last_play(playground):
    page = playground
    play_to_the_end(page)
    expect(page.locator("#differences")).to_contain_text("No reader is set")
    first_rating = page.locator("#paced output").text_content()
    page.get_by_label("Patience").select_option("low")
    page.get_by_label("Words a minute").fill("600")
    play_to_the_end(page)
    expect(page.locator("#plans thead th")).to_have_text(["First plan", "This reader", "Typical reader", "Last play"])
    expect(page.locator("#differences li").first).to_contain_text("This reader's plan")
    expect(page.locator("#plans .differs").first).to_be_visible()
    this, last = page.locator("#results tbody tr").all()
    expect(this).to_contain_text("low patience")
    expect(last).to_contain_text("the typical reader")
    expect(last).to_contain_text(first_rating)
    assert fits(page)


def test_only_stop_stops_a_play(playground):
    page, plays = playground, []
    page.on("request", lambda request: request.url.endswith("/play") and plays.append(request))
    page.get_by_label("Simulated backend").first.select_option("Healthy")
    expect(page.get_by_label("Stall length")).to_have_value("2")
    page.get_by_label("Tokens a second").fill("1")
    page.get_by_role("button", name="Play").dblclick()
    page.get_by_label("Seed").press("Enter")
    expect(page.locator("#raw .text")).to_contain_text("Tides")
    page.get_by_label("Seed").fill("-1")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#settings")).to_contain_text("Stopped at")
    assert len(plays) == 1


def test_changes_of_plan_have_their_times(site):
    times_s = [0.5 + 0.05 * index + 3 * (index // 30) for index in range(150)]
    recording = {"arrivals_s": times_s, "chunks": ["one, "] * 150}
    changes = site.organiser("playground/play", "POST", json={"recording": recording}).json()["changes"]
    assert changes
    assert all(change["at_s"] in times_s and change["text"].startswith("the plan now ") for change in changes)


def test_a_bad_trace_file_is_named(site):
    for content, message in [
        (b'{"arrivals_s": [1], "chunks": []}', "mine.jsonl: line 1: chunks: has 0 values"),
        (b'{"id": 1, "error": "reset"}', "mine.jsonl: has no request to play: 1 failed, the first with reset"),
    ]:
        reply = site.organiser("playground/recordings?name=mine.jsonl", "POST", content=content)
        assert reply.json()["error"].startswith(message)


def test_every_real_file_agrees_with_legato_score(site, shared, tmp_path, capsys):
    traces = tmp_path / "traces.jsonl"
    traces.write_text("".join(next(path.open()) for path in sorted(shared.glob("traces*/*.jsonl"))))
    for path in [traces, *(path for path in shared.glob("formats/*/*") if "crashed" not in path.name)]:
        recordings = site.organiser("playground/recordings", "POST", content=path.read_bytes()).json()["recordings"]
        lines = scored(path, capsys)
        assert [recording["error"] or None for recording in recordings] == [line["error"] for line in lines]
        playable = [pair for pair in zip(recordings, lines, strict=True) if not pair[0]["error"]]
        for recording, line in playable[: None if path == traces else 1]:
            play = site.organiser("playground/play", "POST", json={"recording": recording}).json()
            assert play["raw"]["overall"] == pytest.approx(line["overall"], abs=1e-3)
            assert (play["raw"]["out_of_range"], play["upper_bound"]) == (line["extrapolated"], line["upper_bound"])
            assert "".join(play["paced"]["chunks"]) == "".join(recording["chunks"])
