"""Faults that users of other pacers report. Those about sources, adapters and threads are in tests/client."""

import io
from collections import Counter
from itertools import pairwise

import pytest

from legato.pacing.events import Other, Text, ThinkingStarted, ThinkingStopped
from legato.pacing.history import TextLog
from legato.pacing.latency import Observation
from legato.pacing.plans import light_plan
from legato.values import PASSTHROUGH, Latency, Limits, ranges
from legato_controller.forecast import Forecaster
from legato_controller.recommend import recommend
from legato_lab.parsers import Stream
from legato_lab.replay import Replayer
from tests.support.clock import Playback, plan_with, spaced, words

both_plans = pytest.mark.parametrize("plan", [light_plan(), plan_with()], ids=["light", "reserve"])


def planned(model, **state):
    return recommend(model, forecast=Forecaster().forecast(Latency(**state))).plan


def pauses(playback, longer_than_s=0.5):
    """The text on screen at each pause."""
    return [playback.shown_by(a) for (a, _), (b, _) in pairwise(playback.texts) if b - a > longer_than_s]


@both_plans
@pytest.mark.parametrize("chunks", [["今天", "天气", "很好。"], ["วันนี้", "อากาศ", "ดีมาก"]])
def test_unspaced_scripts_flow_at_once(plan, chunks):
    playback = Playback(plan, spaced(chunks, 0.1), end_s=5)
    assert playback.shown_by(0)
    assert playback.shown_by(2) == "".join(chunks)


def test_an_ideographic_full_stop_is_where_the_pause_falls():
    assert pauses(Playback(plan_with(), [(0, "今天天气很好。我们"), (4, "走")])) == ["今天天气很好。"]


@both_plans
def test_an_unbroken_run_flows(plan):
    playback = Playback(plan, spaced(["0123456789ab"] * 100, 0.01), end_s=10)
    assert len(playback.shown_by(1)) > 600
    assert not pauses(playback, 0.15)


@both_plans
@pytest.mark.parametrize("chunks", [["👩", "\u200d", "🚀", "🇯", "🇵"], ["ไม", "\u0e48"], ["e\u0301", "\r", "\n"]])
def test_the_parts_of_a_grapheme_come_unchanged(plan, chunks):
    assert Playback(plan, spaced(chunks, 0.01), end_s=3).shown_by(3) == "".join(chunks)


def test_a_grapheme_that_has_arrived_is_shown_at_one_moment():
    playback = Playback(plan_with(floor=1), spaced(["wait ", "👩", "\u200d", "🚀", "🇯", "🇵"], 0.01), end_s=9)
    shown = [playback.shown_by(time_s).removeprefix("wait ") for time_s, _ in playback.texts[5:]]
    assert set(shown) == {"👩\u200d🚀", "👩\u200d🚀🇯🇵"}


def test_text_after_a_stall_does_not_leap_and_spend_the_reserve():
    plan = plan_with(reserve=16, stop_at=None, indicator=None)
    assert Playback(plan, [(0, "Well"), (3, " the river rose all night and by morning")], 9).shown_by(3) == "Well "


@pytest.mark.parametrize("text", ["It is done. Bye now.", "Yes, so, "])
def test_the_pause_falls_at_the_last_boundary_and_a_finished_sentence_is_not_held(text):
    assert Playback(plan_with(floor=60), [(0, text)], end_s=4).shown_by(1) == text.strip()


def test_blank_lines_at_the_start_do_not_stop_the_indicator():
    assert Playback(light_plan(), [(1, "\n\n"), (3, "Hi")], end_s=3.1).times_of(ThinkingStopped) == [3]


def test_half_a_word_is_shown_by_the_lag_limit():
    playback = Playback(plan_with(), [(0, "Oh, hel")], end_s=10)
    assert (playback.shown_by(4.9), playback.shown_by(5)) == ("Oh,", "Oh, hel")


@both_plans
def test_the_answer_is_not_held_behind_reasoning(plan):
    playback = Playback(plan, [(0, lambda pacer, t: pacer.receive(t, "r" * 400, reasoning=True)), (0.1, "Yes.")], 5)
    assert playback.shown_by(0.13).startswith("r" * 400 + "Y")
    assert all(event.reasoning == ("r" in event.text) for _, event in playback.events if isinstance(event, Text))


@both_plans
def test_a_tool_call_neither_overtakes_text_nor_waits(plan):
    def call(pacer, time_s):
        pacer.flush()
        pacer.receive_other(time_s, "call")

    playback = Playback(plan, [(0, "Let me check"), (0, call), (0, "Done.")])
    order = "".join(e.text if isinstance(e, Text) else f"<{e.chunk}>" for _, e in playback.events)
    assert (order, playback.times_of(Other)) == ("Let me check<call>Done.", [0])


def test_lag_does_not_grow_with_length():
    slowest = plan_with(floor=1, ceiling=1, reserve=0)
    playback = Playback(slowest, spaced(["x" * 20] * 500, 0.01), end_s=20)
    assert all(len(playback.shown_by(second + 5)) >= 2000 * second for second in range(1, 6))


@both_plans
def test_a_full_queue_at_the_end_drains_evenly_in_the_set_time(plan):
    texts = Playback(plan, [(0, "x" * 600)]).texts
    assert 0.4 < texts[-1][0] <= 0.5
    assert max(len(text) for _, text in texts[1:]) <= 35


