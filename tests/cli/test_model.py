"""`legato model`"""

import json

import pytest

from legato_cli.main import main
from legato_model.model import SHIPPED
from tests.support.service_inputs import model_scoring


@pytest.fixture
def legato_model(tmp_path, capsys):
    (tmp_path / "store.sqlite3").touch()

    def run(*words, status=0):
        assert main(["model", *map(str, words), "--sqlite-path", str(tmp_path / "store.sqlite3")]) == status
        return "".join(capsys.readouterr())

    return run


def test_publish_list_and_rollback(legato_model, tmp_path, shipped_model):
    def current():
        return [row["version"] for row in json.loads(legato_model("list", "--json")) if row["current"]]

    worse = model_scoring(1.2)
    worse.save(tmp_path / "worse")
    assert "validates worse" in legato_model("publish", tmp_path / "worse", status=2)
    assert current() == [shipped_model.version]
    assert f"Published {worse.version}" in legato_model("publish", tmp_path / "worse", "--force")
    assert current() == [worse.version]
    assert ["current", worse.version] in [line.split()[:2] for line in legato_model("list").splitlines()]
    assert "the shipped model" in legato_model("rollback")
    assert current() == [shipped_model.version]


def test_force_does_not_publish_a_damaged_model(legato_model, tmp_path):
    model_scoring(0.5).save(tmp_path / "model")
    manifest = tmp_path / "model" / "model.json"
    manifest.write_text(manifest.read_text()[:200])
    assert "not a usable model folder" in legato_model("publish", tmp_path / "model", "--force", status=2)
    assert len(json.loads(legato_model("list", "--json"))) == 1


@pytest.mark.parametrize("action", [["publish", str(SHIPPED)], ["list"], ["rollback"]], ids=lambda words: words[0])
def test_a_mistyped_store_is_not_taken_for_a_new_one(action, tmp_path, capsys):
    assert main(["model", *action, "--sqlite-path", str(tmp_path / "mistyped")]) == 2
    assert "no store is there" in capsys.readouterr().err
    assert main(["model", *action, "--redis-url", ""]) == 2
    assert "--redis-url: is empty" in capsys.readouterr().err
    assert not (tmp_path / "mistyped").exists()
