"""Learns how much one user minds stalls and slow text, from their recent rated answers.

It is the posterior mean over a grid, under a prior centred on their type, so little feedback moves it little. Their
general harshness is a third unknown: someone who rates everything low has not shown that they mind stalls. It is
worked out afresh from the answers as they stand, so a withdrawal undoes a verdict exactly and a retry adds nothing.
"""

from collections.abc import Sequence

import numpy as np

from legato.values import Content, Outcome, Reason, Sensitivity, Verdict, ranges
from legato.values.requests import REVISE_BELOW
from legato_model.columns import Column, Floats
from legato_model.model import Model
from legato_service.live.measuring import stored_row
from legato_service.rated import RatedAnswer

# An assumption: two in three people are within a factor of 1.8 of their type.
_LOG_SPREAD = 0.6
# Rater bias and residual, in points: Hossfeld et al. 2016, and computed from HALIE.
_BIAS_SD, _RATING_SD = 0.65, 0.8
# An assumption: a skip or a complaint is as likely as 1 / (1 + sensitivity ** -this).
_SIGNAL_STEEPNESS = 1.5
# Content rated under the middle of the scale is a complaint about content.
_POOR_CONTENT = 3.0
_ABOUT_CONTENT = {Reason.WRONG, Reason.WORDY, Reason.INCOMPLETE, Reason.OTHER}

_AXIS = np.linspace(-3, 3, 9) * _LOG_SPREAD
_LOG_STALL, _LOG_SPEED = (grid.reshape(-1, 1) for grid in np.meshgrid(_AXIS, _AXIS))
_BIAS = np.linspace(-3, 3, 17) * _BIAS_SD
# One row for each pair of sensitivities, and one column for each bias.
_LOG_PRIOR = -((_LOG_STALL**2 + _LOG_SPEED**2) / _LOG_SPREAD**2 + (_BIAS / _BIAS_SD) ** 2) / 2


def learn_sensitivity(model: Model, history: Sequence[RatedAnswer]) -> Sensitivity | None:
    """None if nothing in the history bears on delivery."""
    evidence = [term for answer in history for term in (*_signals(answer), *_ratings(model, answer))]
    if not evidence:
        return None
    log_posterior = sum(evidence, _LOG_PRIOR)
    weights = np.exp(log_posterior - log_posterior.max()).sum(axis=1)
    stall, speed = (float(np.exp(np.average(axis[:, 0], weights=weights))) for axis in (_LOG_STALL, _LOG_SPEED))
    return Sensitivity(stall=round(ranges.SENSITIVITY.clamp(stall), 3), speed=round(ranges.SENSITIVITY.clamp(speed), 3))


def _signals(answer: RatedAnswer) -> list[Floats]:
    """The log likelihoods of what names its own cause."""
    causes = []
    if Reason.CHOPPY in answer.reasons:
        causes.append(_LOG_STALL)
    if Reason.SLOW in answer.reasons or answer.skipped:
        causes.append(_LOG_SPEED)
    return [_log_sigmoid(_SIGNAL_STEEPNESS * cause) for cause in causes]


def _ratings(model: Model, answer: RatedAnswer) -> list[Floats]:
    """The log likelihoods of the ratings and the thumb, given how the answer was shown."""
    rated, verdict = (None, None) if _faults_content(answer) else (answer.overall_rating, answer.verdict)
    if not answer.features or (rated, verdict, answer.responsiveness_rating) == (None, None, None):
        return []
    scores = model.score(_rows(answer))
    overall, responsiveness = scores[:, :1] + _BIAS, scores[:, 2:] + _BIAS
    terms = [
        -(((rating - np.clip(expected, 1, 5)) / _RATING_SD) ** 2) / 2
        for rating, expected in ((rated, overall), (answer.responsiveness_rating, responsiveness))
        if rating is not None
    ]
    # Beside an overall rating, a thumb says the same again.
    if verdict is not None and rated is None:
        odds = model.manifest.like_slope * (overall - model.manifest.like_midpoint)
        terms.append(_log_sigmoid(odds if verdict == Verdict.LIKE else -odds))
    return terms


def _faults_content(answer: RatedAnswer) -> bool:
    """Whether the overall verdict may be about what was said, or about a source that broke off."""
    return (
        not _ABOUT_CONTENT.isdisjoint(answer.reasons)
        or answer.outcome in (Outcome.FAILED, Outcome.CUT_OFF)
        or (answer.content_rating is not None and answer.content_rating < _POOR_CONTENT)
        or (answer.accuracy is not None and answer.accuracy < REVISE_BELOW)
    )


def _rows(answer: RatedAnswer) -> Floats:
    content = Content(accuracy=answer.accuracy, density=answer.density, task=answer.task)
    row = stored_row(answer, answer.features, content, Sensitivity())
    rows = np.tile(row, (len(_LOG_STALL), 1))
    rows[:, Column.STALL_SENSITIVITY], rows[:, Column.SPEED_SENSITIVITY] = np.exp((_LOG_STALL[:, 0], _LOG_SPEED[:, 0]))
    return rows


def _log_sigmoid(odds: Floats) -> Floats:
    return -np.logaddexp(0, -odds)
