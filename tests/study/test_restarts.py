"""A study's ratings stay in one store, and can be erased from it."""

import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from msgspec import structs

from legato import Client
from legato.errors import InvalidArgumentError
from legato.values import Feedback
from legato_cli.main import main
from legato_lab.study.database import StudyDatabase, erasure_code
from legato_lab.study.destination import Destination
from legato_lab.study.restart import choose_destination
from legato_service.settings import Settings
from legato_service.store import open_store
from tests.study.scripted import Scripted, eventually

# As after `make run`, which installs no extra.
WITHOUT_EXTRA = "import sys, legato_cli.main as m; sys.modules |= dict.fromkeys(m.LAB_PACKAGES); exit(m.command())"
REDIS = Destination(redis_url="redis://me:secret@127.0.0.1:1/2?sentinel_password=secret")


@contextmanager
def command(*options):
    words = [sys.executable, "-c", WITHOUT_EXTRA, "study", "--port", "0", "--allow-host", "study.example", *options]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = "".join(process.stdout.readline() for _ in range(8))
            port, key = re.search(r"http://study.example:(\d+)/playground#(\S+)", printed).groups()
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http:
                http.headers["Authorization"] = f"Bearer {key}"
                yield SimpleNamespace(http=http, printed=printed)
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.wait() == 0


@pytest.fixture
def old_study(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old")) as database:
        database.executescript(Path(__file__).with_name("format-1.sql").read_text())
    with StudyDatabase(tmp_path / "old") as database:
        yield database


def test_a_restart_with_no_options_erases_from_the_first_store(tmp_path, monkeypatch):
    def count_stored():
        with open_store(Settings(redis_url=None, sqlite_path=tmp_path / "store")) as store:
            return len(list(store.answers.rated()))

    monkeypatch.setenv("LEGATO_SQLITE_PATH", str(tmp_path / "default"))
    with command("--file", tmp_path / "study", "--sqlite-path", tmp_path / "store") as site:
        person = Scripted(site).join()
        person.watch(1)
        person.rate(1)
        played = site.http.post("/api/private/playground/play", json={"latency": {"tokens_per_s": 1000}})
        assert 1 < played.json()["paced"]["overall"] <= 5
        assert site.http.get("/api/private/study/progress").json()["invitation"].startswith("http://study.example:")
    with command("--file", tmp_path / "study") as site:
        assert f"Ratings go to SQLite at {tmp_path / 'store'}" in site.printed
        person = Scripted(site, person.token)
        person.watch(2)
        person.rate(2)
        eventually(lambda: count_stored() == 2)
        person.call("withdraw")
    assert count_stored() == 0
    assert not (tmp_path / "default").exists()


def test_a_token_that_cannot_erase_is_refused_at_the_start(tmp_path, start_service, capsys):
    (tmp_path / "tokens").mkdir()
    (tmp_path / "tokens" / "backend").write_text("b" * 64)
    service = start_service(tokens_dir=tmp_path / "tokens")
    study = ["study", "--port", "0", "--file", str(tmp_path / "study"), "--target", service.address]
    for options in ([], ["--token-file", str(tmp_path / "tokens" / "backend")]):
        assert main([*study, *options]) == 2
        assert "would not erase those who leave" in capsys.readouterr().err


def test_another_place_is_refused_unless_the_store_has_moved(old_study):
    kept = Destination(target="127.0.0.1:1", access={"tls": True, "token_file": "/token"})
    old_study.set_destination(kept)
    assert choose_destination(old_study, REDIS, named=False, moved=False) == kept
    assert choose_destination(old_study, Destination(target=kept.target), named=True, moved=False) == kept
    with pytest.raises(InvalidArgumentError, match=r"ratings go to the service at 127\.0\.0\.1:1, and could not be"):
        choose_destination(old_study, REDIS, named=True, moved=False)
    assert choose_destination(old_study, REDIS, named=True, moved=True) == REDIS


def test_a_redis_password_is_not_kept_and_a_store_that_is_gone_is_not_made_again(old_study, tmp_path):
    absent = Destination(sqlite_path=str(tmp_path / "absent"))
    old_study.set_destination(REDIS)
    assert b"secret" not in old_study.path.read_bytes()
    assert choose_destination(old_study, REDIS, named=False, moved=False) == REDIS
    with pytest.raises(InvalidArgumentError, match="--redis-url: is needed"):
        choose_destination(old_study, absent, named=False, moved=False)
    old_study.set_destination(absent)
    with pytest.raises(InvalidArgumentError, match="store is gone"):
        choose_destination(old_study, REDIS, named=False, moved=False)


def test_a_study_of_format_1_opens_whole(old_study):
    [person], (rated, waiting) = old_study.snapshot()
    assert (person.number, rated.rating.comment, waiting.stage) == (1, "Simulated", "waiting")
    assert old_study.participant_with("a" * 32) == old_study.participant_with_code(erasure_code("a" * 32)) == 1
    [stimulus] = old_study.design.stimuli
    indented = structs.replace(stimulus, answer=f"    {stimulus.answer}")
    assert old_study.design_with({"stimuli": [indented]}) == old_study.design


def test_a_study_of_format_1_takes_the_default_store_only_if_its_ratings_are_there(old_study, start_service):
    service = start_service()
    default = Destination(sqlite_path=str(service.settings.sqlite_path))
    with pytest.raises(InvalidArgumentError, match="name their place once"):
        choose_destination(old_study, default, named=False, moved=False)
    with Client(service.address, timeout_s=30) as client:
        client.submit_feedback(user_id=old_study.user_id(1), answer_id="a", feedback=Feedback(overall=4))
    assert choose_destination(old_study, default, named=False, moved=False) == default
