"""What passes between the supervisor and a worker, over a socket pair that only they hold."""

from typing import NamedTuple

from legato_service.settings import Settings
from legato_service.telemetry.tally import Point, Series

REPORT_EVERY_S = 0.5


class WorkerConfig(NamedTuple):
    """The only message to a worker. When the link closes, the supervisor has died."""

    settings: Settings
    # No other worker is listening, so the port must be free.
    alone: bool
    # False once a worker has compiled the kernels: where the cache cannot be written, each has to.
    exit_if_compiled: bool
    core: int | None


class Report(NamedTuple):
    """From a worker that is serving. It is also its heartbeat."""

    port: int
    model_version: str
    store: str
    store_available: bool
    points: dict[Series, Point]


class Compiled(NamedTuple):
    """The worker has filled the kernels' cache, and exits to free the compiler's memory."""


class Failed(NamedTuple):
    """The worker could not start, for a reason that is written for the operator."""

    reason: str
