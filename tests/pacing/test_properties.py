"""The pacer's promises, for any plan, text and chunking."""

from itertools import accumulate

import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from legato.pacing.events import Text, ThinkingStarted, ThinkingStopped
from legato.values import PASSTHROUGH, Boundary, Indicator
from tests.support.clock import Playback, plan_with, spaced

seconds = st.sampled_from([0, 0.01, 0.3, 1, 2.5])
plans = st.just(PASSTHROUGH) | st.builds(
    plan_with,
    floor=st.sampled_from([0.5, 3, 20]),
    ceiling=st.sampled_from([20, 1e6]),
    reserve=st.sampled_from([0, 2, 30]),
    spread_s=seconds,
    max_lag_s=seconds,
    drain_s=seconds,
    first_hold_s=seconds,
    earliest_text_s=seconds,
    guard_tokens=st.sampled_from([0, 3, 50]),
    stop_at=st.sampled_from([None, *Boundary]),
    indicator=st.none() | st.builds(Indicator, first_after_s=seconds, after_s=seconds.filter(bool), min_s=seconds),
)
texts = st.text([*"ab .,\r\n好。👩\u200d🚀🇯🇵\u0301ม\u0e48"], max_size=12)
arrivals = st.lists(st.tuples(st.sampled_from([0, 0.004, 0.05, 0.4, 3]), texts), max_size=12).map(
    lambda pairs: list(zip(accumulate(gap for gap, _ in pairs), (text for _, text in pairs), strict=True))
)


def per_character(timed_texts):
    return [time_s for time_s, text in timed_texts for _ in text]


@settings(max_examples=400)
@given(plans, arrivals)
def test_text_is_whole_in_order_and_on_time(plan, source):
    playback = Playback(plan, source)
    assert playback.shown_by(1e9) == "".join(text for _, text in source)
    for arrived_s, shown_s in zip(per_character(source), per_character(playback.texts), strict=True):
        assert arrived_s <= shown_s <= min(arrived_s + plan.max_lag_s, playback.end_s + plan.drain_s) + 1e-9


@given(st.sampled_from([4, 12, 20]), st.sampled_from([0.05, 0.3, 0.5]), st.sampled_from([0.02, 0.031, 0.07]))
def test_the_limits_hold_with_timers_that_fire_a_little_late(speed, limit_s, gap_s):
    source = spaced(["word", " and", " another"] * 15, gap_s)
    plan = plan_with(speed, speed, max_lag_s=limit_s, drain_s=limit_s, stop_at=None)
    shown = per_character(Playback(plan, source, oversleep_s=0.004).texts)
    assert all(shown_s <= arrived_s + limit_s for arrived_s, shown_s in zip(per_character(source), shown, strict=True))


@settings(max_examples=300)
@given(plans, arrivals)
def test_no_cut_is_added_inside_a_grapheme(plan, source):
    whole = "".join(text for _, text in source)
    allowed = {*accumulate(map(len, regex.findall(r"\X", whole))), *accumulate(len(text) for _, text in source)}
    assert set(accumulate(len(text) for _, text in Playback(plan, source).texts)) <= allowed


@given(plans, arrivals, seconds)
def test_the_indicator_starts_and_stops_in_turn(plan, source, oversleep_s):
    switches = [event for _, event in Playback(plan, source, None, oversleep_s).events if not isinstance(event, Text)]
    assert switches == [ThinkingStarted(), ThinkingStopped()] * (len(switches) // 2)


@given(plans, plans, arrivals, st.integers(0, 12))
def test_a_change_of_plan_loses_nothing_and_never_turns_time_back(first, second, source, at):
    change = [(source[at][0], lambda pacer, _: pacer.set_plan(second))] if at < len(source) else []
    playback = Playback(first, source[:at] + change + source[at:])
    assert playback.shown_by(1e9) == "".join(text for _, text in source)
    assert per_character(playback.texts) == sorted(per_character(playback.texts))
