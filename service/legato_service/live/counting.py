"""What one answer adds to its backend's totals."""

from collections.abc import Sequence

import numpy as np

from legato.values import Outcome, Verdict
from legato_model.explain import points_lost
from legato_model.model import Model
from legato_service.answer import Answer
from legato_service.live.measuring import stored_row
from legato_service.rated import STUDY_MEASURE
from legato_service.store.totals import POINTS_LOST, SCALE, SCALED, SCORE_BINS_PER_POINT, WIDTH, Sum, Sums

_MEASURED = [Sum.FIRST_TOKEN_S, Sum.TIMED_TOKENS, Sum.FLOW_S, Sum.STALLS, Sum.STALLED_S, Sum.LAG_S]
_COUNTED = [Sum.WITH_TEXT, Sum.FAILED, Sum.STOPPED, Sum.REGENERATED, Sum.LIKED, Sum.DISLIKED]
_SCORES = {Sum.RAW_SCORE: Sum.RAW_BINS, Sum.SHOWN_SCORE: Sum.SHOWN_BINS}


def sums_of(model: Model, answers: Sequence[Answer]) -> Sums:
    """A row for each answer. It is all zeros for one with no record, or from a study, whose timings are made up."""
    counted, values, explained, rows, stated = [], [], [], [], []
    for index, answer in enumerate(answers):
        if (measured := answer.measured) is None or STUDY_MEASURE in answer.feedback.measures:
            continue
        rated = answer.joined()
        failed, waited_s = rated.outcome == Outcome.FAILED, measured.first_token_s
        counted.append(index)
        values.append(
            (
                *(waited_s or 0.0, measured.timed_tokens, measured.flow_s),
                *(measured.stalls, measured.stalled_s, measured.lag_s),
                *(waited_s is not None, failed, rated.stopped, rated.regenerated),
                *(rated.verdict == Verdict.LIKE, rated.verdict == Verdict.DISLIKE),
                *((measured.raw.overall, measured.shown.overall) if measured.raw and measured.shown else (0.0, 0.0)),
            )
        )
        if measured.raw and measured.shown and not failed:
            explained.append(index)
            rows.append(stored_row(rated, rated.features, measured.content, measured.sensitivity))
            # The model assumes a typical accuracy and density where none is known, and that is no backend's fault.
            stated.append((measured.content.accuracy is not None, measured.content.density is not None, 1, 1, 1))

    sums = np.zeros((len(answers), WIDTH))
    if counted:
        sums[counted, Sum.ANSWERS] = 1
        sums[np.ix_(counted, [*_MEASURED, *_COUNTED, *_SCORES])] = values
    if explained:
        sums[explained, POINTS_LOST] = points_lost(model, np.array(rows)) * stated
    [scored] = sums[:, Sum.SHOWN_SCORE].nonzero()
    sums[scored, Sum.SCORED] = 1
    for score, bins in _SCORES.items():
        sums[scored, bins + ((sums[scored, score] - 1) * SCORE_BINS_PER_POINT).astype(int)] = 1
    sums[:, SCALED] *= SCALE
    return sums.round().astype(np.int64)
