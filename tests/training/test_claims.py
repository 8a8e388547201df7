"""One quick seed of each claim, on simulated panels. benchmarks/training.py runs ten."""

import pytest

from legato_lab.training.analyses import trait_effects
from legato_lab.training.panel import Panel
from legato_lab.training.raters import screen
from legato_model.fitting.ratings import OVERALL, RESPONSIVENESS
from tests.support import panels
from tests.training import claims


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return claims.fitted(panels.write_qonext(tmp_path_factory.mktemp("large"), ratings=15_000, raters=75, seed=1))


def found_traits(panel):
    return {effect.trait for effect in trait_effects(panel, [OVERALL, RESPONSIVENESS]) if effect.found}


def test_many_ratings_halve_the_priors_error_and_match_lightgbm(large):
    errors = claims.errors_against_truth(*large)
    assert errors["legato"] <= min(errors["prior"] / 2, errors["lightgbm"])


def test_few_ratings_beat_lightgbm_clearly(tmp_path):
    errors = claims.errors_against_truth(*claims.fitted(panels.write_qonext(tmp_path, ratings=300, raters=10, seed=1)))
    assert errors["legato"] <= 0.7 * errors["lightgbm"]


def test_no_trait_is_reported_or_learnt_where_none_was_planted(large):
    model, panel = large
    assert found_traits(panel) == set()
    assert abs(model.manifest.parameters["extravert_pauses"]) < 0.15


def test_a_planted_trait_is_found_and_changes_plans(tmp_path, large):
    model, panel = claims.fitted(panels.write_qonext(tmp_path, ratings=3000, raters=50, seed=1, introverts_mind=3))
    assert found_traits(panel) == {"E/I"}
    introvert, extravert = claims.decisions(model)
    plain_introvert, plain_extravert = claims.decisions(large[0])
    assert introvert.unpaced.overall < extravert.unpaced.overall
    assert introvert.mean_lag_s - extravert.mean_lag_s > max(plain_introvert.mean_lag_s - plain_extravert.mean_lag_s, 0)


def test_likes_alone_are_calibrated(tmp_path, prior_model):
    model, _ = claims.fitted(panels.write_likes(tmp_path / "likes.csv", thumbs=10_000, users=2000, seed=1))
    assert claims.calibration_error(model) < 0.03 < claims.calibration_error(prior_model)


@pytest.mark.parametrize("named", [True, False])
def test_a_slow_backend_with_better_answers_does_not_teach_that_speed_is_free(tmp_path, prior_model, named):
    path = panels.write_production(tmp_path / "thumbs.csv", answers=200_000, seed=1, name_backends=named)
    model, panel = claims.fitted(path)
    slow, liked = panel.factors[:, 2] < 25, panel.ratings.given[:, 3]
    assert liked[slow].mean() > liked[~slow].mean() - 0.02, "the panel must hide the worth of speed"
    assert claims.worth_of_speed(model) > claims.worth_of_speed(prior_model) / 2


def test_screening_rejects_careless_raters_and_no_others(tmp_path):
    path = panels.write_qonext(tmp_path, ratings=2400, raters=30, seed=1, careless=2)
    panel, rejected, judged = screen(Panel(claims.read(path).answers))
    assert [rejection.rater.split()[0] for rejection in rejected] == ["100", "101"]
    assert (len(panel.answers), judged) == (2240, 30)