def test_all_that_is_overdue_goes_out_on_a_late_waking():
    playback = Playback(plan_with(floor=10, ceiling=10, reserve=0), [(0, "x" * 120)], end_s=9, oversleep_s=1)
    assert [len(playback.shown_by(time_s)) for time_s in (1.1, 2.1, 3.2)] == pytest.approx([42, 84, 120], abs=2)


def test_no_pause_is_chosen_inside_markup():
    text = "See **Dr. Lee** at [v1.2](https://a.example/x?y=3.14). Go"
    for length in range(1, len(text) + 1):
        stops = pauses(Playback(plan_with(floor=60, guard_tokens=50), [(0, text[:length]), (4, "!")]))
        assert stops in ([text[:length]], [text.removesuffix(" Go")])


def test_code_pauses_only_at_line_ends():
    playback = Playback(
        plan_with(floor=60, guard_tokens=4), [(0, "``"), (0, "`js\n  a.b(); c?.d\n  e, f. g"), (4, "h")]
    )
    assert pauses(playback) == ["```js\n  a.b(); c?.d\n"]


@both_plans
def test_a_large_data_uri_passes_in_few_steps(plan):
    uri = "![x](data:image/png;base64," + "QUJD" * 50_000 + ")"
    playback = Playback(plan, [(0, uri)])
    assert playback.shown_by(0.5) == uri
    assert len(playback.texts) < 30


@pytest.mark.parametrize("letters", [150, 30, 600])
def test_a_proxys_batches_are_spread_evenly_even_with_no_history(shipped_model, letters):
    times_s = [0.55 * batch for batch in range(12)]
    stream = Stream(id="", where="", arrivals_s=times_s, chunks=["x" * letters] * 12)
    shown, per_fifth = Replayer(shipped_model).pace(stream).pacer.history.shown, Counter()
    for time_s, text in zip(shown.times_s, shown.chunks, strict=True):
        per_fifth[int(time_s * 5)] += len(text)
    assert [per_fifth[fifth] for fifth in range(10, 29)] == pytest.approx([letters / 0.55 / 5] * 19, rel=0.3)


def test_the_indicator_runs_from_a_timer_returns_and_never_flashes():
    source = [(0.1, lambda pacer, t: pacer.receive_other(t, "role")), *spaced(words("a b c"), 0.5, 4), (9, " d")]
    playback = Playback(light_plan(), source)
    assert playback.times_of(ThinkingStarted) == pytest.approx([0.3, 5.75])
    assert playback.times_of(ThinkingStopped) == pytest.approx([4, 9])


def test_the_indicator_stays_its_least_time_without_holding_text():
    playback = Playback(light_plan(), [(0.35, "Hi")], end_s=1)
    assert (playback.texts, playback.times_of(ThinkingStopped)) == ([(0.35, "Hi")], pytest.approx([0.7]))


def test_hidden_reasoning_is_the_readers_wait_and_not_the_backends_stall():
    hidden = lambda pacer, time_s: pacer.busy(time_s)  # noqa: E731
    pacer = Playback(light_plan(), [(0.05, ""), (1, hidden), (20, "Yes"), (20.1, hidden), (25, ".")]).pacer.history
    assert pacer.shown_timeline().times_s == [20, 25]
    seen = Observation.of(pacer.arrived_timeline())
    assert (seen.first_token_s, seen.stalls) == (20, 0)


@pytest.mark.parametrize("plan", [PASSTHROUGH, light_plan(Limits(max_lag_s=0)), plan_with(max_lag_s=0)])
def test_off_and_a_limit_of_zero_add_no_delay(plan):
    source = spaced(["x" * 90, "y, z"] * 3, 0.01)
    assert Playback(plan, source).texts == source


def test_skip_shows_everything_now_and_later():
    playback = Playback(plan_with(), [(0, "x" * 40), (0.1, lambda pacer, _: pacer.skip()), (0.2, "y" * 400)], 9)
    assert (len(playback.shown_by(0.1)), len(playback.shown_by(0.2))) == (40, 440)


def test_slow_steady_text_is_not_slowed_again(shipped_model):
    source = spaced(words("A steady backend sends something, however slowly. It waits."), 0.5)
    for plan in (light_plan(), planned(shipped_model, tokens_per_s=3, gap_s=0.5)):
        assert Playback(plan, source).texts == source


def test_an_endless_stream_still_fits_a_timeline():
    log = TextLog(io.StringIO("x" * 2 * ranges.MAX_CHUNKS))
    for index in range(ranges.MAX_CHUNKS + 10):
        log.add(index / 1000, 1)
    assert len(log.chunks) < ranges.MAX_CHUNKS
    assert len("".join(log.chunks)) == ranges.MAX_CHUNKS + 10


def test_words_held_in_a_reserve_come_out_whole_and_no_faster():
    source = spaced(["word"] * 100, 0.05)
    texts = Playback(plan_with(floor=20, ceiling=20, first_hold_s=1, stop_at=None), source).texts
    assert [text for _, text in texts[:80]] == ["word"] * 80
    assert texts[80][0] - texts[0][0] == pytest.approx(80 / 20)
