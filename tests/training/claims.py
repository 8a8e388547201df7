"""Measures each claim about training on one seed of a simulated panel. The tests and the benchmark share it."""

import lightgbm
import numpy as np

from legato.values import Latency, Origin, Profile
from legato_controller.forecast import Forecaster
from legato_controller.recommend import recommend
from legato_lab.lift.report import lift_of_ratings
from legato_lab.training.agreement import like_figures, rmse
from legato_lab.training.panel import Panel
from legato_lab.training.raters import screen
from legato_lab.training.sources import Sources
from legato_lab.training.validation import predict
from legato_model.fitting.fit import fit
from legato_model.fitting.ratings import LIKE
from legato_model.manifest import Manifest
from legato_model.model import Model
from tests.support import panels

STALLING = Forecaster().forecast(Latency(first_token_s=1.0, tokens_per_s=20, stalls_per_minute=6, stall_s=2.5))


def read(path):
    sources = Sources()
    sources.add_paths([path])
    return sources


def fitted(path):
    """As `legato train` fits, without its validation."""
    panel = screen(Panel(read(path).answers))[0]
    return fit(panel.ratings, origin=Origin.SIMULATED_RATINGS).model, panel


def errors_against_truth(model, panel):
    """RMSE of the overall score against the true MOS of unseen raters, over QoNext's 144 conditions.

    LightGBM is given the five factors alone. With the traits too it learns the raters' biases, and does worse.
    """
    true = panels.true_mos(panels.QONEXT)[:, 0]
    accuracy, density, s_per_token, position, pause_s = panels.QONEXT
    data = lightgbm.Dataset(panel.factors[:, :5], panel.ratings.given[:, 0])
    booster = lightgbm.train({"verbosity": -1, "num_threads": 1}, data)
    return {
        "legato": rmse(model.score(panels.QONEXT.rows())[:, 0], true),
        "prior": rmse(Model.build(Manifest()).score(panels.QONEXT.rows())[:, 0], true),
        "lightgbm": rmse(booster.predict(np.c_[accuracy, density, 1 / s_per_token, position, pause_s]), true),
    }


def calibration_error(model, thumbs=200_000):
    """On fresh thumbs from unseen users, so many that their own noise is under 0.003."""
    random = np.random.default_rng(0)
    drawn = random.integers(len(panels.QONEXT.accuracy), size=thumbs)
    liked = 1.0 * (random.random(thumbs) < panels.true_like_chance(panels.QONEXT)[drawn])
    return like_figures(predict(model, panels.QONEXT.rows())[drawn, LIKE], liked).calibration_error


def worth_of_speed(model):
    """The overall points between 10 and 50 tokens a second, for a typical answer with no pause."""
    slow, fast = model.score(panels.grid((0.9,), (0.85,), (0.1, 0.02), (0,), (0,)).rows())[:, 0]
    return fast - slow


def decisions(model):
    """For an introvert and an extravert on a stalling backend."""
    return [recommend(model, forecast=STALLING, profile=Profile(mbti=mbti)) for mbti in ("Ixxx", "Exxx")]


def overall_lift(path):
    return lift_of_ratings(read(path).answers).lifts[0]
