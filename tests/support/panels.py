"""Simulated panels, for tests and benchmarks only. No person gave these ratings, and every file says so.

The truth is written in QoNext's own factors, and differs from the prior in size and in shape: speed acts through an
S-curve on its logarithm; a pause costs by the square of its length, and most in the middle of the answer; delivery is
subtracted where the prior multiplies; and a wrong answer seems slower.
"""

import itertools
import json
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from legato.values import BatchPredictRequest
from legato_lab.tables import write_csv
from legato_model.rows import batch_rows

BIAS_SD, NOISE_SD, TOUCHINESS_SD = 0.5, 0.7, 0.2
TOKENS = 200
CATEGORIES = ("Knowledge & Reasoning", "Simulated category B", "Simulated category C")


class Conditions(NamedTuple):
    accuracy: np.ndarray
    density: np.ndarray
    s_per_token: np.ndarray
    position: np.ndarray
    pause_s: np.ndarray

    def rows(self):
        """As Legato's features, for a reader with no profile."""
        count = len(self.accuracy)
        batch = BatchPredictRequest(
            accuracy=self.accuracy.tolist(),
            density=self.density.tolist(),
            tokens=[TOKENS] * count,
            tokens_per_s=(1 / self.s_per_token).tolist(),
            pause_position=self.position.tolist(),
            pause_duration_s=self.pause_s.tolist(),
        )
        return batch_rows(batch)


def grid(
    accuracy=(0, 1), density=(0, 1), s_per_token=(0.01, 0.05, 0.1), position=(0, 0.25, 0.5, 0.75), pause_s=(3, 5, 7)
):
    """By default, QoNext's design."""
    return Conditions(*np.array(list(itertools.product(accuracy, density, s_per_token, position, pause_s)), float).T)


QONEXT = grid()


def truth(c, touchiness=1.0):
    """Overall, content and responsiveness, before a rater's bias and noise. `touchiness` scales the cost of a pause."""
    slow = expit(3 * np.log(c.s_per_token / 0.06))
    pause = touchiness * (c.pause_s / 7) ** 2 * (0.35 + 0.65 * np.sin(np.pi * c.position))
    content = 1.7 + 2.0 * c.accuracy + 0.2 * c.density + 0.7 * c.accuracy * c.density
    overall = content + 0.3 - (0.5 + 0.6 * c.accuracy) * slow - 0.9 * pause
    responsiveness = 4.6 + 0.2 * c.accuracy - 2.4 * slow - 1.3 * pause
    return np.column_stack([overall, content, responsiveness])


