import json

import lightgbm
import numpy as np
import pytest

from legato.errors import InvalidArgumentError
from legato.values import Scores
from legato_model import trees
from legato_model.columns import TARGETS, Column
from legato_model.manifest import Manifest
from legato_model.model import Model
from tests.support.models import model_with_trees, random_boosters, random_rows


@pytest.fixture(scope="module")
def model():
    return model_with_trees(7)


@pytest.mark.parametrize("leaves", [2, 16])
def test_the_compiled_scorer_equals_lightgbm_with_missing_values(leaves):
    boosters = list(random_boosters(9, leaves).values())
    rows = random_rows(500, seed=1)
    rows[np.random.default_rng(0).random(rows.shape) < 0.2] = np.nan
    expected = np.transpose([booster.predict(rows) for booster in boosters])
    np.testing.assert_allclose(trees.tree_sums(trees.build_forest(boosters), rows), expected, atol=1e-12)


def test_one_row_is_scored_exactly_as_in_a_batch(model, shipped_model):
    rows = random_rows(200, seed=2)
    rows[::2, Column.WAIT_S] *= 100
    for served in (model, shipped_model):
        scores, flags = zip(*map(served.score_row, np.asfortranarray(rows)), strict=True)
        assert list(scores) == [Scores(*row) for row in served.score(rows)]
        assert list(flags) == served.out_of_range(rows).tolist()


def test_a_split_on_being_missing_alone_is_served():
    rows = random_rows(500)
    missing = np.isnan(rows[:, Column.JUDGING]) * 1.0
    model = Model.build(Manifest(), {"overall": lightgbm.train({"verbose": -1}, lightgbm.Dataset(rows, missing), 1)})
    assert np.corrcoef(trees.tree_sums(model.tables.forest, rows)[:, 0], missing)[0, 1] == pytest.approx(1)


def test_the_check_at_load_catches_a_wrong_table():
    boosters = list(random_boosters(5).values())
    forest = trees.build_forest(boosters)
    forest.leaves[:16] += 1e-6
    with pytest.raises(InvalidArgumentError, match="disagrees with LightGBM"):
        trees.check_forest(forest, boosters)


def test_trees_that_the_scorer_cannot_hold_are_refused():
    with pytest.raises(InvalidArgumentError, match="leaves in one tree is outside 1 to 16"):
        Model.build(Manifest(), random_boosters(2, leaves=31))
    narrow = lightgbm.train({"verbose": -1}, lightgbm.Dataset(random_rows(99)[:, :3], np.arange(99)), 1)
    with pytest.raises(InvalidArgumentError, match="has 3 features"):
        Model.build(Manifest(), {"overall": narrow})


def test_a_saved_model_loads_the_same_even_after_a_windows_checkout(model, tmp_path):
    model.save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"model.json", *(f"{target}.txt" for target in TARGETS)}
    for path in tmp_path.iterdir():
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    loaded = Model.load(tmp_path)
    assert loaded.version == model.version
    np.testing.assert_array_equal(loaded.score(random_rows(50)), model.score(random_rows(50)))


def edit_manifest(**changes):
    return lambda text: json.dumps(json.loads(text) | changes)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("overall.txt", lambda text: text[: len(text) // 2], "overall.txt: is missing or damaged"),
        ("model.json", lambda text: text[:40], "model.json: .*truncated"),
        ("model.json", edit_manifest(format_version=9), "has format 9"),
        ("model.json", edit_manifest(alpha=dict.fromkeys(TARGETS, 2)), r"alpha.overall: 2.0 is outside 0 to 1"),
        ("model.json", edit_manifest(parameters={}), "parameters: missing"),
    ],
)
def test_a_damaged_folder_is_refused_by_name(model, tmp_path, name, damage, message):
    model.save(tmp_path)
    (tmp_path / name).write_text(damage(model.files[name]))
    with pytest.raises(InvalidArgumentError, match=message):
        Model.load(tmp_path)


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(InvalidArgumentError, match=r"model\.json: is missing"):
        Model.load(tmp_path / "nowhere")
