"""What fitting may and may not change, on simulated ratings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from legato.values import Content, Delivery, Origin, Patience, Pause, Profile, Task, Timeline
from legato_model.columns import FIRST_DELIVERY, MONOTONE, WIDTH, Column
from legato_model.curves import curves
from legato_model.fitting.coverage import DELIVERY_PARAMETERS, free_parameters
from legato_model.fitting.fit import fit
from legato_model.fitting.ratings import Ratings, assign_folds
from legato_model.parameters import PRIORS, Parameter
from legato_model.rows import answer_row
from tests.support import panels

deliveries = st.builds(
    Delivery,
    first_token_s=st.floats(0, 30),
    tokens_per_s=st.floats(0.5, 500),
    tokens=st.floats(1, 5000),
    pauses=st.lists(st.builds(Pause, position=st.floats(0, 1), duration_s=st.floats(0, 20)), max_size=3),
    indicator=st.booleans(),
)
profiles = st.builds(
    Profile, mbti=st.from_regex("[EIx][NSx][TFx][JPx]", fullmatch=True), patience=st.sampled_from([None, *Patience])
)
tasks = st.sampled_from([None, *Task])


def ratings_of(rows, means, raters=30, seed=0):
    random = np.random.default_rng(seed)
    rater, nothing = random.integers(raters, size=len(rows)), np.zeros(len(rows), np.intp)
    given = np.clip(means + random.normal(0, 0.4, means.shape), 1, 5)
    return Ratings(rows, np.c_[given, np.full(len(rows), np.nan)], rater, rater, nothing, nothing)


def varied_rows(random, count):
    """Every column varies, traits included."""
    return np.array(
        [
            answer_row(
                Delivery(
                    first_token_s=random.exponential(2),
                    tokens_per_s=random.lognormal(3, 0.8),
                    tokens=random.lognormal(5, 0.7),
                    pauses=[
                        Pause(
                            position=random.random(),
                            duration_s=random.exponential(3),
                            at_boundary=random.random() < 0.5,
                        )
                        for _ in range(random.integers(3))
                    ],
                    indicator=random.random() < 0.5,
                ),
                Content(accuracy=random.random(), density=random.random()),
                Profile(mbti=random.choice(["ENTJ", "ISFP", "INTP", "xxxx"])),
            )
            for _ in range(count)
        ]
    )


@pytest.fixture(scope="module")
def contrary():
    """Fitted to raters who break the promises as often as they keep them."""
    rows = varied_rows(np.random.default_rng(0), 1500)
    waves = np.sin(3 * rows[:, Column.WAIT_S]) + np.cos(9 * rows[:, Column.ACCURACY]) + rows[:, Column.STALL_COUNT] / 2
    thinkers = np.nan_to_num(rows[:, Column.THINKING]) * (rows[:, Column.PACE_S_PER_TOKEN] > 0.05)
    return fit(ratings_of(rows, np.tile(3 + waves / 2 - thinkers, (3, 1)).T))


@settings(max_examples=60)
@given(deliveries, profiles, tasks, st.floats(0, 1), st.floats(0, 1), st.floats(0, 1), st.floats(0, 20))
def test_a_trained_model_keeps_the_promises(contrary, delivery, profile, task, accuracy, higher, position, extra_s):
    def scores(shown, accuracy):
        return contrary.model.score(answer_row(shown, Content(accuracy=accuracy, task=task), profile)[None])[0]

    before = scores(delivery, accuracy)
    fields = {name: getattr(delivery, name) for name in delivery.__struct_fields__}
    later = Delivery(**fields | {"first_token_s": delivery.first_token_s + extra_s})
    stalled = Delivery(**fields | {"pauses": [*delivery.pauses, Pause(position=position, duration_s=extra_s)]})
    assert (scores(delivery, max(accuracy, higher)) >= before - 1e-9).all()
    assert (scores(later, accuracy) <= before + 1e-9).all()
    assert (scores(stalled, accuracy) <= before + 1e-9).all()


@settings(max_examples=30)
@given(st.lists(st.tuples(st.floats(0, 3), st.integers(1, 20)), min_size=1, max_size=30))
def test_a_trained_model_ignores_how_text_is_cut_into_chunks(contrary, chunks):
    gaps_s, tokens = np.array(chunks).T
    whole, halved = (
        Timeline(times_s=gaps_s.cumsum().repeat(parts).tolist(), tokens=(tokens / parts).repeat(parts).tolist())
        for parts in (1, 2)
    )
    scores = contrary.model.score(np.array([answer_row(timeline, Content()) for timeline in (whole, halved)]))
    np.testing.assert_allclose(scores[0], scores[1], atol=1e-9)


def test_the_trees_are_monotone_in_every_constrained_column(contrary):
    rows = varied_rows(np.random.default_rng(1), 500)
    assert Column.THINKING in contrary.tree_configs["overall"].columns
    for column in np.flatnonzero(MONOTONE):
        raised = rows.copy()
        raised[:, column] = np.maximum(rows[:, column], np.roll(rows[:, column], 1))
        assert (MONOTONE[column] * (contrary.model.score(raised) - contrary.model.score(rows)) >= -1e-9).all()


def test_ratings_that_vary_everything_can_inform_every_parameter():
    rows = varied_rows(np.random.default_rng(0), 300)
    rows[:, Column.KNOWLEDGE : Column.CODE + 1] = np.eye(3)[np.arange(300) % 3]
    rows[:, Column.PATIENCE] = np.arange(300) % 3 - 1
    rows[::2, Column.CHOPPY_S] += 5
    rows[::3, Column.WAIT_S] += 30
    rows[::5, Column.FELT_PACE_S_PER_TOKEN] += 1
    assert free_parameters(ratings_of(rows, np.full((300, 3), 3.0))) == list(Parameter)


def test_rows_with_no_delivery_leave_the_delivery_part_at_the_prior(prior_model):
    rows = varied_rows(np.random.default_rng(0), 400)
    shown = rows.copy()
    rows[:, FIRST_DELIVERY:] = 0
    model = fit(ratings_of(rows, np.tile(2 + 2 * rows[:, :1], 3))).model
    for parameter in DELIVERY_PARAMETERS:
        assert model.tables.parameters[parameter] == PRIORS[parameter.name.lower()].value
    assert (model.manifest.basis.content, model.manifest.basis.delivery) == (Origin.HUMAN_RATINGS, Origin.PRIOR)
    assert (model.score(shown)[:, 2] == prior_model.score(shown)[:, 2]).all()


def test_pauses_alone_do_not_count_as_varying_the_speed():
    rows = np.tile(panels.grid(s_per_token=(0.05,)).rows(), (2, 1))
    free = free_parameters(ratings_of(rows, np.full((len(rows), 3), 3.0)))
    assert Parameter.STALL_TIME_WEIGHT in free
    assert not {Parameter.HALF_TOKENS_PER_S, Parameter.BOUNDARY_RELIEF, Parameter.CHOPPY_WEIGHT}.intersection(free)


def test_a_low_alpha_keeps_the_effects_that_were_never_varied():
    """All answers are right, at one speed, with a pause; and pauses of 5 and 7 s cost the same, as no curve has it."""
    design = panels.grid(accuracy=(1,), s_per_token=(0.05,), position=(0.25, 0.5, 0.75), pause_s=(1.5, 3, 5, 7))
    rows = np.tile(design.rows(), (150, 1))
    means = np.tile(3.8 + 0.5 * design.density - 1.2 * (design.pause_s > 2), 150)
    model = fit(ratings_of(rows, np.tile(means, (3, 1)).T)).model
    assert model.manifest.alpha["overall"] < 1

    def effects(score):
        rated = {"accuracy": (1,), "s_per_token": (0.05,), "position": (0.25, 0.5, 0.75), "pause_s": (1.5, 3, 5, 7)}
        changes = ({}, {"accuracy": (0,)}, {"s_per_token": (1 / 5.65,)}, {"pause_s": (0,)})
        base, *changed = (score(panels.grid(**rated | change).rows())[:, 0].mean() for change in changes)
        return np.array(changed) - base

    assert (effects(model.score) / effects(lambda rows: curves(rows, model.tables.parameters)) > 0.85).all()


@pytest.mark.parametrize("halo", [0, 0.8])
def test_content_trees_read_the_delivery_only_where_it_moves_the_content_rating(halo):
    design = panels.Conditions(*np.tile(panels.QONEXT, 10))
    means = panels.truth(design)
    means[:, 1] -= halo * (design.s_per_token > 0.07)
    splits = fit(ratings_of(design.rows(), means)).boosters["content"].feature_importance()
    assert len(splits) == WIDTH
    assert splits[FIRST_DELIVERY:].any() == bool(halo)


@given(st.lists(st.integers(0, 12), min_size=1), st.integers(1, 5), st.integers(0, 9))
def test_a_person_lies_in_one_fold_and_no_fold_is_empty(people, count, seed):
    folds = assign_folds(np.array(people), count, seed)
    assert len(set(zip(people, folds, strict=True))) == len(set(people))
    assert len(set(folds)) == min(count, len(set(people)))


@given(deliveries, profiles, tasks, st.floats(0, 1))
def test_the_shipped_model_scores_a_wrong_answer_under_two(shipped_model, delivery, profile, task, density):
    row = answer_row(delivery, Content(accuracy=0, density=density, task=task), profile)
    assert shipped_model.score(row[None])[0, :2].max() < 2


def test_the_shipped_models_content_is_fitted_and_its_delivery_is_the_prior(shipped_model, prior_model):
    manifest = shipped_model.manifest
    assert (manifest.basis.content, manifest.basis.delivery) == (Origin.HUMAN_RATINGS, Origin.PRIOR)
    assert manifest.trees.keys() == {"overall", "content"}
    for parameter in DELIVERY_PARAMETERS:
        assert shipped_model.tables.parameters[parameter] == prior_model.tables.parameters[parameter]


def test_an_unknown_trait_is_scored_between_its_two_sides(contrary):
    delivery = Delivery(first_token_s=2, tokens_per_s=8, tokens=150)
    rows = np.array([answer_row(delivery, Content(), Profile(mbti=mbti)) for mbti in ("ENTJ", "xxxx", "ISFP")])
    thinker, unknown, feeler = contrary.model.score(rows)[:, 0]
    assert thinker + 0.25 < unknown < feeler - 0.25
