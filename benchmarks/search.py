"""How far the controller's plans fall short of the best on their grid: python -m benchmarks.search [STATES]."""

import itertools
import math
import random
import sys
import tempfile
from pathlib import Path

import numba

from legato.values import Content, Latency, Limits, Patience, Profile
from legato_controller.forecast import Forecaster
from legato_controller.objective import WORST, evaluate, prepare
from legato_controller.scenarios import scenarios
from legato_controller.search import search
from legato_controller.space import space_for
from legato_model.columns import Column
from legato_model.model import Model
from legato_model.rows import context_row
from tests.support.models import model_with_trees

prepare, evaluate = numba.njit(prepare), numba.njit(evaluate)
TARGET = 0.02


def shortfall(model: Model, seed: int) -> float:
    """In points of the search's own objective, for one random stalling backend and reader."""
    draw = random.Random(seed)
    stated = Latency(
        first_token_s=draw.uniform(0.2, 3),
        tokens_per_s=3 * 40 ** draw.random(),
        stalls_per_minute=draw.uniform(0.5, 25),
        stall_s=0.8 * 8 ** draw.random(),
        tokens=40 * 25 ** draw.random(),
        early_stall_share=draw.random() ** 3,
    )
    state = Forecaster().forecast(stated)
    profile = Profile(mbti=draw.choice(["ENFP", "ISTJ", None]), patience=draw.choice([*Patience, None]))
    context = context_row(Content(), profile)
    context[Column.TOKENS] = state.tokens
    space = space_for(model, context, state, profile, Limits(), 1.0)
    chosen = search(model.tables, context, *scenarios(state), space, 1.0)[0]

    work = prepare(model.tables, context, *scenarios(state), 1.0, space.lag_share)
    best, _, free_lag_s, *_ = evaluate(work, space.base, math.inf, WORST, 0.0)
    knobs = space.base.copy()
    for values in itertools.product(*(row[:size] for row, size in zip(space.values, space.sizes, strict=True))):
        knobs[space.knobs] = values
        best = max(best, evaluate(work, knobs, free_lag_s, WORST, 0.0).value)
    return best - evaluate(work, chosen, free_lag_s, WORST, 0.0).value


if __name__ == "__main__":
    from benchmarks.serving.workloads import write_full_size

    count = int(sys.argv[1]) if sys.argv[1:] else 200
    with tempfile.TemporaryDirectory() as folder:
        write_full_size(Path(folder))
        models = {"shipped": Model.load(), "full-size": Model.load(Path(folder, "model"))}
    for name, model in (models | {"600 random trees": model_with_trees(200)}).items():
        gaps = sorted(shortfall(model, seed) for seed in range(count))
        print(
            f"{name}: mean {sum(gaps) / count:.4f}, 95th percentile {gaps[count * 95 // 100]:.4f}, worst {gaps[-1]:.4f}"
            f" (target {TARGET})"
        )
