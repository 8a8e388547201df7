"""Moves the times in a request from the caller's clock to this server's, by which writes and erasures are ordered.

A caller's headers give its clock's reading and its timeout when the call began. gRPC says how much of that timeout is
left, through retries and queues. So the call's start is known on both clocks, and the difference is their offset.
"""

import math
import time

import grpc
from msgspec import structs

from legato.errors import InvalidArgumentError
from legato.transport.channel import CLOCK_HEADER, TIMEOUT_HEADER
from legato.values import RecordAnswerRequest
from legato_service.engine.recording import duration_s

# gRPC keeps deadlines in whole milliseconds, from a clock that it reads only now and then.
_DEADLINE_ERROR_S = 0.02
# An assumption: the longest that a call takes to arrive. A smaller offset may be that delay and nothing else.
_TRANSIT_S = 0.1
# gRPC rounds a timeout up to three digits when it sends it.
_TIMEOUT_ROUNDING = 0.01


class CallerClock:
    def __init__(self, context: grpc.ServicerContext) -> None:
        headers = dict(context.invocation_metadata())
        self._now = self._call_began = time.time()
        self._offset_s: float | None = None
        if CLOCK_HEADER in headers:
            reading, timeout_s = (_number(name, headers.get(name, "")) for name in (CLOCK_HEADER, TIMEOUT_HEADER))
            self._call_began -= max(timeout_s - context.time_remaining() - _DEADLINE_ERROR_S, 0.0)
            offset_s = self._call_began - reading
            self._offset_s = 0.0 if 0 <= offset_s <= _TRANSIT_S + _TIMEOUT_ROUNDING * timeout_s else offset_s

    def given(self, unix_s: float | None) -> float:
        """When a profile or feedback was given: by default, and at the latest, when the call began."""
        if unix_s is None:
            return self._call_began
        return min(max(unix_s + (self._offset_s or 0.0), 0.0), self._call_began)

    def restamp(self, record: RecordAnswerRequest) -> RecordAnswerRequest:
        if record.started_unix_s is None:
            return record
        started = record.started_unix_s + (self._offset_s or 0.0)
        if self._offset_s is None or started > self._now:
            # The caller's clock may be fast. Whatever it says, the answer began at least its own length ago.
            started = min(started, self._call_began - duration_s(record))
        return structs.replace(record, started_unix_s=max(started, 0.0))


def _number(name: str, text: str | bytes) -> float:
    try:
        if 0 <= (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise InvalidArgumentError(f"header {name}: must be a number of seconds, 0 or more")
