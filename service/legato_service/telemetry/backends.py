"""The live figures as metrics, with a bounded label for the backend."""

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
    Sum.SHADOW_PLANS: (catalog.BACKEND_EVENTS, "shadow_plan"),
    Sum.RAW_SCORE: (catalog.BACKEND_POINTS, "raw"),
    Sum.LOST_TO_WAIT: (catalog.BACKEND_POINTS, "lost_to_wait"),
    Sum.LOST_TO_SPEED: (catalog.BACKEND_POINTS, "lost_to_speed"),
    Sum.LOST_TO_STALLS: (catalog.BACKEND_POINTS, "lost_to_stalls"),
    Sum.SHADOW_GAIN: (catalog.BACKEND_POINTS, "shadow_gain"),
    Sum.FIRST_TOKEN_S: (catalog.BACKEND_TIME, "first_wait"),
    Sum.FLOW_S: (catalog.BACKEND_TIME, "flowing"),
    Sum.STALLED_S: (catalog.BACKEND_TIME, "stalled"),
    Sum.LAG_S: (catalog.BACKEND_TIME, "lag"),
    Sum.TIMED_TOKENS: (catalog.BACKEND_TOKENS,),
}
# Feedback and plans add to these. The others are counted once, from the record.
_ADDED_LATER = {Sum.STOPPED, Sum.REGENERATED, Sum.LIKED, Sum.DISLIKED, Sum.SHADOW_PLANS, Sum.SHADOW_GAIN}


class _BackendSeries:
    def __init__(self, tally: Tally, label: str) -> None:
        self._counters: dict[Sum, Record] = {
            column: tally.series(metric, label, *labels) for column, (metric, *labels) in _COUNTERS.items()
        }
        self._score = tally.series(catalog.BACKEND_SCORE, label)
        self._raised, self._lowered = (
            tally.series(catalog.BACKEND_POINTS, label, way) for way in ("raised", "lowered")
        )

    def count(self, changes: Sums) -> None:
        """Counters cannot fall, so a late change of score goes to one of two, and a withdrawn thumb stays counted."""
        is_new = changes[:, Sum.ANSWERS] > 0
        recorded, added = changes[is_new].sum(axis=0).tolist(), changes.clip(0).sum(axis=0).tolist()
        for column, record in self._counters.items():
            amount = added[column] if column in _ADDED_LATER else recorded[column]
            record(amount / SCALE if column >= Sum.RAW_SCORE else amount)
        for score in changes[changes[:, Sum.SCORED] > 0, Sum.SHOWN_SCORE].tolist():
            self._score(score / SCALE)
        revisions = changes[changes[:, Sum.ANSWERS] == 0, Sum.SHOWN_SCORE] / SCALE
        self._raised(float(revisions.clip(0).sum()))
        self._lowered(float((-revisions).clip(0).sum()))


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
