"""The ordinary regressions that a fitted model is compared with."""

import warnings

import lightgbm
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor

from legato_lab.training.panel import Panel
from legato_model.columns import Column, Floats
from legato_model.fitting.coverage import TASKS, TRAITS
from legato_model.fitting.ratings import LIKE

BASELINES = ("linear", "lightgbm", "neural")
# Early stopping sets a tenth of the rows aside, which is too noisy a guide below this many.
_FEWEST_TO_STOP_EARLY = 1000


def baseline_inputs(panel: Panel) -> Floats:
    """The factors, the length, the task and, last, the traits."""
    rows = panel.ratings.rows
    inputs = np.column_stack(
        [panel.scaled_factors, np.log(rows[:, Column.TOKENS]), np.nan_to_num(rows[:, (*TASKS, *TRAITS)])]
    )
    standardised: Floats = (inputs - inputs.mean(axis=0)) / np.maximum(inputs.std(axis=0), 1e-6)
    return standardised


def predict_baseline(name: str, inputs: Floats, given: Floats, unseen: Floats, channel: int, seed: int) -> Floats:
    """Fits one of BASELINES to `inputs` and `given`, and predicts the `unseen` inputs."""
    level = given.mean()
    if len(given) < 2:
        predicted = np.zeros(len(unseen))
    elif name == "linear":
        predicted = Ridge().fit(inputs, given - level).predict(unseen)
    elif name == "lightgbm":
        # LightGBM's defaults, but for what makes it repeatable and quiet.
        settings = {"seed": seed, "deterministic": True, "force_col_wise": True, "num_threads": 1, "verbosity": -1}
        booster = lightgbm.train(settings, lightgbm.Dataset(inputs, given - level))
        predicted = np.asarray(booster.predict(unseen, num_threads=1))
    else:
        large = len(given) >= _FEWEST_TO_STOP_EARLY
        network = MLPRegressor(
            hidden_layer_sizes=(32,),
            alpha=0.1 if large else 3.0,
            batch_size=min(len(given), 512),
            learning_rate_init=0.01,
            early_stopping=large,
            n_iter_no_change=4 if large else 10,
            random_state=seed,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            predicted = network.fit(inputs, given - level).predict(unseen)
    clipped: Floats = np.clip(predicted + level, *((0, 1) if channel == LIKE else (1, 5)))
    return clipped
