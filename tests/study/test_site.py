import csv
import io
import json
import re
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from legato.errors import InvalidArgumentError
from legato.values import Profile
from legato_lab.study import database as database_module
from legato_lab.study.database import StudyDatabase
from legato_lab.study.records import Rating
from tests.study.scripted import Scripted, eventually, running_site, stimuli

GRADES = {"overall": 3, "content": 3, "responsiveness": 3}


def test_a_rating_reaches_the_service_with_the_real_times_and_no_backend(start_site, stored):
    site = start_site()
    person = Scripted(site).join()
    person.watch(1, late_s=0.2)
    person.rate(1, grade=4)

    [answer], trial = stored(site), site.database.snapshot()[1][0]
    designed_s = trial.condition.pause_s if trial.condition.pattern.positions == (0,) else 0
    assert (answer.overall_rating, answer.content_rating, answer.responsiveness_rating) == (4, 4, 2)
    assert (answer.mbti, answer.patience, answer.backend) == ("ENFP", "low", "")
    assert answer.accuracy == site.database.design.stimuli[trial.stimulus].right
    assert answer.features["wait_s"] == pytest.approx(designed_s + 0.2)


def test_repeated_calls_count_once(start_site, stored):
    site = start_site()
    person = Scripted(site)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: person.join(), range(4)))
        person.watch(1)
        steps = list(threads.map(lambda _: person.rate(1, grade=5), range(4)))
    assert person.rate(1, grade=1)["already_rated"]
    assert not any("already_rated" in step for step in steps)

    assert {step["trial"] for step in steps} == {2}
    assert site.progress()["joined"] == 1
    assert [answer.overall_rating for answer in stored(site)] == [5]


def test_the_study_survives_a_restart_and_ratings_wait_for_the_service(tmp_path, start_service):
    path, service = tmp_path / "study.sqlite3", start_service()
    service.stop()
    with running_site(path, service.address, stimuli=stimuli(), trials=2) as site:
        person, key = Scripted(site).join(), site.key
        person.watch(1)
        person.rate(1, comment="Kept")
        left_at = person.watch(2)
        assert eventually(lambda: site.progress()["problems"].get("ratings"))

    with running_site(path, service.address) as site:
        person = Scripted(site, person.token)
        assert (person.call("step"), site.key) == (left_at, key)
        assert person.rate(2)["rated"] == 2
        assert (site.progress()["unsent"], site.progress()["comments"][0]["text"]) == (2, "Kept")
        service = start_service(port=service.port)
        eventually(lambda: not site.progress()["unsent"] and not site.progress()["problems"])
    assert [bool(answer.features) for answer in service.engine.store.answers.rated()] == [True, True]


def test_a_rating_that_waited_for_days_keeps_its_timing(tmp_path, monkeypatch, start_site, stored):
    with StudyDatabase(tmp_path / "study.sqlite3", {"stimuli": stimuli(), "trials": 2, "speeds": (9.0,)}) as database:
        monkeypatch.setattr(database_module, "time", SimpleNamespace(time=lambda: time.time() - 3 * 86_400))
        database.join("token", Profile())
        database.watched(1, 1, [cue.at_s for cue in database.play(1, 1)])
        database.rate(1, 1, Rating(**GRADES))
    [answer] = stored(start_site(speeds=(9.0,), pauses=database.design.pauses))
    assert answer.features["tokens"] > 0


def test_withdrawing_erases_a_participant_here_and_in_the_service(start_site, stored):
    site = start_site()
    leaver, stayer = Scripted(site).join(mbti="ISTJ"), Scripted(site).join()
    for person, comment in ((leaver, "My secret"), (stayer, "")):
        person.watch(1)
        person.rate(1, comment=comment)
    assert len(stored(site)) == 2
    leaver.call("withdraw")

    assert [answer.mbti for answer in stored(site)] == ["ENFP"]
    assert not re.search(b"My secret|ISTJ", site.database.path.read_bytes())
    assert leaver.call("step") == leaver.call("withdraw") == leaver.rate(1) == {"step": "withdrawn"}
    assert Scripted(site).send("withdraw").status_code == 401


def test_an_erasure_that_waits_is_named_as_one(start_site, start_service):
    service = start_service()
    site = start_site(service.address)
    person = Scripted(site).join()
    service.stop()
    person.call("withdraw")
    assert list(eventually(lambda: site.progress()["problems"])) == ["erasures"]
    assert site.progress()["unerased"] == 1


