"""What the shipped model says."""

import numpy as np
import pytest
from msgspec.structs import replace

from legato.values import BatchPredictRequest, Content, Delivery, Patience, Pause, PointsLost, Profile, Task, Timeline
from legato_model.explain import points_lost
from legato_model.rows import answer_row, batch_rows

PERFECT = Delivery(tokens_per_s=1000, tokens=300)
PAUSED = Delivery(first_token_s=1, tokens_per_s=30, tokens=300, pauses=[Pause(position=0.5, duration_s=5)])


@pytest.fixture
def overall(shipped_model):
    return lambda shown, content=Content(), **profile: shipped_model.score(
        answer_row(shown, content, Profile(**profile))[None]
    )[0, 0]


def test_content_outweighs_delivery(overall):
    poor = Delivery(tokens_per_s=10, tokens=300, pauses=[Pause(position=0.5, duration_s=7)])
    assert overall(PERFECT, Content(accuracy=0, density=1)) < 2 < overall(poor, Content(accuracy=1))


def test_a_pause_costs_less_at_the_start_early_at_a_boundary_or_with_an_indicator(overall):
    def paused(**changes):
        return overall(replace(PAUSED, pauses=[replace(PAUSED.pauses[0], **changes)]))

    assert paused(position=0) > paused(position=0.1) > paused(position=0.9)
    assert paused(at_boundary=True) > paused() < overall(replace(PAUSED, indicator=True))
    assert paused(position=0) == pytest.approx(overall(replace(PAUSED, first_token_s=6, pauses=[])))


def test_each_trait_leans_as_the_evidence_says(overall):
    def cost(delivery, content=Content(), **profile):
        return 1 - (overall(delivery, content, **profile) - 1) / (overall(PERFECT, content, **profile) - 1)

    long_pause = replace(PAUSED, pauses=[Pause(position=0.5, duration_s=20)])
    blips = replace(PAUSED, pauses=[Pause(position=i / 6, duration_s=1.3) for i in range(1, 6)])
    slow, late = Delivery(tokens_per_s=10, tokens=300), replace(PERFECT, first_token_s=9)
    assert cost(long_pause, mbti="Exxx") > cost(long_pause, mbti="Ixxx")
    assert cost(blips, mbti="IxxJ") > cost(blips, mbti="ExxP")
    assert cost(PAUSED, patience=Patience.LOW) > cost(PAUSED) > cost(PAUSED, patience=Patience.HIGH)
    assert cost(slow, Content(task=Task.CREATIVE)) > cost(slow) > cost(slow, words_per_minute=120)
    assert cost(slow, language="ar-EG") < cost(slow, language="en")
    assert cost(late, Content(task=Task.KNOWLEDGE)) < cost(late)


def test_points_lost_name_the_culprit(shipped_model):
    answers = {
        "accuracy": (PERFECT, Content(accuracy=0.3)),
        "density": (PERFECT, Content(accuracy=1, density=0.1)),
        "wait": (replace(PERFECT, first_token_s=40), Content()),
        "speed": (replace(PERFECT, tokens_per_s=6), Content()),
        "stalls": (replace(PERFECT, pauses=PAUSED.pauses * 3), Content()),
    }
    lost = points_lost(shipped_model, np.array([answer_row(*answer) for answer in answers.values()]))
    assert [PointsLost.__struct_fields__[i] for i in lost.argmax(axis=1)] == list(answers)
    assert lost[0, 2:] == pytest.approx(0)


def test_inputs_beyond_the_evidence_are_flagged(shipped_model):
    rows = np.array([answer_row(x, Content()) for x in (PAUSED, replace(PAUSED, first_token_s=97))])
    assert shipped_model.out_of_range(rows).tolist() == [False, True]


def test_a_batch_gives_the_rows_of_single_answers():
    unsorted = [Pause(position=0.7, duration_s=2, at_boundary=True), Pause(position=0.2, duration_s=3)]
    batch = BatchPredictRequest(
        first_token_s=[1, 0],
        tokens_per_s=[30, 1000],
        tokens=[300, 300],
        accuracy=[0.5, 1],
        task=[Task.CODE, None],
        mbti=["", "enfp"],
        patience=[Patience.HIGH, None],
        pause_count=[2, 0],
        pause_position=[0.7, 0.2],
        pause_duration_s=[2, 3],
        pause_at_boundary=[True, False],
    )
    reader = Profile(mbti="ISTJ", patience=Patience.LOW)
    singles = [
        answer_row(
            replace(PAUSED, pauses=unsorted[::-1]),
            Content(accuracy=0.5, task=Task.CODE),
            replace(reader, patience=Patience.HIGH),
        ),
        answer_row(PERFECT, Content(accuracy=1), replace(reader, mbti="ENFP")),
    ]
    np.testing.assert_allclose(batch_rows(batch, reader), singles)


def test_slow_text_costs_more_the_slower_it_is_with_no_step(overall):
    def with_a_stretch_at(tokens_per_s):
        """Eight seconds at this speed, and then the text catches up, as when a pacer runs its reserve down."""
        letters = int(32 * tokens_per_s)
        times_s = [1 + i / 120 for i in range(500)]
        times_s += [times_s[-1] + 8 * (i + 1) / (letters + 1) for i in range(letters)]
        times_s += [1 + 499 / 120 + 8 + 4 * i / (700 - letters) for i in range(700 - letters)]
        return overall(Timeline(times_s=times_s, tokens=[0.25] * 1200))

    scores = np.array([with_a_stretch_at(speed) for speed in np.arange(5.25, 0.9, -0.25)])
    assert with_a_stretch_at(0) < scores.min()
    drops = -np.diff(scores)
    assert 0 < drops.min() <= drops.max() < 0.1


def test_waits_are_mild_up_to_20_s_and_then_spoil_the_answer(overall):
    def after(wait_s, tokens=300, indicator=False):
        return overall(Delivery(first_token_s=wait_s, tokens_per_s=60, tokens=tokens, indicator=indicator))

    assert after(20) > 3.3
    assert max(after(120), after(120, tokens=20_000), after(300, tokens=20_000)) < 2.2
    assert after(3600, tokens=20_000) < 1.3
    assert after(120, tokens=3000, indicator=True) > 3.5
    assert overall(replace(PAUSED, pauses=[Pause(position=0.01, duration_s=3600)])) < 1.3


def test_a_silence_that_the_reader_gave_up_on_is_unresponsive_even_with_an_indicator(shipped_model):
    shown = Delivery(tokens_per_s=40, tokens=14, indicator=True, pauses=[Pause(position=1, duration_s=10)])
    assert shipped_model.score(answer_row(shown, Content())[None])[0, 2] < 2.5
