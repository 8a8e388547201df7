from tests.support.browser import browser, page  # noqa: F401

NAME = "<img src=x onerror=boom()> $a_$ & 模型"


def look_at(page, path, plots):  # noqa: F811
    """The text of a page that fetches nothing, draws its plots, and fits a phone."""
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * plots
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    return page.inner_text("body")


def test_the_score_page(legato, write, trace, page, tmp_path):  # noqa: F811
    paths = write([trace(stall_s=2), {"id": 1, "error": NAME}], f"{NAME}\x01.jsonl"), write([{"id": 1, "error": "x"}])
    assert legato("score", *paths, "--html", tmp_path / "page.html").status == 0
    text = look_at(page, tmp_path / "page.html", plots=2)
    assert f"1 × {NAME}" in text
    assert "predicted" in text


def test_the_whatif_page(legato, page, tmp_path):  # noqa: F811
    assert legato("whatif", "--html", tmp_path / "page.html").status == 0
    assert "Halving the first wait" in look_at(page, tmp_path / "page.html", plots=1)


def test_the_sessions_page(legato, write, page, tmp_path):  # noqa: F811
    answer = {"format_version": 1, "answer_id": "1", "started_unix_s": 0, "verdict": "dislike", "backend": NAME}
    path = write([answer | {"measures": {f"judge {NAME}": 1}}])
    assert legato("sessions", path, "--html", tmp_path / "page.html").status == 0
    text = look_at(page, tmp_path / "page.html", plots=1)
    assert NAME in text
    assert "Leniency" in text
