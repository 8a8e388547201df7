"""The controller's compiled simulation against the real pacer."""

import itertools
from statistics import fmean

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.search import shortfall
from legato.pacing.plans import light_plan
from legato.pacing.release import release
from legato.text.boundaries import BoundaryScanner
from legato.values import PASSTHROUGH, Content, Latency
from legato_controller.knobs import knobs_of
from legato_controller.simulate import paced_row, scratch, simulate
from legato_lab.replay import Replayer
from legato_lab.simulated import SAMPLE_ANSWER, STALLING, simulated_stream
from legato_model.rows import answer_row
from tests.support.clock import Playback, plan_with

positive = st.floats(0.01, 1000)
COMPILED_RELEASE = numba.njit(release)


@given(st.tuples(positive, st.floats(-5, 5), positive, positive, positive, positive, positive))
def test_the_compiled_release_rule_is_the_pacers(arguments):
    assert COMPILED_RELEASE(*arguments) == release(*arguments)


@pytest.mark.parametrize(
    "plan",
    [
        PASSTHROUGH,
        light_plan(),
        plan_with(first_hold_s=1),
        plan_with(reserve=3, guard_tokens=9),
        plan_with(5, 5, 0),
        plan_with(reserve=2, ease_s=1.5, first_hold_s=1),
        plan_with(reserve=3, spread_s=0.6, ease_s=0.15),
    ],
)
def test_the_simulation_scores_a_plan_as_the_pacer_does(shipped_model, plan):
    breaks = [found.position for found in BoundaryScanner().feed(SAMPLE_ANSWER)]
    errors = []
    for seed in range(10):
        stream = simulated_stream(STALLING, seed)
        shown = Playback(plan, zip(stream.arrivals_s, stream.chunks, strict=True)).pacer.history.shown_timeline()
        real = answer_row(shown, Content())
        simulated = paced_row(real, stream.timeline(), plan, breaks)
        errors.append(abs(shipped_model.score(simulated[None]) - shipped_model.score(real[None]))[0, 0])
    assert fmean(errors) < 0.03


@pytest.mark.parametrize(
    "state",
    [
        STALLING,
        Latency(first_token_s=2, tokens_per_s=45, stalls_per_minute=9, stall_s=3.5),
        Latency(first_token_s=0.3, tokens_per_s=6, stalls_per_minute=6, stall_s=1.2),
    ],
)
def test_the_promised_gain_is_the_replayed_one(shipped_model, state):
    replayer = Replayer(shipped_model)
    replays = [replayer.pace(simulated_stream(state, seed)) for seed in range(35)][10:]
    promised = fmean(r.decisions[0].paced.overall - r.decisions[0].unpaced.overall for r in replays)
    gained = fmean(paced.overall - raw.overall for raw, paced in map(replayer.scores, replays))
    assert gained > 0.05
    assert promised == pytest.approx(gained, abs=0.1)


def test_the_search_is_close_to_an_exhaustive_one(shipped_model):
    assert max(shortfall(shipped_model, seed) for seed in range(15)) <= 0.02


@pytest.mark.parametrize("max_lag_s", [0.01, 0.3, 60])
@pytest.mark.parametrize("ceiling", [3, 1e6])
def test_a_segment_takes_few_steps_whatever_the_plan(max_lag_s, ceiling):
    """The kernels check no bounds, so `scratch` must be enough."""
    source = np.array([(0, 9, 900, 0, 0), (90, 99, 900, 0, 0), (150, 150, 900, 0, 0), (300, 301, 9, 0, 0)], float)
    room, breaks = np.empty((100_000, source.shape[1])), np.array([450.0])
    for reserve, ease_s in itertools.product([0, 1.3, 50], [0, 0.01, 0.4, 9]):
        plan = plan_with(2, ceiling, reserve, ease_s=ease_s, max_lag_s=max_lag_s, first_hold_s=1)
        assert simulate(source, breaks, knobs_of(plan), room)[0] <= len(scratch(len(source), 1))
