from hypothesis import given
from hypothesis import strategies as st

from legato_lab.pages import distinct_labels
from tests.support.browser import browser, page  # noqa: F401
from tests.support.report_pages import look_at

NAME = "<img src=x onerror=boom()> $a_$ & 模型"


@given(st.lists(st.text("ab", max_size=60), max_size=5))
def test_no_two_labels_are_alike(middles):
    names = [f"results/{'x' * 30}{middle}{'y' * 30}" for middle in middles]
    assert len(set(distinct_labels(names, 16))) == len(names)


def test_long_labels_keep_the_part_that_differs():
    first, second = distinct_labels([f"llama-3.1-405b-instruct-rate-{n}-chunked-prefill-off" for n in (4, 8)], 16)
    assert ("rate-4" in first.replace("\n", ""), "rate-8" in second.replace("\n", "")) == (True, True)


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
