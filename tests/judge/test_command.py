"""legato judge: its inputs, its ranking, its audit and what it learns."""

import csv
import io
import json
import random

import pytest

from tests.support.judging import FAITHFUL, INVENTED, QUESTION, SOURCES, completion


def row(id, answer=FAITHFUL, **others):
    return {"id": id, "question": QUESTION, "answer": answer, "sources": SOURCES, **others}


def chat(*texts):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


def test_each_answer_gets_a_line_in_order(legato, write):
    rows = [row("a"), row("b", INVENTED, next_message="That's wrong."), row(3, sources=None), row("d", None)]
    good, bad, unsourced, empty = legato("judge", write(rows), "--jsonl").lines()
    assert [line["id"] for line in (good, bad, unsourced, empty)] == ["a", "b", "3", "d"]
    assert good["accuracy"] > 0.8 > 0.3 > bad["accuracy"]
    assert good["content"] > bad["content"] > empty["content"] == 1
    assert (good["complaint"], bad["complaint"]) == (None, "correction")
    assert (unsourced["accuracy"], empty["density"]) == (None, None)


def test_a_spreadsheet_and_a_retrievers_objects_read_like_plain_rows(legato, write):
    sheet = io.StringIO()
    csv.writer(sheet, delimiter=";").writerows(
        [["ID", "Question", "Answer", "Sources"], ["a", QUESTION, FAITHFUL, json.dumps(SOURCES)]]
    )
    objects = [row("a", sources=[{"page_content": text} for text in SOURCES])]
    files = write([row("a")]), write("\ufeff" + sheet.getvalue(), "sheet.csv"), write(objects, "objects.jsonl")
    plain, *others = (legato("judge", file, "--jsonl").lines() for file in files)
    assert others == [plain, plain]


def test_a_spreadsheet_is_judged_as_it_is_read(legato, write):
    long_cell = "It is tall.\n" * 8000
    sheet = f'id,sources,answer\na,"{long_cell}",It is tall.\n'.encode() + b"\n" * 200_000 + b"b,,\xff"
    result = legato("judge", write(sheet, "sheet.csv"), "--jsonl")
    assert json.loads(result.out)["accuracy"] > 0.8
    assert "is not UTF-8" in result.err


def test_a_log_of_requests_counts_each_answer_and_complaint_once(legato, write):
    context = [{"role": "system", "content": f"Context: {SOURCES[0]}"}]
    said = chat(QUESTION, INVENTED, "That's wrong.", FAITHFUL, "Thanks!", "You're welcome!")
    requests = [
        {
            "id": end,
            "request": {"model": "m", "messages": context + said[:end]},
            "response": {"choices": [{"message": m}]},
        }
        for end, m in enumerate(said)
        if end % 2
    ]
    whole = [{"id": "c", "model": "m", "messages": context + said}]
    [from_requests], [from_whole] = (
        legato("judge", write(log), "--json").json()["systems"] for log in (requests, whole)
    )
    assert from_requests == from_whole
    assert [from_whole[name] for name in ("system", "answers", "complaints", "recovered")] == ["m", 3, 1, 1]
    lines = legato("judge", write(whole), "--jsonl").lines()
    assert [(line["id"], (line["accuracy"] or 0) > 0.8) for line in lines] == [
        ("c:1", False),
        ("c:2", True),
        ("c", False),
    ]


def test_a_complaint_is_recovered_only_by_what_the_user_says_next(legato, write):
    endings = [{"next_message": "Thanks."}, {"verdict": "like"}, {"next_message": "Still wrong."}, {}]
    rows = [row(f"{user}a", user=user, next_message="That's wrong.") for user in range(4)]
    rows += [row(f"{user}b", user=user, question="That's wrong.", **ending) for user, ending in enumerate(endings)]
    [system] = legato("judge", write(rows), "--json").json()["systems"]
    assert (system["complaints"], system["recovered"], system["not_recovered"]) == (5, 2, 1)


@pytest.fixture
def rivals(write):
    """People like the first system, and dislike the others."""
    answers = {"<b>true</b>": FAITHFUL, "twin": FAITHFUL, "liar": INVENTED}
    rows = [
        row(user, answer, system=system, user=user, verdict="👍" if system.startswith("<") else "Thumbs down")
        for user in range(8)
        for system, answer in answers.items()
    ]
    return write([*rows, row("x", INVENTED, system="unsourced", sources=[])])