def test_the_design_is_fixed_once_someone_has_joined(tmp_path):
    path = tmp_path / "study.sqlite3"
    with StudyDatabase(path, {"trials": 3}):
        pass
    with StudyDatabase(path, {"trials": 4}) as database:
        database.join("token", Profile())
    with pytest.raises(InvalidArgumentError, match="its trials cannot change"):
        StudyDatabase(path, {"trials": 5, "seed": 0})
    with StudyDatabase(path) as database:
        assert database.design.trials == 4
    assert not path.stat().st_mode & 0o077


def test_another_file_is_not_taken_for_a_study(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other")) as other:
        other.execute("CREATE TABLE things (name)")
    (tmp_path / "text").write_text("question,answer\n" * 100)
    for name, message in (("other", "not a study's"), ("text", "cannot be opened as a study")):
        with pytest.raises(InvalidArgumentError, match=message):
            StudyDatabase(tmp_path / name)


def test_a_participant_is_told_nothing_of_the_condition(start_site):
    person = Scripted(start_site(trials=7)).join()
    replies = []
    for trial in range(1, 8):
        replies += [person.call("step"), *person.call("play", trial=trial)["cues"], person.watch(trial)]
        assert person.call("play", trial=trial + 1) == {"cues": None}
        person.rate(trial)
    assert set().union(*replies) == {"step", "code", "trial", "question", "monospace", "answer", "at_s", "text"}
    assert not re.search("wrong|right|wordy|dense|pause|burst", json.dumps(replies))


def test_bad_calls_are_refused_with_their_cause(start_site):
    site = start_site()
    person = Scripted(site).join()
    count = len(person.call("play", trial=1)["cues"])
    for name, body, message in [
        ("join", {"consent": False, "patience": "low"}, "consent: is needed"),
        ("join", {"consent": True, "patience": "low", "mbti": "ABCD"}, "mbti: must be four letters"),
        ("rate", {"trial": 1, "rating": GRADES}, "has not been watched"),
        ("rate", {"trial": 1, "rating": GRADES | {"content": 6}}, "content: 6 is outside 1 to 5"),
        ("rate", {"trial": 1, "rating": GRADES | {"comment": "x" * 2001}}, "2001 is outside 0 to 2,000"),
        ("watched", {"trial": 1, "hidden": False, "shown_s": [0]}, "shown_s: has 1 values"),
        ("watched", {"trial": 1, "hidden": False, "shown_s": [1] + [0] * (count - 1)}, "runs backwards"),
        ("watched", {"trial": 1, "hidden": False, "shown_s": [0] * 600_000}, "larger than 1 MB"),
    ]:
        reply = person.send(name, **body)
        assert reply.is_client_error
        assert message in reply.json()["error"]
    assert Scripted(site).send("play", trial=1).status_code == 401
    assert person.call("step")["step"] == "watch"


def test_only_the_organiser_gets_the_organiser_s_data(start_site):
    site = start_site()
    gets = [("GET", name) for name in ("study/progress", "study/trials.csv", "study/qonext.zip", "playground/backends")]
    for method, name in [
        *gets,
        ("POST", "study/erase"),
        ("POST", "playground/play"),
        ("POST", "playground/recordings"),
    ]:
        for headers in ({}, {"Authorization": f"Bearer {Scripted(site).join().token}"}):
            assert site.http.request(method, f"/api/private/{name}", headers=headers).status_code == 401
    assert all(site.organiser(name).is_success for _, name in gets)


def test_other_sites_and_unknown_names_are_refused(start_site):
    site = start_site(hosts=["Study.example"])
    for headers, status in [
        ({"Host": f"localhost:{site.port}"}, 200),
        ({"Host": "study.example", "Origin": "https://study.example"}, 200),
        ({"Host": f"rebound.example:{site.port}"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ]:
        assert site.http.get("/api/study/step", headers=headers).status_code == status, headers
    linked = site.http.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert linked.is_success
    assert linked.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")


def test_a_comment_stays_text_in_a_spreadsheet(start_site):
    site = start_site()
    person = Scripted(site).join()
    person.watch(1)
    person.rate(1, comment='=1+1, "é"\nmore')
    [row] = csv.DictReader(io.StringIO(site.organiser("study/trials.csv").content.decode("utf-8-sig")))
    assert row["comment"] == '\'=1+1, "é"\nmore'
