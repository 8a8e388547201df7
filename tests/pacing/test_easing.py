from itertools import pairwise

from tests.support.clock import Playback, plan_with, spaced


def test_the_speed_falls_gently_as_a_stall_empties_the_queue():
    flow = spaced(["abcd"] * 150, 1 / 30)
    playback = Playback(plan_with(floor=3, reserve=2, ease_s=1, stop_at=None), flow, end_s=20)
    shown = [len(playback.shown_by(4.5 + step / 2)) for step in range(8)]
    speeds = [after - before for before, after in pairwise(shown)]
    assert all(0.5 * before < after <= before + 1 for before, after in pairwise(speeds))
    assert speeds[-1] < speeds[0] / 6


def test_a_factorial_is_not_taken_for_the_end_of_a_sentence():
    playback = Playback(plan_with(floor=30, reserve=0), [(0, "So it is, $n!"), (3, "$ in all.")])
    assert playback.shown_by(2) == "So it is,"
