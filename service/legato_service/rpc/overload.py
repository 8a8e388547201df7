"""Makes visible the calls that gRPC refuses before any Python code sees them."""

import logging
import math
import time

from grpc_channelz.v1 import channelz_pb2
from grpc_channelz.v1.channelz import ChannelzServicer

from legato_service.rpc.threads import CallThreads
from legato_service.telemetry.catalog import CALLS
from legato_service.telemetry.tally import Tally

log = logging.getLogger(__name__)

_WARN_EVERY_S = 60.0
# Fewer may be a burst that is still queued, or calls to methods that do not exist.
_WARN_ABOVE = 100


class OverloadMonitor:
    """Compares gRPC's count of the calls it received with those that reached a thread."""

    def __init__(self, threads: CallThreads, tally: Tally | None) -> None:
        """For the gRPC server that this process made last."""
        self._threads = threads
        self._server_id = max(server.ref.server_id for server in _servers(0))
        self._series = tally and [tally.series(CALLS, stage) for stage in ("received", "accepted")]
        self._received = self._accepted = self._reported = 0
        self._warned_s = -math.inf

    def check(self) -> None:
        accepted, received = self._threads.accepted, _servers(self._server_id)[0].data.calls_started
        if self._series:
            self._series[0](received - self._received)
            self._series[1](accepted - self._accepted)
        # Calls that were missing at two checks in a row are no longer queued.
        refused = min(received - accepted, self._received - self._accepted)
        self._received, self._accepted = received, accepted
        if refused - self._reported > _WARN_ABOVE and time.monotonic() - self._warned_s > _WARN_EVERY_S:
            log.warning("Overloaded: about %d calls were refused. Add workers or replicas.", refused - self._reported)
            self._reported, self._warned_s = refused, time.monotonic()


def _servers(first_id: int) -> list[channelz_pb2.Server]:
    return list(ChannelzServicer.GetServers(channelz_pb2.GetServersRequest(start_server_id=first_id), None).server)
