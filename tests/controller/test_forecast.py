from statistics import fmean

import pytest

from legato.pacing.latency import Observation, departs
from legato.values import Latency, Timeline
from legato_controller.forecast import HEALTHY, Forecaster
from legato_lab.parsers import Stream
from legato_lab.replay import Replayer
from legato_lab.simulated import SAMPLE_ANSWER, simulated_stream

STALLING = Latency(first_token_s=1, tokens_per_s=12, stalls_per_minute=10, stall_s=2)
STEADY = Latency(first_token_s=0.5, tokens_per_s=40)


def observed(state, seed=0):
    return Observation.of(simulated_stream(state, seed, SAMPLE_ANSWER * 3).timeline())


def pool(*streams):
    return Forecaster(streams).pooled


def dribble(gap_s):
    return Stream(id="d", where="", arrivals_s=[gap_s * i for i in range(200)], chunks=list(SAMPLE_ANSWER[:200]))


def mean_lag_s(replayed):
    def mean_time_s(log):
        return fmean(log.times_s, list(map(len, log.chunks)))

    return mean_time_s(replayed.pacer.history.shown) - mean_time_s(replayed.pacer.history.arrived)


def after(model, streams):
    replayer = Replayer(model)
    for stream in streams:
        replayer.pace(stream)
    return replayer


def test_pooling_recovers_the_state_of_a_simulated_backend():
    state = pool(*(observed(STALLING, seed) for seed in range(20)))
    found = (state.first_token_s, state.tokens_per_s, state.stalls_per_minute, state.stall_s)
    assert found == pytest.approx((1, 12, 10, 2), rel=0.15)


def test_batches_show_as_a_gap_and_long_ones_as_stalls():
    state = pool(observed(Latency(tokens_per_s=60, gap_s=0.55)))
    assert (state.gap_s, state.choppy_gap_s, state.choppy_share) == pytest.approx((0.55, 0.55, 1))
    state = pool(Observation.of(Timeline(times_s=[1, 2, 3, 4], tokens=[30] * 4)))
    assert (state.stalls_per_minute, state.stall_s) == (60, 1)


def test_batches_show_in_streams_stored_without_choppy_gaps():
    assert pool(Observation(tokens=99, timed_tokens=90, flow_s=2, squared_gaps=1)).choppy_gap_s == 0.5


def test_what_streams_cannot_show_stays_unknown():
    assert pool() == pool(Observation()) == Latency()
    assert pool(Observation.of(Timeline(times_s=[2], tokens=[5]))).tokens_per_s is None


def test_the_caller_beats_the_pool_and_zero_is_not_absence():
    state = Forecaster([observed(STALLING)]).forecast(Latency(stalls_per_minute=0))
    assert (state.stalls_per_minute, state.first_token_s) == (0, 1)


def test_the_stream_so_far_moves_a_guess_more_than_a_known_state():
    so_far = Observation.of(Timeline(times_s=[1, 1.1, 4, 4.1], tokens=[1] * 4))
    guessed, known = Forecaster().forecast(so_far=so_far), Forecaster([observed(STEADY)]).forecast(so_far=so_far)
    assert guessed.stalls_per_minute > known.stalls_per_minute > 0


def test_a_stream_departs_only_from_a_forecast_that_it_belies():
    stalling = Forecaster().forecast(STALLING)
    assert departs(HEALTHY, observed(STALLING))
    assert departs(stalling, observed(STEADY))
    assert departs(HEALTHY, observed(Latency(tokens_per_s=40, gap_s=0.55)))
    assert not departs(HEALTHY, observed(STEADY))
    assert not departs(stalling, observed(STALLING))


@pytest.mark.parametrize("bad", [dribble(0.2), dribble(0.6), dribble(2), simulated_stream(STALLING, 1)])
def test_one_bad_stream_adds_no_lag_for_the_next(shipped_model, bad):
    replayer = after(shipped_model, [*(simulated_stream(STEADY, seed) for seed in range(6)), bad])
    assert mean_lag_s(replayer.pace(simulated_stream(STEADY, 0))) < 0.05


def test_a_recovery_is_noticed_by_the_fifth_stream(shipped_model):
    states = [STALLING] * 10 + [STEADY] * 4
    replayer = after(shipped_model, map(simulated_stream, states, range(14)))
    assert mean_lag_s(replayer.pace(simulated_stream(STEADY, 0))) < 0.05


def test_a_backend_that_starts_to_stall_is_noticed_by_the_third_stream(shipped_model):
    states = [STEADY] * 20 + [STALLING] * 2
    replayer = after(shipped_model, map(simulated_stream, states, range(22)))
    assert replayer.pace(simulated_stream(STALLING, 0)).decisions[0].plan.pauses.first_hold_s > 0


@pytest.mark.parametrize("tokens_per_s", [8, 40, 150, 2000])
def test_a_steady_source_gets_no_lag_at_any_speed(shipped_model, tokens_per_s):
    stream = simulated_stream(Latency(tokens_per_s=tokens_per_s), 0, SAMPLE_ANSWER * 2)
    assert mean_lag_s(after(shipped_model, [stream]).pace(stream)) < 0.01


def test_short_gaps_in_a_fast_stream_are_bridged_with_little_lag(shipped_model):
    chunks = [SAMPLE_ANSWER[i : i + 4] for i in range(0, len(SAMPLE_ANSWER), 4)]
    stream = Stream(id="g", where="", arrivals_s=[i / 100 + i // 40 * 0.6 for i in range(len(chunks))], chunks=chunks)
    replayed = after(shipped_model, [stream] * 2).pace(stream)
    assert Observation.of(replayed.pacer.history.shown_timeline()).choppy_gaps == 0
    assert mean_lag_s(replayed) < 0.25


def test_a_few_smooth_words_do_not_outweigh_the_one_whole_stream():
    batches = Observation.of(Timeline(times_s=[0.5 * n for n in range(1, 11)], tokens=[16] * 10))
    broken_off = Observation.of(Timeline(times_s=[0.01, 0.011], tokens=[2, 1.5]))
    assert Forecaster([batches, broken_off]).forecast().choppy_share > 0.9
