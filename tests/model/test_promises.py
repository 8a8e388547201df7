"""What holds for every model, whatever it was fitted to."""

from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from legato.text.timeline import timeline_of
from legato.values import Content, Delivery, Patience, Pause, Profile, Task, Timeline
from legato_model.columns import STALLED, Column
from legato_model.rows import answer_row
from tests.support.models import model_with_trees

shares = st.floats(0, 1)
gaps = st.sampled_from([0, 0.02, 0.2, 0.7]) | st.floats(0, 9)
contents = st.builds(Content, accuracy=st.none() | shares, density=st.none() | shares, task=st.sampled_from(Task))
profiles = st.builds(Profile, mbti=st.sampled_from([None, "ENFP", "IxxJ"]), patience=st.sampled_from([None, *Patience]))
pauses = st.builds(Pause, position=st.sampled_from([0, 0.5, 1]) | shares, duration_s=gaps, at_boundary=st.booleans())
deliveries = st.builds(
    Delivery,
    first_token_s=gaps,
    tokens_per_s=st.floats(0.5, 5) | st.floats(5, 300),
    tokens=st.floats(1, 900),
    pauses=st.lists(pauses, max_size=4),
    indicator=st.booleans(),
)
chunks = st.lists(st.tuples(gaps, st.integers(1, 80), st.booleans()), min_size=1, max_size=25)


@pytest.fixture(scope="module")
def scores(shipped_model):
    models = [shipped_model, model_with_trees()]
    return lambda *answer: np.concatenate([model.score(answer_row(*answer)[None])[0] for model in models])


def timeline(rows):
    silences, letters, at_boundary = zip(*rows, strict=True)
    return Timeline(times_s=list(accumulate(silences)), tokens=[n / 4 for n in letters], at_boundary=at_boundary)


def never_above(worse, better):
    return (worse <= better + 1e-7).all()


@given(deliveries, contents, profiles, shares, shares)
def test_more_accuracy_never_lowers_a_score(scores, delivery, content, profile, a, b):
    low, high = (scores(delivery, replace(content, accuracy=x), profile) for x in sorted([a, b]))
    assert never_above(low, high)


@given(deliveries, contents, profiles, pauses)
def test_one_more_pause_never_raises_a_score(scores, delivery, content, profile, pause):
    more = replace(delivery, pauses=[pause, *delivery.pauses])
    assert never_above(scores(more, content, profile), scores(delivery, content, profile))


@given(deliveries, contents, profiles, gaps, st.floats(1, 9))
def test_a_longer_wait_or_a_lower_speed_never_raises_a_score(scores, delivery, content, profile, extra_s, factor):
    later = replace(delivery, first_token_s=delivery.first_token_s + extra_s)
    slower = replace(delivery, tokens_per_s=delivery.tokens_per_s / factor)
    assert all(never_above(scores(x, content, profile), scores(delivery, content, profile)) for x in (later, slower))


@given(chunks, contents, profiles, st.integers(0, 24), gaps)
def test_lengthening_any_silence_never_raises_a_score(scores, rows, content, profile, index, extra_s):
    longer = [(gap + extra_s * (i == index % len(rows)), *rest) for i, (gap, *rest) in enumerate(rows)]
    assert never_above(scores(timeline(longer), content, profile), scores(timeline(rows), content, profile))


@given(
    st.lists(st.tuples(gaps, st.text("ab ,.\n好", min_size=1, max_size=30)), min_size=1, max_size=12), st.integers(1, 5)
)
def test_the_same_text_at_the_same_times_scores_the_same(scores, rows, size):
    times, texts = list(accumulate(gap for gap, _ in rows)), [text for _, text in rows]
    finer = [
        (t, text[i : i + size]) for t, text in zip(times, texts, strict=True) for i in range(0, len(text) + 1, size)
    ]
    assert scores(timeline_of(*zip(*finer, strict=True)), Content()) == pytest.approx(
        scores(timeline_of(times, texts), Content())
    )


@given(st.floats(0.005, 0.25), st.lists(st.just(0) | gaps, min_size=2, max_size=80), contents, profiles)
def test_delaying_a_smooth_stream_never_helps(scores, gap_s, delays, content, profile):
    smooth = [0.5 + gap_s * i for i in range(len(delays))]
    delayed = list(accumulate((t + d for t, d in zip(smooth, delays, strict=True)), max))
    before, after = (scores(Timeline(times_s=t, tokens=[1] * len(t)), content, profile) for t in (smooth, delayed))
    assert never_above(after, before)


def test_pauses_leave_the_length_exact():
    pauses = [Pause(position=position, duration_s=0.1) for position in (0.3, 0.92)]
    assert answer_row(Delivery(tokens_per_s=30, tokens=107, pauses=pauses), Content())[Column.TOKENS] == 107


def test_a_dribble_counts_as_a_stall(scores):
    flow = [(0.03, 4, False)] * 100
    dribble, silence = [(0.5, 1, False)] * 16, [(8, 16, False)]
    dribbled, stalled = (answer_row(timeline(flow + middle + flow), Content()) for middle in (dribble, silence))
    assert dribbled[STALLED].sum() > 0.75 * stalled[STALLED].sum()
    assert dribbled[Column.STALL_COUNT] >= stalled[Column.STALL_COUNT] == 1
    assert scores(timeline(flow + dribble + flow), Content())[0] < scores(timeline(flow * 2), Content())[0] - 0.3


@pytest.mark.parametrize(("tokens_per_s", "position"), [(30, 0.5), (8, 0.3), (100, 0), (2, 0.8)])
def test_a_summary_and_its_timeline_agree(shipped_model, tokens_per_s, position):
    pause = Pause(position=position, duration_s=5)
    summary = Delivery(first_token_s=1, tokens_per_s=tokens_per_s, tokens=300, pauses=[pause])
    times = [1 + i / 4 / tokens_per_s + 5 * (i >= 1200 * position) for i in range(1200)]
    rows = np.array([answer_row(x, Content()) for x in (summary, Timeline(times_s=times, tokens=[0.25] * 1200))])
    assert shipped_model.score(rows)[0] == pytest.approx(shipped_model.score(rows)[1], abs=0.02)
