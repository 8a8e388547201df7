"""The live figures as metrics, with a bounded label for the backend."""

from legato_model.columns import Floats
from legato_service.live.collector import Observer
from legato_service.store.totals import MAX_BACKENDS, OTHER_BACKENDS, SCALE, Sum, Sums
from legato_service.telemetry import catalog
from legato_service.telemetry.catalog import Metric
from legato_service.telemetry.tally import Record, Tally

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


class _BackendSeries:
    def __init__(self, tally: Tally, label: str) -> None:
        self._counters: dict[Sum, Record] = {
            column: tally.series(metric, label, *labels) for column, (metric, *labels) in _COUNTERS.items()
        }
        self._score = tally.series(catalog.BACKEND_SCORE, label)
        self._shadow_gain, self._shadow_loss = (
            tally.series(catalog.BACKEND_POINTS, label, way) for way in ("shadow_gain", "shadow_loss")
        )
        self._raised, self._lowered = (
            tally.series(catalog.BACKEND_POINTS, label, way) for way in ("raised", "lowered")
        )

    def count(self, changes: Sums) -> None:
        """Counters cannot fall, so signed points go to one of two, and a withdrawn thumb stays counted."""
        is_new = changes[:, Sum.ANSWERS] > 0
        recorded, added = changes[is_new].sum(axis=0).tolist(), changes.clip(0).sum(axis=0).tolist()
        for column, record in self._counters.items():
            amount = added[column] if column in _ADDED_LATER else recorded[column]
            record(amount / SCALE if column >= Sum.RAW_SCORE else amount)
        for score in changes[changes[:, Sum.SCORED] > 0, Sum.SHOWN_SCORE].tolist():
            self._score(score / SCALE)
        revisions = changes[changes[:, Sum.ANSWERS] == 0, Sum.SHOWN_SCORE] / SCALE
        _count_by_sign(revisions, self._raised, self._lowered)
        _count_by_sign(changes[is_new, Sum.SHADOW_GAIN] / SCALE, self._shadow_gain, self._shadow_loss)


def _count_by_sign(points: Floats, up: Record, down: Record) -> None:
    up(float(points.clip(0).sum()))
    down(float((-points).clip(0).sum()))


def backend_observer(tally: Tally) -> Observer:
    # One is made at once, so that every metric is exported before the first answer.
    series = {_UNNAMED: _BackendSeries(tally, _UNNAMED)}

    def observe(backend: str, changes: Sums) -> None:
        label = backend or _UNNAMED
        if label not in series and len(series) >= MAX_BACKENDS:
            label = OTHER_BACKENDS
        if label not in series:
            series[label] = _BackendSeries(tally, label)
        series[label].count(changes)

    return observe
