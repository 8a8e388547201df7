"""Puts the engine together, and runs its background work."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from legato.values import (
    PASSTHROUGH,
    BatchPredictRequest,
    Content,
    Delivery,
    Latency,
    Pause,
    PredictRequest,
    Profile,
    RecommendPacingRequest,
    Timeline,
)
from legato_controller.simulate import paced_row
from legato_model.rows import answer_row
from legato_service.background import every
from legato_service.engine.durability import DurabilityCheck
from legato_service.engine.managing import Managing
from legato_service.engine.models import ServedModel
from legato_service.engine.recording import Recording
from legato_service.engine.scoring import Scoring
from legato_service.engine.store_cache import SYNC_EVERY_S, StoreCache
from legato_service.live.collector import Collector
from legato_service.settings import Settings
from legato_service.store import Store, open_store

_FOLLOW_MODEL_EVERY_S = 0.5
_SWEEP_EVERY_S = 10.0


class Engine(NamedTuple):
    scoring: Scoring
    recording: Recording
    managing: Managing
    store: Store


@contextmanager
def open_engine(settings: Settings) -> Iterator[Engine]:
    """An engine with its kernels compiled. It opens whether or not Redis answers."""
    with ExitStack() as stack:
        store = stack.enter_context(open_store(settings))
        durability = DurabilityCheck(store.database, settings)
        durability.require_safe()
        cache = StoreCache(store, settings)
        served = ServedModel(cache, settings)
        collector = Collector(store.totals, served)
        scoring = Scoring(cache, served, settings)
        _warm(scoring)
        cache.sync()
        served.follow()
        # A thread each, so that loading a model cannot delay the invalidation of cached profiles.
        stack.enter_context(every(SYNC_EVERY_S, cache.sync))
        stack.enter_context(every(_FOLLOW_MODEL_EVERY_S, served.follow))

        def sweep() -> None:
            if cache.breaker.opened_at is None:
                durability.report()
                store.database.sweep()

        stack.enter_context(every(_SWEEP_EVERY_S, sweep))
        stack.enter_context(collector.flushing(lambda: cache.breaker.opened_at is None))
        recording = Recording(cache, served, scoring, collector, settings)
        yield Engine(scoring, recording, Managing(cache, collector, settings), store)


def _warm(scoring: Scoring) -> None:
    """Runs every kernel once, so that no caller waits for the compiler."""
    timeline = Timeline(times_s=[0.5, 3.0], tokens=[10.0, 10.0])
    delivery = Delivery(tokens_per_s=20, tokens=100, pauses=[Pause(position=0.5, duration_s=2)])
    scoring.predict(PredictRequest(delivery=delivery, explain=True))
    scoring.predict(PredictRequest(timeline=timeline))
    paced_row(answer_row(timeline, Content()), timeline, PASSTHROUGH)
    scoring.batch_predict(BatchPredictRequest(tokens_per_s=[20, 30], tokens=[100, 200]))
    for profile in (Profile(), Profile(pacing_off=True), Profile(fixed_tokens_per_s=10)):
        scoring.recommend_pacing(RecommendPacingRequest(profile=profile, latency=Latency(stalls_per_minute=10)))
