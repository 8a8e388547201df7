"""Drives the pacer's core on a virtual clock."""

import math

from legato import Pacer
from legato.pacing.events import Text
from legato.pacing.plans import INDICATOR
from legato.values import Boundary, PausePlacement, Plan, Speed


def plan_with(
    floor=3.1, ceiling=1e6, reserve=10, spread_s=0.4, ease_s=0, max_lag_s=5, drain_s=0.5, indicator=INDICATOR, **pauses
):
    speed = Speed(
        floor_tokens_per_s=floor, ceiling_tokens_per_s=ceiling, reserve_tokens=reserve, spread_s=spread_s, ease_s=ease_s
    )
    placement = PausePlacement(**{"stop_at": Boundary.CLAUSE, "guard_tokens": 5, **pauses})
    return Plan(speed=speed, pauses=placement, indicator=indicator, max_lag_s=max_lag_s, drain_s=drain_s)


class Playback:
    """Feeds arrivals, each a time and a text or a function of the pacer and the time, and logs what comes out."""

    def __init__(self, plan, arrivals, end_s=None, oversleep_s=0.0):
        self.pacer, self.events, self.now_s, self._oversleep_s = Pacer(plan), [], 0.0, oversleep_s
        for time_s, item in arrivals:
            self._wait(time_s)
            if callable(item):
                item(self.pacer, time_s)
            else:
                self.pacer.receive(time_s, item)
            self._poll(time_s)
        self.end_s = self.now_s if end_s is None else end_s
        self._wait(self.end_s)
        self.pacer.end(self.end_s)
        self._poll(self.end_s)
        self._wait(math.inf)
        assert self.pacer.done

    def _wait(self, until_s):
        while (wake_s := max(self.pacer.wake_s, self.now_s) + self._oversleep_s) < until_s:
            self._poll(wake_s)

    def _poll(self, now_s):
        self.now_s = now_s
        self.events += [(now_s, event) for event in self.pacer.poll(now_s)]

    @property
    def texts(self):
        return [(time_s, event.text) for time_s, event in self.events if isinstance(event, Text)]

    def shown_by(self, time_s):
        return "".join(text for at_s, text in self.texts if at_s <= time_s + 1e-9)

    def times_of(self, kind):
        return [time_s for time_s, event in self.events if isinstance(event, kind)]


def spaced(chunks, gap_s, start_s=0.0):
    return [(start_s + index * gap_s, chunk) for index, chunk in enumerate(chunks)]


def words(text):
    first, *rest = text.split(" ")
    return [first, *(" " + word for word in rest)]
