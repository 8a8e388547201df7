"""The figures of docs/training.md that come from simulated panels: `python -m benchmarks.training`."""

import argparse
import contextlib
import io
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from legato_cli.main import main as legato
from legato_lab.training.analyses import trait_effects
from legato_model.fitting.ratings import OVERALL, RESPONSIVENESS
from legato_model.manifest import Manifest
from legato_model.model import Model
from tests.support import panels
from tests.training import claims

PLANTED_LIFT = 0.2
# Coverage cannot be told from ten draws, and these are cheap.
EXPERIMENTS_PER_SEED = 20


def one_seed(folder, seed):
    figures = {}
    for ratings, raters in ((15_000, 75), (300, 10)):
        model, panel = claims.fitted(
            panels.write_qonext(folder / str(ratings), ratings=ratings, raters=raters, seed=seed)
        )
        figures |= {f"{ratings} ratings: error, {k}": v for k, v in claims.errors_against_truth(model, panel).items()}
        found = [effect for effect in trait_effects(panel, [OVERALL, RESPONSIVENESS]) if effect.found]
        figures[f"{ratings} ratings: a trait reported, none planted"] = bool(found)

    model, panel = claims.fitted(
        panels.write_qonext(folder / "ie", ratings=6000, raters=60, seed=seed, introverts_mind=3)
    )
    found = {effect.trait for effect in trait_effects(panel, [OVERALL, RESPONSIVENESS]) if effect.found}
    introvert, extravert = claims.decisions(model)
    figures["planted trait: found, and no other"] = found == {"E/I"}
    figures["planted trait: plans differ"] = introvert.plan != extravert.plan
    figures["planted trait: introvert's extra lag, s"] = introvert.mean_lag_s - extravert.mean_lag_s

    model, _ = claims.fitted(panels.write_likes(folder / "likes.csv", thumbs=10_000, users=2000, seed=seed))
    figures["likes alone: calibration error"] = claims.calibration_error(model)
    for name, named in (("named", True), ("unnamed", False)):
        path = panels.write_production(folder / "production.csv", answers=200_000, seed=seed, name_backends=named)
        figures[f"production, backends {name}: worth of speed"] = claims.worth_of_speed(claims.fitted(path)[0])

    for lift in (PLANTED_LIFT, 0):
        seeds = range(seed * EXPERIMENTS_PER_SEED, (seed + 1) * EXPERIMENTS_PER_SEED)
        paths = (panels.write_experiment(folder / "arms.csv", users=600, lift=lift, seed=each) for each in seeds)
        intervals = [claims.overall_lift(path).interval for path in paths]
        figures[f"lift of {lift}: covered"] = np.mean([low <= lift <= high for low, high in intervals])
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    runs = []
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for seed in range(parser.parse_args().seeds):
            runs.append(one_seed(Path(scratch, str(seed)), seed))
            print(f"seed {seed} done", flush=True)
        wall, cpu = time.perf_counter(), time.process_time()
        with contextlib.redirect_stdout(io.StringIO()):
            assert legato(["train", f"{scratch}/0/15000", "--out", f"{scratch}/model"]) == 0
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu

    print(f"\n{'Simulated panels':52}{'mean':>8}{'least':>8}{'most':>8}")
    for name in runs[0]:
        values = np.array([run[name] for run in runs], float)
        print(f"{name:52}{values.mean():8.3f}{values.min():8.3f}{values.max():8.3f}")
    prior = Model.build(Manifest())
    introvert, extravert = claims.decisions(prior)
    print(f"the prior: worth of speed {claims.worth_of_speed(prior):.3f}", end=", ")
    print(f"introvert's extra lag {introvert.mean_lag_s - extravert.mean_lag_s:.3f} s")
    print(f"legato train on 15,000 ratings: {wall:.0f} s, of which {cpu:.0f} s on the processor")


if __name__ == "__main__":
    main()
