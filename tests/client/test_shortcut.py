"""A word that is let straight through must leave everything as the full pacer would have."""

import math
import random

import pytest

import legato
from legato.pacing.answer import PacedAnswer
from legato.pacing.plans import light_plan
from legato.streaming.output import End, as_chunks
from legato.streaming.state import AnswerState
from legato.values import PASSTHROUGH, Indicator, Plan
from tests.support.clock import plan_with

PLANS = [
    light_plan(),
    PASSTHROUGH,
    Plan(passthrough=True, indicator=Indicator(after_s=0.5, early_after_s=2, min_s=0.4)),
    Plan(passthrough=True, indicator=Indicator()),
    plan_with(floor=60, stop_at=None, max_lag_s=0),
    plan_with(floor=30, stop_at=None, spread_s=0.01),
    plan_with(floor=60),
    plan_with(),
]
TEXTS = ["The", " fox", ",", " ran.", " ", "", "\r", "\n", "好", "👩", "\u200d🚀", "\u0301", " a long run of words"]


def chat(**delta):
    return {"choices": [{"index": 0, "delta": delta}]}


def script(seed):
    """Times, each with a chunk or a plan."""
    draw, now_s = random.Random(seed), 0.0
    wrap = draw.choice([str, lambda text: chat(content=text)])
    rare = [*PLANS, legato.Busy(), {"ping": 1}, chat(reasoning="Hm"), chat(content="so", tool_calls=[{"id": "1"}])]
    for _ in range(120):
        now_s += draw.choices([0, 0.007, 0.061, 0.33, 1.31], [1, 1, 12, 2, 1])[0]
        yield now_s, draw.choice(rare) if draw.random() < 0.08 else wrap(draw.choice(TEXTS))


def play(seed, awaited):
    state, out = AnswerState(answer_id="a", reasoning=["keep", "show", "hide"][seed % 3]), []

    def take(now_s):
        while state.poll(now_s) and not isinstance(step := state.take(), End):
            out.append((round(now_s, 6), type(step), as_chunks(step)))

    def run_until(time_s):
        while state.outcome is None and state.wake_s < time_s:
            take(state.wake_s)

    for now_s, item in script(seed):
        run_until(now_s)
        if isinstance(item, Plan):
            state._answer.set_plan(item)
            state.wake_s = 0.0
        else:
            state.feed(now_s, item, awaited)
        take(now_s)
    state.end(now_s)
    take(now_s)
    run_until(math.inf)
    record = state.record(0)
    shown = [round(time_s, 6) for time_s in record.shown.times_s], record.shown.tokens
    return out, state.text, record.arrived, shown, state._answer._since_plan


@pytest.mark.parametrize("seeds", [range(start, start + 50) for start in (0, 50, 100)])
def test_the_shortcut_changes_nothing(seeds, monkeypatch):
    sizes, let_through = [], PacedAnswer.let_through
    monkeypatch.setattr(PacedAnswer, "let_through", lambda *given: sizes.append(let_through(*given)) or sizes[-1])
    for seed in seeds:
        assert play(seed, awaited=True) == play(seed, awaited=False), seed
    assert len(sizes) / 5 < sum(map(bool, sizes)) < len(sizes)
