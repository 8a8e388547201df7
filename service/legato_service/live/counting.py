"""What one answer adds to its backend's totals."""

from collections.abc import Sequence

import numpy as np

from legato.values import Outcome, Verdict
from legato_model.columns import Floats
from legato_model.explain import points_lost
from legato_model.model import Model
from legato_service.live.measuring import stored_row
from legato_service.measured import Measured
from legato_service.rated import STUDY_MEASURE, RatedAnswer
from legato_service.store.totals import (
    POINTS_LOST,
    RAW_POINTS_LOST,
    SCALE,
    SCALED,
    SCORE_BINS_PER_POINT,
    WIDTH,
    Sum,
    Sums,
)
from legato_service.stored_answer import StoredAnswer

_BINS = {Sum.RAW_SCORE: Sum.RAW_BINS, Sum.SHOWN_SCORE: Sum.SHOWN_BINS}


def sums_of(model: Model, answers: Sequence[StoredAnswer]) -> Sums:
    """A row for each answer. It is all zeros for one with no record, or from a study, whose timings are made up."""
    counted = {
        index: (answer.joined(), answer.measured)
        for index, answer in enumerate(answers)
        if answer.measured and STUDY_MEASURE not in answer.feedback.measures
    }
    sums = np.zeros((len(answers), WIDTH))
    if counted:
        values = [_values(*pair) for pair in counted.values()]
        sums[np.ix_(list(counted), list(values[0]))] = [list(each.values()) for each in values]
    [scored] = sums[:, Sum.SCORED].nonzero()
    for score, bins in _BINS.items():
        sums[scored, bins + ((sums[scored, score] - 1) * SCORE_BINS_PER_POINT).astype(int)] = 1
    if explained := scored[sums[scored, Sum.FAILED] == 0].tolist():
        lost = _points_lost(model, [counted[index] for index in explained])
        sums[explained, RAW_POINTS_LOST], sums[explained, POINTS_LOST] = lost
    sums[:, SCALED] *= SCALE
    return sums.round().astype(np.int64)


def _values(rated: RatedAnswer, measured: Measured) -> dict[Sum, float]:
    raw, shown = (measured.raw.overall, measured.shown.overall) if measured.raw and measured.shown else (0.0, 0.0)
    return {
        Sum.ANSWERS: 1,
        Sum.SCORED: shown > 0,
        Sum.WITH_TEXT: measured.first_token_s is not None,
        Sum.FAILED: rated.outcome == Outcome.FAILED,
        Sum.STOPPED: rated.stopped,
        Sum.REGENERATED: rated.regenerated,
        Sum.LIKED: rated.verdict == Verdict.LIKE,
        Sum.DISLIKED: rated.verdict == Verdict.DISLIKE,
        Sum.STALLS: measured.stalls,
        Sum.SHADOW_ANSWERS: measured.shadow_gain is not None,
        Sum.RAW_SCORE: raw,
        Sum.SHOWN_SCORE: shown,
        Sum.FIRST_TOKEN_S: measured.first_token_s or 0.0,
        Sum.TIMED_TOKENS: measured.timed_tokens,
        Sum.FLOW_S: measured.flow_s,
        Sum.STALLED_S: measured.stalled_s,
        Sum.LAG_S: measured.lag_s,
        Sum.SHADOW_GAIN: measured.shadow_gain or 0.0,
    }


def _points_lost(model: Model, answers: Sequence[tuple[RatedAnswer, Measured]]) -> tuple[Floats, Floats]:
    """Raw, and as shown."""
    rows = [
        stored_row(rated, features, measured.content, measured.sensitivity)
        for rated, measured in answers
        for features in (measured.raw_features or rated.features, rated.features)
    ]
    lost = points_lost(model, np.array(rows))
    # The model assumes a typical accuracy and density where none is known, and that is no backend's fault.
    stated = [(m.content.accuracy is not None, m.content.density is not None, 1, 1, 1) for _, m in answers]
    return lost[0::2] * stated, lost[1::2] * stated
