"""When a stream has left its forecast, and so needs another plan."""

import operator

from msgspec import structs

from legato.pacing.latency import Observation, departs
from legato.values import Latency

# The wait between requests grows with the stream, so that the cost of sending the stream so far stays linear.
_WAIT_S = 0.25
_WAIT_SHARE = 0.2


class ForecastCheck:
    """Compares a stream with the forecast that its current plan was made for."""

    __slots__ = ("_before", "_forecast", "_not_before_s")

    def __init__(self, forecast: Latency, observed: Observation, asked_s: float) -> None:
        """`observed` is the stream as the plan starts, and `asked_s` when that plan was asked for."""
        self._forecast, self._before = forecast, structs.astuple(observed)
        self._not_before_s = asked_s * (1 + _WAIT_SHARE) + _WAIT_S

    def needs_plan(self, now_s: float, observed: Observation) -> bool:
        if now_s < self._not_before_s:
            return False
        return departs(self._forecast, Observation(*map(operator.sub, structs.astuple(observed), self._before)))
