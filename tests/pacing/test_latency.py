import pytest

from legato.pacing.latency import HEALTHY, Observation, departs, forecast, pool
from legato.values import Latency, Timeline
from legato_lab.simulated import SAMPLE_ANSWER, simulated_stream

STALLING = Latency(first_token_s=1, tokens_per_s=12, stalls_per_minute=10, stall_s=2)


def observed(state, seed=0):
    return Observation.of(simulated_stream(state, seed, SAMPLE_ANSWER * 3).timeline())


def test_pooling_recovers_the_state_of_a_simulated_backend():
    state = pool([observed(STALLING, seed) for seed in range(20)])
    found = (state.first_token_s, state.tokens_per_s, state.stalls_per_minute, state.stall_s)
    assert found == pytest.approx((1, 12, 10, 2), rel=0.15)


def test_batches_show_as_a_gap_and_long_ones_as_stalls():
    assert pool([observed(Latency(tokens_per_s=60, gap_s=0.55))]).gap_s == pytest.approx(0.55)
    state = pool([Observation.of(Timeline(times_s=[1, 2, 3, 4], tokens=[30] * 4))])
    assert (state.stalls_per_minute, state.stall_s) == (60, 1)


def test_what_streams_cannot_show_stays_unknown():
    assert pool([]) == pool([Observation()]) == Latency()
    assert pool([Observation.of(Timeline(times_s=[2], tokens=[5]))]).tokens_per_s is None


def test_the_caller_beats_the_pool_and_zero_is_not_absence():
    state = forecast(Latency(stalls_per_minute=0), Latency(stalls_per_minute=9, tokens_per_s=7))
    assert (state.stalls_per_minute, state.tokens_per_s, state.tokens) == (0, 7, HEALTHY.tokens)


def test_the_stream_so_far_moves_a_guess_more_than_a_known_state():
    so_far = Observation.of(Timeline(times_s=[1, 1.1, 4, 4.1], tokens=[1] * 4))
    guessed, known = forecast(Latency(), Latency(), so_far), forecast(Latency(), HEALTHY, so_far)
    assert guessed.stalls_per_minute > known.stalls_per_minute > 0


def test_a_stream_departs_only_from_a_forecast_that_it_belies():
    healthy = Latency(tokens_per_s=40)
    assert departs(HEALTHY, observed(STALLING))
    assert departs(forecast(STALLING, Latency()), observed(healthy))
    assert departs(HEALTHY, observed(Latency(tokens_per_s=40, gap_s=0.55)))
    assert not departs(HEALTHY, observed(healthy))
    assert not departs(forecast(STALLING, Latency()), observed(STALLING))
