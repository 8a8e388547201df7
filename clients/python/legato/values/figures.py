"""Live figures for each backend: the request and result of ListBackends."""

from collections.abc import Sequence
from typing import Annotated

from legato.errors import InvalidArgumentError
from legato.values import ranges
from legato.values.answer import PointsLost
from legato.values.base import Request, Value
from legato.values.pacing import Mode

MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86_400
# How long totals are kept, for each length of step.
RETENTION_S = {MINUTE_S: DAY_S, HOUR_S: 90 * DAY_S, DAY_S: 90 * DAY_S}
_WINDOW_S = ranges.Range(MINUTE_S, RETENTION_S[DAY_S])


class ListBackendsRequest(Request, frozen=True, kw_only=True):
    window_s: Annotated[float, _WINDOW_S] = HOUR_S
    end_unix_s: Annotated[float | None, ranges.UNIX_S] = None
    step_s: int | None = None
    backend: Annotated[str | None, ranges.check_id] = None
    history: bool = False

    def __post_init__(self) -> None:
        if self.step_s not in (None, *RETENTION_S):
            raise InvalidArgumentError(f"step_s: {self.step_s!r} must be one of {', '.join(map(str, RETENTION_S))}")


class ScoreSummary(Value, frozen=True):
    """The mean and the tenth percentile of predicted overall scores."""

    mean: float
    low: float


class Figures(Value, frozen=True, kw_only=True, omit_defaults=False):
    """Totals over recorded answers. None means that no answer shows it."""

    answers: int
    raw: ScoreSummary | None = None
    shown: ScoreSummary | None = None
    points_lost: PointsLost
    raw_points_lost: PointsLost
    points_lost_to_failures: float
    first_token_s: float | None = None
    tokens_per_s: float | None = None
    stalls_per_answer: float
    stall_s: float | None = None
    mean_lag_s: float
    failed_share: float
    stopped_share: float
    regenerated_share: float
    thumbs: int
    liked_share: float | None = None
    shadow_answers: int
    shadow_gain: float | None = None


class History(Value, frozen=True, kw_only=True):
    """Predicted overall scores over time, in columns. Steps with no score are left out."""

    start_unix_s: Sequence[float]
    answers: Sequence[int]
    raw: Sequence[float]
    shown: Sequence[float]
    shown_low: Sequence[float]


class Backend(Value, frozen=True, kw_only=True):
    name: str
    figures: Figures
    history: History | None = None


class BackendList(Value, frozen=True, kw_only=True):
    """The result of ListBackends. The backend with the lowest mean score as shown comes first."""

    backends: Sequence[Backend]
    start_unix_s: float
    end_unix_s: float
    step_s: int
    mode: Mode | None
    holdout_share: float
