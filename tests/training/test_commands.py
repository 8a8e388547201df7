"""`legato train` and `legato lift`, as users run them. Ratings are simulated unless they come from `shared`."""

import csv
import json

import numpy as np
import pytest

import legato
from legato.values import Origin
from legato_cli.main import main
from legato_lab.training.results import Agreement
from legato_lab.training.text import agreement_rows
from legato_model.model import Model
from legato_service.server import RunningServer
from legato_service.settings import Settings
from tests.support import panels
from tests.support.browser import browser, page  # noqa: F401
from tests.support.report_pages import look_at
from tests.training import claims


def train(path, out, *options):
    assert main(["train", str(path), "--out", str(out), *options]) == 0
    return json.loads((out / "metrics.json").read_text())


def test_a_qonext_folder_gives_a_model_its_figures_and_a_report(tmp_path, capsys, page):  # noqa: F811
    design = panels.grid(position=(0, 0.5), pause_s=(3, 7))
    folder = panels.write_qonext(tmp_path / "QoNext", ratings=600, raters=20, seed=0, design=design)
    metrics = train(folder, tmp_path / "out")
    manifest = Model.load(tmp_path / "out").manifest
    assert manifest.basis.content == manifest.basis.delivery == Origin.SIMULATED_RATINGS
    assert manifest.metrics["overall.rmse"] < manifest.metrics["shipped.overall.rmse"]
    assert "assumed 200 tokens" in capsys.readouterr().out
    views = metrics["unseen_raters"]["overall"]
    assert list(views["as_given"]) == ["legato", "shipped", "prior", "linear", "lightgbm", "neural"]
    errors = [views[view]["legato"]["rmse"] for view in ("as_given", "bias_removed", "condition_means")]
    assert errors == sorted(errors, reverse=True)
    assert [held["factor"] for held in metrics["unseen_levels"]] == ["Speed, tokens/s"]
    assert max(metrics["ablation"], key=lambda left: left["rmse_without"])["factor"] == "Accuracy"

    with (tmp_path / "out" / "held-out.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["target"] == "overall"]
    assert len({(row["user_id"], row["fold"]) for row in rows}) == 20
    error = np.sqrt(np.mean([(float(row["legato"]) - float(row["given"])) ** 2 for row in rows]))
    assert error == pytest.approx(manifest.metrics["overall.rmse"], abs=1e-3)
    text = look_at(page, tmp_path / "out" / "report.html", plots=6)
    for heading in ("simulated", "unseen levels", "by factor level", "one factor", "Principal", "MBTI axis"):
        assert heading in text
    assert "rank correlation (SRCC)" in text


def test_the_shipped_model_is_never_called_best_on_unseen_raters():
    figures = {"legato": Agreement(9, 1.0, 0.3, 0.3, 0.3), "shipped": Agreement(9, 0.5, 0.9, 0.9, 0.9)}
    assert agreement_rows(figures) == [
        ["This model", "▸ 0.300", "▸ 0.300", "▸ 0.300", "▸ 1.000"],
        ["Shipped model*", "0.900", "0.900", "0.900", "0.500"],
    ]


def test_a_pilot_says_what_it_could_not_validate_and_is_repeatable(tmp_path):
    table = tmp_path / "<b>pilot.csv"
    table.write_text(
        "user_id,tokens_per_s,overall_rating,like\n=1+1,10,2,no\n=1+1,50,4,yes\nb,10,3,\nb,50,5,yes\nb,9,,\n"
    )
    metrics = train(table, tmp_path / "first")
    train(table, tmp_path / "second")
    for file in (tmp_path / "first").iterdir():
        assert file.read_bytes() == (tmp_path / "second" / file.name).read_bytes()
    assert any("too little to validate on" in warning for warning in metrics["warnings"])
    assert any("pilot.csv: row 6" in note for note in metrics["assumptions"])
    assert "like.log_loss" in Model.load(tmp_path / "first").manifest.metrics
    assert '"\'=1+1"' in (tmp_path / "first" / "held-out.csv").read_text()
    assert "<b>pilot" not in (tmp_path / "first" / "report.html").read_text()


def test_one_rating_gives_a_model_with_no_figures(tmp_path):
    (tmp_path / "one.csv").write_text("content_rating\n4\n")
    metrics = train(tmp_path / "one.csv", tmp_path / "out", "--simulated")
    assert metrics["warnings"][0].startswith("Nothing could be validated on unseen raters")
    assert (metrics["simulated"], Model.load(tmp_path / "out").manifest.metrics) == (True, {})


def test_a_run_replaces_an_earlier_model_and_no_other_file(tmp_path, capsys):
    table, notes = tmp_path / "one.csv", tmp_path / "content.txt"
    table.write_text("content_rating\n4\n")
    assert main(["train", str(tmp_path), "--out", str(tmp_path)]) == 2
    assert "is where the ratings are read from" in capsys.readouterr().err
    notes.write_text("mine")
    assert main(["train", str(table), "--out", str(tmp_path)]) == 2
    assert "content.txt would be lost" in capsys.readouterr().err
    assert notes.read_text() == "mine"
    Model.load().save(tmp_path / "earlier")
    assert train(table, tmp_path / "earlier")["model_version"] == Model.load(tmp_path / "earlier").version


def test_an_error_that_quotes_a_file_holds_no_control_codes(tmp_path, capsys):
    (tmp_path / "\x1b[2J.csv").write_text("a,b\n1,2\n")
    assert main(["lift", str(tmp_path)]) == 2
    assert "\ufffd[2J.csv: has no ratings" in capsys.readouterr().err


def test_train_and_lift_read_the_live_store(tmp_path, capsys):
    store = ["--sqlite-path", str(tmp_path / "store.db")]
    settings = Settings(port=0, sqlite_path=tmp_path / "store.db", holdout_share=0.5)
    with RunningServer(settings) as server, legato.Client(server.address, timeout_s=30) as client:
        assert main(["train", "--out", str(tmp_path / "out"), *store]) == 2
        assert "the store: has no ratings" in capsys.readouterr().err
        for user in range(70):
            ids, gap_s = {"user_id": f"u{user}", "answer_id": "a"}, (0.02, 0.2)[user % 2]
            timeline = legato.Timeline(times_s=[gap_s * n for n in range(1, 101)], tokens=[1] * 100)
            client.record_answer(**ids, backend="b", arrived=timeline)
            client.submit_feedback(**ids, feedback=legato.Feedback(overall=5 - 3 * (user % 2)))
    assert main(["train", "--out", str(tmp_path / "out"), "--simulated", "--json", *store]) == 0
    metrics = json.loads(capsys.readouterr().out)
    assert (metrics["answers"], metrics["unseen_raters"]["overall"]["as_given"]["legato"]["rmse"] < 0.5) == (70, True)
    assert main(["lift", "--json", *store]) == 0
    lift = json.loads(capsys.readouterr().out)["lifts"][0]
    assert (lift["paced"]["users"] + lift["holdout"]["users"], lift["verdict"]) == (70, "no difference shown")


@pytest.mark.parametrize(("planted", "verdict"), [(0.4, "paced is rated higher"), (0, "no difference shown")])
def test_lift_covers_what_was_planted(tmp_path, planted, verdict):
    lift = claims.overall_lift(panels.write_experiment(tmp_path / "arms.csv", users=600, lift=planted, seed=1))
    assert lift.interval[0] < planted < lift.interval[1]
    assert lift.verdict == verdict


def test_more_ratings_from_the_same_users_do_not_narrow_the_interval(tmp_path):
    path = panels.write_experiment(tmp_path / "arms.csv", users=200, lift=0, seed=1)
    once = claims.overall_lift(path)
    path.write_text(path.read_text() * 5)
    assert claims.overall_lift(path).interval == pytest.approx(once.interval)


def test_lift_gives_no_figure_on_too_little_data(tmp_path, capsys):
    path = panels.write_experiment(tmp_path / "arms.csv", users=30, lift=1, seed=1)
    assert claims.overall_lift(path).interval is None
    assert main(["lift", str(path)]) == 0
    assert "too little data" in capsys.readouterr().out


def test_the_shipped_model_is_what_expertqa_gives(shared, shipped_model):
    model, _ = claims.fitted(shared / "ratings" / "expertqa.csv")
    rows = panels.grid(accuracy=(0, 0.5, 0.9, 1), density=(0, 0.5, 1)).rows()
    np.testing.assert_allclose(model.score(rows), shipped_model.score(rows), atol=1e-3)


def test_twelve_qonext_rows_are_a_sanity_check(shared, tmp_path):
    metrics = train(shared / "ratings" / "qonext-12.csv", tmp_path)
    assert metrics["unseen_raters"]["overall"]["as_given"]["shipped"]["srcc"] > 0.5
    assert "12 answers from 3 people is too little" in metrics["warnings"][0]
