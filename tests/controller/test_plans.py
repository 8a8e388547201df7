import pytest
from hypothesis import given
from hypothesis import strategies as st

from legato.pacing.plans import light_plan
from legato.values import (
    PASSTHROUGH,
    Advice,
    Content,
    Latency,
    Limits,
    Patience,
    Profile,
    Reason,
    Recovery,
    Sensitivity,
    StyleHint,
    Task,
    ranges,
)
from legato_controller.advice import advise
from legato_controller.forecast import Forecaster
from legato_controller.recommend import recommend
from legato_model.manifest import Manifest
from legato_model.model import Model

STALLING = Latency(first_token_s=1, tokens_per_s=9, stalls_per_minute=10, stall_s=1.7)
STALLING_STATES = [
    Latency(first_token_s=1, tokens_per_s=speed, stalls_per_minute=rate, stall_s=stall_s)
    for speed in (9, 16, 35)
    for rate in (5, 9, 13)
    for stall_s in (1.2, 1.7, 3)
]
IMPATIENT_EXTRAVERT = Profile(mbti="ENFP", patience=Patience.LOW)
PATIENT_INTROVERT = Profile(mbti="INTJ", patience=Patience.HIGH)


@pytest.fixture(scope="module")
def decide(shipped_model):
    return lambda state=STALLING, **options: recommend(shipped_model, forecast=Forecaster().forecast(state), **options)


@pytest.fixture(scope="module")
def mean_lag_s(decide):
    return lambda **options: sum(decide(s, **options).mean_lag_s for s in STALLING_STATES) / len(STALLING_STATES)


def test_a_stalling_backend_gets_a_reserve_placed_pauses_and_an_indicator(decide):
    plan, paced, unpaced, lag_s, reasons = decide()
    assert plan.speed.reserve_tokens > 0
    assert plan.pauses.stop_at == "clause"
    assert plan.indicator.first_after_s <= plan.indicator.early_after_s <= plan.indicator.after_s
    assert paced.overall > unpaced.overall + 0.15
    assert 0.3 < lag_s < 2.5
    assert any("reserve" in reason for reason in reasons)
    assert decide() == decide()


@pytest.mark.parametrize("tokens_per_s", [2, 9, 40, 400])
def test_a_healthy_stream_is_left_nearly_alone(decide, tokens_per_s):
    decision = decide(Latency(tokens_per_s=tokens_per_s))
    assert decision.mean_lag_s < 0.005
    assert decision.plan.pauses.first_hold_s == 0


def test_the_first_text_is_held_only_where_stalls_are_expected(decide):
    assert decide(Latency(tokens_per_s=30, stalls_per_minute=1, stall_s=3)).plan.pauses.first_hold_s == 0
    assert decide(Latency(tokens_per_s=15, stalls_per_minute=12, early_stall_share=0.8)).plan.pauses.first_hold_s == 1


def test_the_served_model_decides_and_no_rule_does():
    stalls_are_free = dict.fromkeys(
        ["stall_count_weight", "stall_time_weight", "choppy_weight", "slow_text_weight"], 0.0
    )
    model = Model.build(Manifest(parameters=Manifest().parameters | stalls_are_free))
    plan = recommend(model, forecast=Forecaster().forecast(STALLING)).plan
    assert plan.passthrough or plan.speed == light_plan().speed


def test_an_impatient_extravert_and_a_patient_introvert_get_different_plans(decide, mean_lag_s):
    for state in STALLING_STATES:
        assert (
            decide(state, profile=IMPATIENT_EXTRAVERT).plan.speed != decide(state, profile=PATIENT_INTROVERT).plan.speed
        )
    assert mean_lag_s(profile=IMPATIENT_EXTRAVERT) < 0.85 * mean_lag_s(profile=PATIENT_INTROVERT)


def test_creative_tasks_lean_to_speed(mean_lag_s):
    assert mean_lag_s(content=Content(task=Task.CREATIVE)) < 0.9 * mean_lag_s(content=Content(task=Task.KNOWLEDGE))


@pytest.mark.parametrize(("steady", "other"), [("Ixxx", "Exxx"), ("xxxJ", "xxxP")])
def test_introverted_and_judging_types_lean_to_a_steady_pace(decide, steady, other):
    def evening_out_s(mbti):
        speeds = [(decide(s, profile=Profile(mbti=mbti)).plan.speed, s.tokens_per_s) for s in STALLING_STATES]
        return sum(speed.reserve_tokens / rate + speed.spread_s for speed, rate in speeds)

    assert evening_out_s(steady) > evening_out_s(other)


def test_learnt_sensitivities_and_complaints_move_the_plan(mean_lag_s):
    assert mean_lag_s(sensitivity=Sensitivity(speed=2)) < mean_lag_s() < mean_lag_s(sensitivity=Sensitivity(stall=2))
    assert mean_lag_s(recovery=[Recovery.GO_FASTER]) < mean_lag_s() < mean_lag_s(recovery=[Recovery.BE_STEADY])


