"""Reading ratings. Every rating here is made up."""

import json

import msgspec
import numpy as np
import pytest

from legato.errors import InvalidArgumentError
from legato.values import Content, Delivery, Patience, Pause, Profile, Task, Verdict
from legato_lab.training.notes import assumptions
from legato_lab.training.panel import Panel
from legato_lab.training.sources import Sources
from legato_model.columns import NAMES, Column
from legato_model.rows import answer_row
from legato_service.rated import FORMAT_VERSION, RatedAnswer
from tests.training.claims import read

ROW = answer_row(
    Delivery(tokens_per_s=20, tokens=200, pauses=[Pause(position=0.25, duration_s=5)]),
    Content(accuracy=1, density=0.5, task=Task.KNOWLEDGE),
    Profile(mbti="ENFJ", patience=Patience.LOW),
)
RESULT = {
    "content": {"density": 0.5, "accuracy": 1, "category": "Knowledge & Reasoning"},
    "qos": {"latency_pos": 0.25, "latency_time": 5, "speed": 0.05},
    "rating": {"total": 4, "content": 5, "speed": 3, "label": ""},
}
SITTING = {"experiment id": 1, "gender": 1, "patience": 1, "mbti": "ENFJ", "results": [RESULT]}
EXPORTED = RatedAnswer(
    format_version=FORMAT_VERSION,
    user_id="u",
    answer_id="a",
    started_unix_s=0,
    mbti="ENFJ",
    accuracy=1,
    density=0.5,
    task=Task.KNOWLEDGE,
    patience=Patience.LOW,
    verdict=Verdict.LIKE,
    overall_rating=4,
    content_rating=5,
    responsiveness_rating=3,
    features=dict(zip(NAMES[Column.TOKENS :], ROW[Column.TOKENS :].tolist(), strict=True)),
)
HEADER = (
    "user_id,task,accuracy,density,tokens_per_s,pause_position,pause_duration_s,mbti,patience,"
    "overall_rating,content_rating,responsiveness_rating"
)
SAME_ANSWER = {
    "sitting.json": json.dumps(SITTING, indent=1),
    "export.jsonl": msgspec.json.encode(EXPORTED).decode(),
    "clean.csv": f"{HEADER}\nu,knowledge,1,0.5,20,0.25,5,ENFJ,low,4,5,3\n",
    "sheet.csv": f"\ufeffPilot\r\n\r\n{HEADER.upper().replace(',', ';')}\r\n;;\r\n"
    "u;Knowledge;1;0,5;20;0,25;5;enfj;1;4;5;3",
    "flat.csv": "accuracy,density,category,latency_pos,latency_time_s,speed_s_per_token,mbti,patience,"
    "rating_total,rating_content,rating_speed\n1,0.5,knowledge,0.25,5,0.05,ENFJ,1,4,5,3",
}


def written(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.parametrize("name", SAME_ANSWER)
def test_every_format_gives_the_same_answer(tmp_path, name):
    (answer,) = read(written(tmp_path, name, SAME_ANSWER[name])).answers
    np.testing.assert_allclose(answer.row, ROW)
    assert answer.given[:3] == (4, 5, 3)
    assert (answer.factors.tokens_per_s, answer.factors.pause_duration_s) == pytest.approx((20, 5))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("overall_rating\n3\n\n6", "row 4: overall_rating: 6.0 is outside 1 to 5"),
        ("verdict\nlike\nmeh", "row 3: verdict: 'meh' must be one of like, dislike"),
        ("mbti,like\nABCD,1", "row 2: mbti: must be four letters"),
        ("patience,like\n4,1", "row 2: patience: must be 1, 2 or 3"),
        ("first_token_s,like\n2,1", "row 2: tokens_per_s: is missing"),
        ("tokens_per_s,pause_duration_s,like\n20,3,1", "row 2: pause_position: is missing"),
        ("user_id,stars\nu,3", "has no ratings: it needs one of the columns overall_rating"),
    ],
)
def test_a_bad_row_is_named_by_file_and_line(tmp_path, text, message):
    with pytest.raises(InvalidArgumentError, match=f"bad.csv: {message}"):
        read(written(tmp_path, "bad.csv", text))


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (SITTING | {"results": [RESULT, RESULT | {"qos": None}]}, r"latency_pos: is missing \(in results\[1\]\)"),
        (msgspec.to_builtins(EXPORTED) | {"format_version": 99}, "format_version: is '99'"),
        (msgspec.to_builtins(EXPORTED) | {"overall_rating": 9}, "overall_rating: 9.0 is outside"),
        (msgspec.to_builtins(EXPORTED) | {"features": {"tokens": 5}}, "features: has no wait_s"),
    ],
)
def test_a_bad_record_is_named(tmp_path, record, message):
    with pytest.raises(InvalidArgumentError, match=f"bad.json: line 1: {message}"):
        read(written(tmp_path, "bad.json", json.dumps(record)))


def test_an_answer_in_two_exports_counts_once_as_last_read(tmp_path):
    changed = msgspec.json.encode(msgspec.structs.replace(EXPORTED, overall_rating=1)).decode()
    sources = Sources()
    sources.add_paths(
        [written(tmp_path, "a.jsonl", SAME_ANSWER["export.jsonl"]), written(tmp_path, "b.jsonl", changed)]
    )
    assert [answer.given[0] for answer in sources.answers] == [1]
    assert "1 repeats" in sources.notes[0]


def test_user_ids_that_differ_only_in_case_share_a_fold_and_are_noted(tmp_path):
    panel = Panel(read(written(tmp_path, "typed.csv", "user_id,like\nann,1\nAnn,0\nbo,1")).answers)
    assert (panel.ratings.rater.tolist(), panel.ratings.person.tolist()) == ([0, 1, 2], [0, 0, 1])
    assert any("typed.csv: row 3" in note for note in assumptions(panel, 200, False))


def test_sittings_with_the_same_traits_are_one_person(tmp_path):
    for number, change in enumerate(({}, {}, {"gender": 2})):
        written(tmp_path, f"{number}.json", json.dumps(SITTING | change | {"experiment id": number}))
    answers = read(tmp_path).answers
    assert len({answer.rater for answer in answers}) == 3
    assert answers[0].person == answers[1].person != answers[2].person