def true_mos(c):
    """The mean of the whole ratings, 1 to 5, that endless unseen raters would give."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(9)
    sd = np.hypot(BIAS_SD, NOISE_SD)
    means = [1 + sum(ndtr((truth(c, 1 + TOUCHINESS_SD * z) - cut) / sd) for cut in (1.5, 2.5, 3.5, 4.5)) for z in nodes]
    return np.average(means, axis=0, weights=weights)


def _rated(random, latent):
    return np.clip(np.round(latent + random.normal(0, NOISE_SD, latent.shape)), 1, 5).astype(int)


def write_qonext(folder, *, ratings, raters, seed, design=QONEXT, introverts_mind=1.0, careless=0):
    """QoNext's layout. Introverts mind a pause `introverts_mind` times as much, and `careless` raters guess."""
    random = np.random.default_rng(seed)
    (folder / "data").mkdir(parents=True)
    for rater in range(raters):
        mbti = "".join(random.choice(list(pair)) for pair in ("EI", "NS", "TF", "JP"))
        touchiness = random.normal(1, TOUCHINESS_SD) * introverts_mind ** (0.5 if mbti[0] == "I" else -0.5)
        drawn = random.integers(len(design.accuracy), size=ratings // raters + (rater < ratings % raters))
        shown = Conditions(*(factor[drawn] for factor in design))
        given = _rated(random, truth(shown, touchiness) + random.normal(0, BIAS_SD))
        if rater < careless:
            given = random.integers(1, 6, given.shape)
        results = [
            {
                "dialog_id": index + 1,
                "exp_order": index + 1,
                "content": {"density": density, "accuracy": accuracy, "category": CATEGORIES[index % len(CATEGORIES)]},
                "qos": {"latency_pos": position, "latency_time": pause_s, "speed": s_per_token},
                "rating": dict(zip(("total", "content", "speed"), given[index].tolist(), strict=True), label=""),
            }
            for index, (accuracy, density, s_per_token, position, pause_s) in enumerate(zip(*shown, strict=True))
        ]
        sitting = {
            "experiment id": 100 + rater,
            "experiment time": "20250101_000000",
            "gender": int(random.integers(1, 3)),
            "patience": int(random.integers(1, 4)),
            "mbti": mbti,
            "simulated": True,
            "results": results,
        }
        (folder / "data" / f"{100 + rater}.json").write_text(json.dumps(sitting, indent=1))
    return folder


def write_table(path, **columns):
    count = len(next(iter(columns.values())))
    columns = {name: np.asarray(values).tolist() for name, values in columns.items()} | {"simulated": ["yes"] * count}
    with path.open("w", newline="") as file:
        write_csv(file, list(columns), zip(*columns.values(), strict=True))
    return path


def like_chance(overall):
    """Lopsided, where the model's link is logistic."""
    return 1 - np.exp(-np.exp(0.9 * (overall - 2.9)))


def write_likes(path, *, thumbs, users, seed):
    """QoNext's design, with a thumb in place of the ratings."""
    random = np.random.default_rng(seed)
    drawn, user = random.integers(len(QONEXT.accuracy), size=thumbs), random.integers(users, size=thumbs)
    shown = Conditions(*(factor[drawn] for factor in QONEXT))
    liked = random.random(thumbs) < like_chance(truth(shown)[:, 0] + random.normal(0, BIAS_SD, users)[user])
    return write_table(path, user_id=user, **_factor_columns(shown), verdict=np.where(liked, "like", "dislike"))


def true_like_chance(c):
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    return np.average([like_chance(truth(c)[:, 0] + BIAS_SD * z) for z in nodes], axis=0, weights=weights)


def write_production(path, *, answers, seed, name_backends=True):
    """2% of answers get a thumb, and only those are written. The slower backend is right more often, unrecorded."""
    random = np.random.default_rng(seed)
    careful, user = random.random(answers) < 0.5, random.integers(answers // 25, size=answers)
    shown = Conditions(
        accuracy=1.0 * (random.random(answers) < np.where(careful, 0.95, 0.6)),
        density=np.ones(answers),
        s_per_token=np.where(careful, 1 / 14, 1 / 50) * random.lognormal(0, 0.3, answers),
        position=random.choice([0, 0.25, 0.5, 0.75], answers),
        pause_s=np.where(random.random(answers) < 0.3, random.uniform(1, 7, answers), 0),
    )
    liked = random.random(answers) < like_chance(truth(shown)[:, 0] + random.normal(0, BIAS_SD, answers)[user])
    columns = {"user_id": user, **_factor_columns(shown), "verdict": np.where(liked, "like", "dislike")}
    del columns["accuracy"], columns["density"]
    if name_backends:
        columns["backend"] = np.where(careful, "slow-and-good", "fast-and-poor")
    thumbed = random.random(answers) < 0.02
    return write_table(path, **{name: values[thumbed] for name, values in columns.items()})


def write_experiment(path, *, users, lift, seed, holdout_share=0.2):
    """A holdout experiment in which a few users give most ratings. Pacing adds `lift` to the mean rating."""
    random = np.random.default_rng(seed)
    user = np.repeat(np.arange(users), np.ceil(random.lognormal(1, 1, users)).astype(int))
    paced = (random.random(users) >= holdout_share)[user]
    # A share of 4 steps, so that the planted lift is exact and no rating is clipped.
    share = 0.2 + 0.55 * random.beta(2, 2, users)[user] + paced * lift / 4
    arm = np.where(paced, "paced", "holdout")
    return write_table(path, user_id=user, arm=arm, overall_rating=1 + random.binomial(4, share))


def _factor_columns(shown):
    return {
        "accuracy": shown.accuracy,
        "density": shown.density,
        "tokens": np.full(len(shown.accuracy), TOKENS),
        "tokens_per_s": 1 / shown.s_per_token,
        "pause_position": shown.position,
        "pause_duration_s": shown.pause_s,
    }
