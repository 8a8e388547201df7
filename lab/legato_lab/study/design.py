"""Assigns conditions to participants, counterbalanced.

Each factor takes the level that this participant has had least, so that their counts differ by one at most. Among
those it takes the level that the whole study has paired least with the trial's other levels, so that the factors stay
uncorrelated however many people come. The seed breaks the remaining ties and orders the trials.
"""

import random
from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

import msgspec

from legato.errors import InvalidArgumentError
from legato.values import ranges
from legato_lab.study.playback import Condition, Pattern, placements
from legato_lab.study.records import Trial
from legato_lab.study.stimuli import Stimulus, by_question

T = TypeVar("T")
TRIALS = ranges.Range(1, 200)
# About a quarter of an hour. An assumption about when attention fades.
USUAL_MOST_TRIALS = 24
_TOKENS_PER_S = ranges.Range(1, 10_000)
_PAUSE_S = ranges.Range(0.1, 60)
_MAX_LEVELS = 12


class Design(msgspec.Struct, frozen=True, kw_only=True):
    """What an organiser chooses. The default speeds and pauses are QoNext's."""

    stimuli: list[Stimulus]
    # None is one for each question, up to USUAL_MOST_TRIALS.
    trials: int | None = None
    speeds: tuple[float, ...] = (10.0, 20.0, 100.0)
    pauses: tuple[float, ...] = (3.0, 5.0, 7.0)
    seed: int = 0
    # Shown above the standard terms: who runs the study, and how to reach them.
    consent: str = ""

    def __post_init__(self) -> None:
        TRIALS.check("trials", self.trials)
        ranges.Range(0, 2**31 - 1).check("seed", self.seed)
        for field, levels, within in (("speeds", self.speeds, _TOKENS_PER_S), ("pauses", self.pauses, _PAUSE_S)):
            ranges.Range(1, _MAX_LEVELS).check(f"{field} (how many)", len(levels))
            within.check_each(field, levels)
            if len(set(levels)) < len(levels):
                raise InvalidArgumentError(f"{field}: names a level twice")

    @property
    def trials_each(self) -> int:
        return self.trials or min(len(by_question(self.stimuli)), USUAL_MOST_TRIALS)


def assign_trials(design: Design, participant: int, counts: Counter[str]) -> list[Trial]:
    """One participant's trials, in order. `counts` holds how often each level and pair was assigned, and is updated."""
    rng = random.Random(f"{design.seed} {participant}")
    balancer, questions = _Balancer(rng, counts), by_question(design.stimuli)
    rounds: list[list[tuple[int, Condition]]] = []
    for trial in range(design.trials_each):
        if not trial % len(questions):
            rounds.append([])
        balancer.start_trial()
        versions = questions[balancer.pick("question", range(len(questions)))]
        stimulus = versions[balancer.pick("version", versions)]
        rounds[-1].append((stimulus, _condition(balancer, design, design.stimuli[stimulus])))
    # Shuffled within rounds, so that no question comes again before all have come.
    shuffled = (assigned for one in rounds for assigned in rng.sample(one, len(one)))
    return [
        Trial(participant=participant, number=number, stimulus=stimulus, condition=condition)
        for number, (stimulus, condition) in enumerate(shuffled, 1)
    ]


class _Balancer:
    def __init__(self, rng: random.Random, counts: Counter[str]) -> None:
        self._random, self._counts = rng, counts
        self._own: Counter[str] = Counter()
        self._chosen: list[str] = []

    def start_trial(self) -> None:
        self._chosen = []

    def pick(self, factor: str, levels: Iterable[T]) -> T:
        named = {f"{factor}={level}": level for level in levels}
        name = min(named, key=lambda name: (self._own[name], self._times_used(name), self._random.random()))
        self._own[name] += 1
        self._counts.update(self._pairs(name))
        self._chosen.append(name)
        return named[name]

    def _times_used(self, name: str) -> int:
        return sum(self._counts[pair] for pair in self._pairs(name))

    def _pairs(self, name: str) -> list[str]:
        return [name, *(f"{other} & {name}" for other in self._chosen)]


def _condition(balancer: _Balancer, design: Design, stimulus: Stimulus) -> Condition:
    pieces = stimulus.pieces()
    possible = {pattern: ways for pattern in Pattern if (ways := placements(pieces, pattern))}
    pattern = balancer.pick("pattern", possible)
    tokens_per_s = balancer.pick("speed", design.speeds)
    if not pattern.positions:
        return Condition(pattern=pattern, tokens_per_s=tokens_per_s)
    return Condition(
        pattern=pattern,
        tokens_per_s=tokens_per_s,
        pause_s=balancer.pick("pause", design.pauses),
        indicator=balancer.pick("indicator", (False, True)),
        at_boundary=None if pattern == Pattern.AT_START else balancer.pick("boundary", possible[pattern]),
    )
