"""Health for an orchestrator, from the supervisor, so that it shares no thread, GIL or store with the calls."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import grpc
from grpc_health.v1 import health_pb2

from legato.transport.channel import SERVICE
from legato_service.ports import bind
from legato_service.rpc.standard import add_health
from legato_service.rpc.threads import CallThreads, SlowCallers

LIVENESS = "liveness"
_READINESS = ("", "readiness", SERVICE)
_STATUS = health_pb2.HealthCheckResponse
# Anyone may call this port, and a health check holds only a name.
_OPTIONS = (("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", 1024))


@contextmanager
def serving_probes(host: str, port: int | None) -> Iterator[Callable[[bool], None]]:
    """Gives the function that sets readiness. Liveness is SERVING throughout, while starting and draining too."""
    if port is None:
        yield lambda ready: None
        return
    with CallThreads() as threads:
        server = grpc.server(threads, options=_OPTIONS)  # type: ignore[arg-type]
        statuses = add_health(server, SlowCallers())

        def set_ready(ready: bool) -> None:
            for name in _READINESS:
                statuses.set(name, _STATUS.SERVING if ready else _STATUS.NOT_SERVING)

        set_ready(False)
        statuses.set(LIVENESS, _STATUS.SERVING)
        bind(server, host, port)
        server.start()
        try:
            yield set_ready
        finally:
            server.stop(None).wait()