@pytest.mark.parametrize("reader", [IMPATIENT_EXTRAVERT, PATIENT_INTROVERT])
def test_a_users_own_choices_beat_their_type(decide, reader):
    off = decide(profile=reader.overlaid(Profile(pacing_off=True, fixed_tokens_per_s=6)))
    assert (off.plan, off.paced, off.mean_lag_s) == (PASSTHROUGH, off.unpaced, 0)
    speed = decide(profile=reader.overlaid(Profile(fixed_tokens_per_s=6))).plan.speed
    assert (speed.floor_tokens_per_s, speed.ceiling_tokens_per_s, speed.reserve_tokens) == (6, 6, 0)


def test_a_deliberate_pause_comes_only_when_asked_for_and_before_dense_knowledge(decide):
    def pause_s(asked, task, density, **options):
        content = Content(task=task, density=density)
        return decide(
            Latency(), content=content, limits=Limits(deliberate_pause=asked), **options
        ).plan.pauses.earliest_text_s

    assert pause_s(False, Task.KNOWLEDGE, 1) == pause_s(True, Task.CHAT, 1) == pause_s(True, Task.KNOWLEDGE, 0.2) == 0
    assert [pause_s(True, Task.KNOWLEDGE, 1, profile=Profile(patience=level)) for level in Patience] == [3, 4, 5]


@pytest.mark.parametrize(("fixed", "source", "max_lag_s", "real_lag_s"), [(3, 8, 5, 4.35), (5, 40, 1, 0.92)])
def test_a_fixed_speed_lags_as_it_does_in_the_pacer(decide, fixed, source, max_lag_s, real_lag_s):
    reader, limits = Profile(fixed_tokens_per_s=fixed), Limits(max_lag_s=max_lag_s)
    decision = decide(Latency(tokens_per_s=source), profile=reader, limits=limits)
    assert decision.mean_lag_s == pytest.approx(real_lag_s, rel=0.1)


def test_early_stalls_count_by_their_share(decide):
    rare, common = (decide(Latency(stall_s=5, early_stall_share=share)) for share in (0.15, 1))
    assert rare.unpaced.overall > common.unpaced.overall
    assert common.plan.pauses.first_hold_s > 0


def anywhere_in(allowed, usual):
    ends = allowed.low, allowed.high
    return st.floats(*ends) | st.sampled_from(ends) | st.floats(*usual)


@given(
    st.builds(
        Latency,
        first_token_s=anywhere_in(ranges.SECONDS, (0, 5)),
        tokens_per_s=anywhere_in(ranges.TOKENS_PER_S, (1, 100)),
        stalls_per_minute=anywhere_in(ranges.STALLS_PER_MINUTE, (0, 20)),
        stall_s=anywhere_in(ranges.SECONDS, (0, 8)),
        gap_s=anywhere_in(ranges.GAP_S, (0, 0.1)),
        tokens=anywhere_in(ranges.ANSWER_TOKENS, (1, 500)),
        early_stall_share=st.floats(0, 1),
        choppy_share=st.none() | st.floats(0, 1),
        choppy_gap_s=st.none() | anywhere_in(ranges.GAP_S, (0.25, 0.75)),
    ),
    st.builds(
        Limits, **dict.fromkeys(["max_lag_s", "max_first_hold_s", "max_drain_s"], anywhere_in(ranges.HOLD_S, (0, 5)))
    ),
)
def test_any_state_gets_a_plan_within_the_limits_that_is_no_worse_than_none(decide, state, limits):
    plan, paced, unpaced, lag_s, _ = decide(state, limits=limits)
    assert 1 <= unpaced.overall <= paced.overall + 1e-3 <= 5.001
    assert 0 <= lag_s <= limits.max_lag_s + 1e-6
    assert plan.max_lag_s <= limits.max_lag_s
    assert plan.drain_s <= limits.max_drain_s
    assert plan.passthrough or plan.pauses.first_hold_s <= limits.max_first_hold_s


def test_advice():
    def advice(mbti=None, accuracy=None, disliked_for=None):
        return advise(Content(accuracy=accuracy), Profile(mbti=mbti), 0.6, disliked_for)

    assert advice() == advice("ESFP", 0.6) == Advice(style=[], recovery=[])
    assert advice(accuracy=0).revise
    assert advice("INTJ").style == [StyleHint.DENSER, StyleHint.BROADER]
    assert advice("ENFP").style == [StyleHint.BROADER]
    assert advice(disliked_for=[Reason.SLOW, Reason.WRONG]).recovery == [
        Recovery.VERIFY_AND_CORRECT,
        Recovery.GO_FASTER,
    ]
    assert advice(disliked_for=[]).recovery == [Recovery.ASK]