def test_systems_are_ranked_only_where_they_can_be_compared(legato, rivals, tmp_path):
    systems = legato("judge", rivals, "--json").json()["systems"]
    assert [(s["system"], s["rank"], s["ahead_of"]) for s in systems] == [
        ("<b>true</b>", 1, ["liar"]),
        ("twin", 2, ["liar"]),
        ("liar", 3, []),
        ("unsourced", None, []),
    ]
    table = legato("judge", rivals, "--html", tmp_path / "page.html").out
    page = (tmp_path / "page.html").read_text()
    assert "No system is clearly best" in table
    assert ("&lt;b&gt;true" in page, "<b>true" in page, page.count("<img")) == (True, False, 2)


def test_the_audit_finds_a_favoured_system(legato, rivals):
    audit = legato("judge", rivals, "--json").json()["audit"]
    accuracy = next(figure for figure in audit["figures"] if figure["judge"] == "accuracy")
    assert (accuracy["like_recall"], accuracy["dislike_recall"], accuracy["auc"]) == (1, 0.5, 0.75)
    assert "<b>true</b>" in next(band for band in audit["by_system"] if band["name"] == "twin")["favoured_over"]


def thumbs(liked):
    """300 answers, half of them invented, of lengths that say nothing about that."""
    draw = random.Random(1)
    rows = []
    for index in range(300):
        invented, padding = draw.random() < 0.5, draw.randrange(400)
        answer = (INVENTED if invented else FAITHFUL).ljust(100 + padding, "-")
        rows.append(row(index, answer, user=index // 3, verdict=liked(invented, padding) != (draw.random() < 0.15)))
    return rows


def test_learning_from_thumbs_corrects_a_lenient_judge(legato, write, tmp_path):
    rows, likes = thumbs(lambda invented, _: not invented), tmp_path / "likes.json"
    assert legato("judge", write(rows[:200]), "--learn", likes).status == 0
    assert "casino" not in likes.read_text()
    unseen = write(rows[200:])
    before, after = (
        legato("judge", unseen, "--json", *more).json()["audit"] for more in ([], ["--judge-likes", likes])
    )
    assert after["calibration_error"] < 0.1 < before["calibration_error"]
    other_judge = ("--judge-url", "http://localhost/v1", "--judge-model", "m")
    assert "fitted to the judge builtin" in legato("judge", unseen, "--judge-likes", likes, *other_judge).refusal()


@pytest.mark.parametrize("liked", [lambda _, padding: padding > 200, lambda _, padding: padding % 2 == 0])
def test_a_fit_that_does_not_beat_length_is_not_kept(legato, write, tmp_path, liked):
    result = legato("judge", write(thumbs(liked)), "--learn", tmp_path / "likes.json")
    assert (result.status, (tmp_path / "likes.json").exists()) == (1, False)
    assert "does not clearly beat length" in result.err


def test_learning_never_overwrites_another_file(legato, write):
    path = write([row("a")])
    assert "is not a like model" in legato("judge", path, "--learn", path).refusal()


def test_an_endpoints_failure_is_reported_and_the_rest_keep_their_order(legato, write, grader):
    def reply(request):
        grade = int(json.loads(request["messages"][1]["content"])["answer"])
        return 200, completion({"accuracy": grade, "density": 5, "like": 5})

    grader.reply = reply
    grades = [1, 2, 3, 4, 5, 9] * 4
    file = write([row(index, str(grade)) for index, grade in enumerate(grades)])
    result = legato("judge", file, "--jsonl", "--judge-url", grader.url, "--judge-model", "m", "--judge-unchecked")
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert [line["accuracy"] for line in lines] == [0, 0.25, 0.5, 0.75, 1, None] * 4
    assert (result.status, lines[5]["content"], "4 of 24 answers got no figures" in result.err) == (1, None, True)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "holds no answers"),
        ([{"prompt": "Hi", "output": "Hello"}], "line 1: has neither `answer` nor `messages`; it has prompt, output"),
        ([row("a"), row("b", verdict="meh")], "line 2: verdict: 'meh' must be like, dislike or blank"),
        ([row("a", verdict=0), row("b", verdict=-1)], "has both 0 and -1"),
        ([row("a", {"text": "x"})], "answer: must be text"),
        ([{"messages": ["Hi"]}], "messages: must be a list of objects"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(legato, write, rows, message):
    assert message in legato("judge", write(rows)).refusal()
