"""A model with trees on every target, fitted to random monotone nonsense. The promises must hold for it too."""

import lightgbm
import numpy as np

from legato_model.columns import FIRST_DELIVERY, MONOTONE, NAMES, TARGETS, WIDTH, Column
from legato_model.manifest import Manifest
from legato_model.model import Model


def random_rows(count, seed=0):
    random = np.random.default_rng(seed)
    rows = random.random((count, WIDTH))
    rows[:, Column.EXTRAVERSION : Column.PATIENCE + 1] = random.choice([-1, 1, np.nan], (count, 5))
    rows[:, Column.READING_SPEED : Column.TOKENS] += 0.5
    rows[:, Column.TOKENS] *= 600
    rows[:, FIRST_DELIVERY:] = random.exponential(2, (count, WIDTH - FIRST_DELIVERY))
    rows[:, Column.PACE_S_PER_TOKEN] /= 20
    return rows


def random_boosters(trees, leaves=15, seed=0):
    rows, random = random_rows(4000, seed), np.random.default_rng(seed)
    scaled = np.nan_to_num(rows, nan=0.3) / np.nanstd(rows, axis=0)
    settings = {"num_leaves": leaves, "monotone_constraints": MONOTONE, "num_threads": 1, "verbose": -1}
    boosters = {}
    for target in TARGETS:
        noisy = scaled @ (random.random(WIDTH) * np.where(MONOTONE, MONOTONE, 0.5)) + random.normal(size=len(rows))
        labels = 0.3 * (noisy - noisy.mean()) / noisy.std()
        data = lightgbm.Dataset(rows, labels, feature_name=list(NAMES), params={"verbose": -1})
        boosters[target] = lightgbm.train(settings | {"learning_rate": 4 / trees}, data, trees)
    return boosters


def model_with_trees(trees_per_target=20):
    return Model.build(Manifest(origin="Random trees, for tests."), random_boosters(trees_per_target))
