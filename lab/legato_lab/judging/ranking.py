"""Each system's mean figures, its complaints and how many it recovered, in memory that does not grow with the file."""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable

import msgspec
from cachetools import LRUCache

from legato.errors import InvalidArgumentError
from legato.values import Verdict
from legato_lab.judging.logs import Exchange
from legato_lab.judging.scoring import Judged
from legato_lab.sessions.evaluate import MOST_SYSTEMS
from legato_lab.sessions.statistics import SIGNIFICANCE, Sample, p_values

# Users are hashed into this many clusters. Merged clusters are still independent, so the intervals still hold.
_CLUSTERS = 512
# Complaints that wait for the next answer of their conversation.
_OPEN_COMPLAINTS = 20_000


class Estimate(msgspec.Struct):
    mean: float
    # Half the width of the 95% interval. None with too few users.
    margin: float | None
    n: int


class SystemFigures(msgspec.Struct, kw_only=True):
    system: str
    answers: int
    content: Estimate | None
    accuracy: Estimate | None
    density: Estimate | None
    # The share of its answers that have an accuracy.
    accuracy_share: float
    # By predicted content. None if far fewer of its answers have an accuracy than another system's.
    rank: int | None = None
    # The systems whose predicted content rating is significantly lower.
    ahead_of: list[str] = []
    # Of the answers that a message followed.
    complaint_rate: Estimate | None
    complaints: int
    # By the next answer: its verdict, or else whether the user complained again.
    recovered: int
    not_recovered: int
    recovery_rate: float | None


def estimate_of(sample: Sample) -> Estimate | None:
    return Estimate(sample.mean, sample.margin, sample.count) if sample.count else None


def user_of(exchange: Exchange) -> str:
    """What to cluster an answer by: its user, or else its conversation, or else its question."""
    return exchange.user or exchange.conversation or str(_checksum(exchange.question or exchange.id))


class Ranking:
    def __init__(self) -> None:
        self._samples: dict[str, dict[str, Sample]] = defaultdict(lambda: defaultdict(Sample))
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._complained_of: LRUCache[Hashable, str] = LRUCache(_OPEN_COMPLAINTS)

    def add(self, judged: Judged) -> None:
        exchange, figures, _ = judged
        samples, cluster = self._samples[exchange.system], _checksum(user_of(exchange)) % _CLUSTERS
        if len(self._samples) > MOST_SYSTEMS:
            raise InvalidArgumentError(f"system: names over {MOST_SYSTEMS} systems; is it a column of ids or prompts?")
        self._counts[exchange.system]["answers"] += not exchange.seen_before
        for name in ("content", "accuracy", "density"):
            if (value := getattr(figures, name)) is not None:
                samples[name].add(cluster, value)
        if exchange.next_message:
            samples["complained"].add(cluster, float(figures.complaint is not None))
        self._follow_complaints(exchange, figures.complaint is not None)

    def systems(self) -> list[SystemFigures]:
        """Best first, and then those that cannot be ranked."""
        systems = [self._figures(system) for system in self._samples]
        # An answer with no sources cannot be caught inventing, so a system without them would win unfairly.
        least_share = max(system.accuracy_share for system in systems) / 2
        content = {
            s.system: self._samples[s.system]["content"]
            for s in systems
            if s.content and s.accuracy_share >= least_share
        }
        order = sorted(content, key=lambda system: (-content[system].mean, system))
        apart = {pair for pair, p in p_values(content).items() if p < SIGNIFICANCE}
        for system in systems:
            if system.system in content:
                system.rank = order.index(system.system) + 1
                system.ahead_of = [other for other in order[system.rank :] if (system.system, other) in apart]
        return sorted(systems, key=lambda system: (system.rank or math.inf, system.system))

    def _follow_complaints(self, exchange: Exchange, complained: bool) -> None:
        # The next answer is the one whose question is the complaint.
        thread = (exchange.user, exchange.conversation or exchange.system)
        if exchange.verdict or exchange.next_message:
            system = self._complained_of.pop((thread, hash(exchange.question)), None)
            if system is not None:
                recovered = exchange.verdict == Verdict.LIKE if exchange.verdict else not complained
                self._counts[system]["recovered" if recovered else "not_recovered"] += 1
        if complained:
            self._counts[exchange.system]["complaints"] += 1
            self._complained_of[thread, hash(exchange.next_message)] = exchange.system

    def _figures(self, system: str) -> SystemFigures:
        samples, counts = self._samples[system], self._counts[system]
        followed = counts["recovered"] + counts["not_recovered"]
        return SystemFigures(
            system=system,
            answers=counts["answers"],
            content=estimate_of(samples["content"]),
            accuracy=estimate_of(samples["accuracy"]),
            density=estimate_of(samples["density"]),
            accuracy_share=samples["accuracy"].count / max(counts["answers"], 1),
            complaint_rate=estimate_of(samples["complained"]),
            complaints=counts["complaints"],
            recovered=counts["recovered"],
            not_recovered=counts["not_recovered"],
            recovery_rate=counts["recovered"] / followed if followed else None,
        )


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
