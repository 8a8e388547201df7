"""The live figures as metrics, with a bounded label for the backend."""

import numpy as np

from legato_service.live.collector import Observer
from legato_service.store.totals import MAX_BACKENDS, OTHER_BACKENDS, SCALE, WIDTH, Sum, Sums
from legato_service.telemetry import catalog
from legato_service.telemetry.catalog import Metric
from legato_service.telemetry.tally import Tally

# Prometheus takes an empty label for an absent one.
_UNNAMED = "(unnamed)"
# Each sum's counter, and its labels after the backend.
_COUNTERS: dict[Sum, tuple[Metric, *tuple[str, ...]]] = {
    Sum.ANSWERS: (catalog.BACKEND_ANSWERS,),
    Sum.WITH_TEXT: (catalog.BACKEND_EVENTS, "first_token"),
    Sum.STALLS: (catalog.BACKEND_EVENTS, "stall"),
    Sum.FAILED: (catalog.BACKEND_EVENTS, "failed"),
    Sum.STOPPED: (catalog.BACKEND_EVENTS, "stopped"),
    Sum.REGENERATED: (catalog.BACKEND_EVENTS, "regenerated"),
    Sum.LIKED: (catalog.BACKEND_EVENTS, "liked"),
    Sum.DISLIKED: (catalog.BACKEND_EVENTS, "disliked"),
    Sum.SHADOW_ANSWERS: (catalog.BACKEND_EVENTS, "shadowed"),
    Sum.RAW_SCORE: (catalog.BACKEND_POINTS, "raw"),
    Sum.LOST_TO_WAIT: (catalog.BACKEND_POINTS, "lost_to_wait"),
    Sum.LOST_TO_SPEED: (catalog.BACKEND_POINTS, "lost_to_speed"),
    Sum.LOST_TO_STALLS: (catalog.BACKEND_POINTS, "lost_to_stalls"),
    Sum.FIRST_TOKEN_S: (catalog.BACKEND_TIME, "first_wait"),
    Sum.FLOW_S: (catalog.BACKEND_TIME, "flowing"),
    Sum.STALLED_S: (catalog.BACKEND_TIME, "stalled"),
    Sum.LAG_S: (catalog.BACKEND_TIME, "lag"),
    Sum.TIMED_TOKENS: (catalog.BACKEND_TOKENS,),
}
# Feedback can add to these. The others are counted once, from the record.
_ADDED_LATER = {Sum.STOPPED, Sum.REGENERATED, Sum.LIKED, Sum.DISLIKED}


def backend_observer(tally: Tally) -> Observer:
    labelled: set[str] = set()

    def observe(backend: str, changes: Sums) -> None:
        label = backend or _UNNAMED
        if label not in labelled and len(labelled) >= MAX_BACKENDS:
            label = OTHER_BACKENDS
        labelled.add(label)
        _count(tally, label, changes)

    # So that every metric is exported before the first answer.
    observe("", np.zeros((1, WIDTH), np.int64))
    return observe


def _count(tally: Tally, backend: str, changes: Sums) -> None:
    """Counters cannot fall, so signed points go to one of two, and a withdrawn thumb stays counted."""
    is_new = changes[:, Sum.ANSWERS] > 0
    recorded, added = changes[is_new].sum(axis=0).tolist(), changes.clip(0).sum(axis=0).tolist()
    for column, (metric, *labels) in _COUNTERS.items():
        amount = added[column] if column in _ADDED_LATER else recorded[column]
        tally.series(metric, backend, *labels)(amount / SCALE if column >= Sum.RAW_SCORE else amount)
    record_score = tally.series(catalog.BACKEND_SCORE, backend)
    for score in changes[changes[:, Sum.SCORED] > 0, Sum.SHOWN_SCORE].tolist():
        record_score(score / SCALE)
    revisions, gains = changes[changes[:, Sum.ANSWERS] == 0, Sum.SHOWN_SCORE], changes[is_new, Sum.SHADOW_GAIN]
    signed = {"raised": revisions, "lowered": -revisions, "shadow_gain": gains, "shadow_loss": -gains}
    for name, points in signed.items():
        tally.series(catalog.BACKEND_POINTS, backend, name)(float(points.clip(0).sum()) / SCALE)
