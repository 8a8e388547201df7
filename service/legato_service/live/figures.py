"""Reads the stored totals, and turns their sums into figures."""

import math
import time

import numpy as np

from legato.errors import InvalidArgumentError
from legato.values import Backend, BackendList, Figures, History, ListBackendsRequest, Mode, PointsLost, ScoreSummary
from legato.values.figures import DAY_S, RETENTION_S
from legato.values.ranges import RATING, SHARE
from legato_model.columns import Floats
from legato_service.store.totals import (
    POINTS_LOST,
    RAW_POINTS_LOST,
    SCALE,
    SCALED,
    SCORE_BINS,
    SCORE_BINS_PER_POINT,
    Sum,
    Sums,
    Totals,
)

_LOW_PERCENT = 10
# By default, the shortest step that covers the window in this many.
_USUAL_STEPS = 180
# Above the usual steps of as many backends as there can be. It bounds the time that a call takes.
_MAX_ROWS = 50_000


def list_backends(totals: Totals, request: ListBackendsRequest, mode: Mode, holdout_share: float) -> BackendList:
    now = time.time()
    end_unix_s = min(request.end_unix_s or now, now)
    since_unix_s = end_unix_s - request.window_s
    step_s = request.step_s or _usual_step_s(request.window_s, now - since_unix_s)
    if now - since_unix_s > RETENTION_S[step_s]:
        raise InvalidArgumentError(
            f"window_s: reaches back {(now - since_unix_s) / DAY_S:,.2f} days, "
            f"and steps of {step_s:,} s are kept for {RETENTION_S[step_s] // DAY_S}"
        )
    starts = range(int(since_unix_s // step_s) * step_s, math.ceil(end_unix_s), step_s)
    names = [name for name in totals.backends(starts.start) if request.backend in (None, name)]
    if len(names) * len(starts) > _MAX_ROWS:
        raise InvalidArgumentError(
            f"step_s: {len(starts):,} steps for each of {len(names)} backends is over {_MAX_ROWS:,} in all; "
            "name one backend, or take longer steps"
        )
    backends = []
    for name in names:
        steps = totals.read(name, step_s, starts)
        if (sums := steps.sum(axis=0))[Sum.ANSWERS] > 0:
            history = _history(starts, steps) if request.history else None
            backends.append(Backend(name=name, figures=_figures(sums), history=history))
    return BackendList(
        backends=sorted(backends, key=_worst_first),
        start_unix_s=starts.start,
        end_unix_s=end_unix_s,
        step_s=step_s,
        mode=mode,
        holdout_share=holdout_share,
    )


def _worst_first(backend: Backend) -> tuple[float, str]:
    return backend.figures.shown.mean if backend.figures.shown else math.inf, backend.name


def _usual_step_s(window_s: float, age_s: float) -> int:
    fitting = (
        step_s for step_s, kept_s in RETENTION_S.items() if window_s <= _USUAL_STEPS * step_s and age_s <= kept_s
    )
    return next(fitting, DAY_S)


def _figures(sums: Sums) -> Figures:
    # Feedback can subtract from a count that a killed worker never stored, so values are clamped to their ranges.
    unscaled = sums.astype(float)
    unscaled[SCALED] /= SCALE
    total: list[float] = unscaled.tolist()
    answers, failed, thumbs = total[Sum.ANSWERS], total[Sum.FAILED], total[Sum.LIKED] + total[Sum.DISLIKED]

    def share(count: Sum, among: float = answers) -> float:
        return SHARE.clamp(total[count] / among)

    def per(amount: Sum, among: Sum) -> float | None:
        return total[amount] / total[among] if total[among] > 0 else None

    def summary(score: Sum, bins: Sum) -> ScoreSummary | None:
        mean = per(score, Sum.SCORED)
        return None if mean is None else ScoreSummary(RATING.clamp(mean), float(_low(sums[None], bins)[0]))

    scored = max(total[Sum.SCORED], 1)
    others_mean = (total[Sum.SHOWN_SCORE] - failed * RATING.low) / (scored - failed) if failed < scored else RATING.high
    return Figures(
        answers=int(answers),
        raw=summary(Sum.RAW_SCORE, Sum.RAW_BINS),
        shown=summary(Sum.SHOWN_SCORE, Sum.SHOWN_BINS),
        points_lost=PointsLost(*(max(lost / scored, 0.0) for lost in total[POINTS_LOST])),
        raw_points_lost=PointsLost(*(max(lost / scored, 0.0) for lost in total[RAW_POINTS_LOST])),
        points_lost_to_failures=share(Sum.FAILED, scored) * (RATING.clamp(others_mean) - RATING.low),
        first_token_s=per(Sum.FIRST_TOKEN_S, Sum.WITH_TEXT),
        tokens_per_s=per(Sum.TIMED_TOKENS, Sum.FLOW_S),
        stalls_per_answer=total[Sum.STALLS] / answers,
        stall_s=per(Sum.STALLED_S, Sum.STALLS),
        mean_lag_s=total[Sum.LAG_S] / answers,
        failed_share=share(Sum.FAILED),
        stopped_share=share(Sum.STOPPED),
        regenerated_share=share(Sum.REGENERATED),
        thumbs=max(int(thumbs), 0),
        liked_share=share(Sum.LIKED, thumbs) if thumbs > 0 else None,
        shadow_answers=int(total[Sum.SHADOW_ANSWERS]),
        shadow_gain=per(Sum.SHADOW_GAIN, Sum.SHADOW_ANSWERS),
    )


def _history(starts: range, steps: Sums) -> History:
    used = steps[:, Sum.SCORED] > 0
    steps = steps[used]
    raw, shown = (steps[:, [Sum.RAW_SCORE, Sum.SHOWN_SCORE]].T / SCALE / steps[:, Sum.SCORED]).clip(1, 5).tolist()
    return History(
        start_unix_s=np.array(starts, float)[used].tolist(),
        answers=steps[:, Sum.ANSWERS].tolist(),
        raw=raw,
        shown=shown,
        shown_low=_low(steps, Sum.SHOWN_BINS).tolist(),
    )


def _low(steps: Sums, bins: Sum) -> Floats:
    """For each row, the lower edge of the bin that holds the low percentile."""
    at_or_below = steps[:, bins : bins + SCORE_BINS].cumsum(axis=1)
    index = (100 * at_or_below > _LOW_PERCENT * steps[:, [Sum.SCORED]]).argmax(axis=1)
    low: Floats = (SCORE_BINS_PER_POINT + index) / SCORE_BINS_PER_POINT
    return low
