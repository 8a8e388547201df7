"""One gRPC server, in this process. `legato serve` runs one in each worker."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

import grpc
from grpc_health.v1 import health_pb2

from legato.values import ranges
from legato_service.background import every
from legato_service.engine.assembly import Engine, open_engine
from legato_service.ports import address_of, bind
from legato_service.rpc.handling import Handler
from legato_service.rpc.methods import SERVICE, QoeService
from legato_service.rpc.overload import OverloadMonitor
from legato_service.rpc.predict_handler import PredictHandler
from legato_service.rpc.standard import add_health, add_reflection, add_service
from legato_service.rpc.threads import CallThreads, SlowCallers
from legato_service.security.guard import load_guard
from legato_service.security.tokens import Tokens
from legato_service.settings import Settings
from legato_service.telemetry.backends import backend_observer
from legato_service.telemetry.database import observe_database
from legato_service.telemetry.setup import OFF, Telemetry

_REREAD_SECRETS_EVERY_S = 1.0
_CHECK_OVERLOAD_EVERY_S = 1.0
# For each method. A third of a second of plans, and room for a thousand streams that start together.
_MAX_QUEUED_CALLS = 1000


class RunningServer(AbstractContextManager["RunningServer"]):
    """Serves from when it is made until `stop`, or the end of its `with` block. It starts no workers or probes."""

    def __init__(
        self, settings: Settings, telemetry: Telemetry = OFF, before_listening: Callable[[], None] = lambda: None
    ) -> None:
        self.settings = settings
        guard = load_guard(settings)
        with ExitStack() as stack:
            # Closed last of all, but opened first: it takes seconds, and no call should queue behind that.
            self.engine: Engine = stack.enter_context(open_engine(settings))
            observe_database(self.engine.store.database, telemetry)
            if telemetry.tally:
                self.engine.managing.collector.observer = backend_observer(telemetry.tally)
            stack.enter_context(every(_REREAD_SECRETS_EVERY_S, guard.reread))
            threads = stack.enter_context(CallThreads())
            server = grpc.server(threads, options=_options(settings))  # type: ignore[arg-type]
            self._add_services(server, guard.tokens, telemetry)
            before_listening()
            credentials = guard.certificates.credentials() if guard.certificates else None
            self.port = bind(server, settings.host, settings.port, credentials)
            self.address = address_of(settings.host, self.port)
            stack.enter_context(every(_CHECK_OVERLOAD_EVERY_S, OverloadMonitor(threads, telemetry.tally).check))
            server.start()
            stack.callback(lambda: server.stop(settings.grace_s).wait())
            self._stack = stack.pop_all()

    def drain(self) -> None:
        """Reports NOT_SERVING but serves on for a moment, so that balancers turn away before calls are refused."""
        self._health.enter_graceful_shutdown()
        time.sleep(self.settings.drain_s)

    def stop(self) -> None:
        """Lets calls in progress finish. Calling it again does nothing."""
        self._health.enter_graceful_shutdown()
        self._stack.close()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _add_services(self, server: grpc.Server, tokens: Tokens | None, telemetry: Telemetry) -> None:
        service, slow_callers = QoeService(self.engine), SlowCallers()
        shared = slow_callers, tokens, telemetry
        handlers = {name: Handler(service, name, *shared) for name in SERVICE.methods_by_name if name != "Predict"}
        handlers["Predict"] = PredictHandler(service, *shared)
        add_service(server, SERVICE.full_name, {name: handler.for_grpc() for name, handler in handlers.items()})
        add_reflection(server, slow_callers, [SERVICE.full_name])
        self._health = add_health(server, slow_callers)
        self._health.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)


def _options(settings: Settings) -> list[tuple[str, int]]:
    options = {
        # grpcio turns this on, and a second server would silently take half of the calls.
        "grpc.so_reuseport": int(settings.workers > 1),
        "grpc.max_receive_message_length": ranges.MAX_MESSAGE_BYTES,
        # gRPC refuses the excess of an overload itself, for a fraction of what a refusal from Python costs.
        "grpc.server.max_pending_requests": _MAX_QUEUED_CALLS,
        "grpc.server.max_pending_requests_hard_limit": _MAX_QUEUED_CALLS,
        "grpc.server_max_unrequested_time_in_server": math.ceil(settings.max_wait_s),
        # Below any sane client's keepalive interval, or the server answers its pings with GOAWAY.
        "grpc.http2.min_ping_interval_without_data_ms": 5_000,
        "grpc.keepalive_permit_without_calls": 1,
    }
    if settings.max_connection_age_s:
        options["grpc.max_connection_age_ms"] = round(1000 * settings.max_connection_age_s)
        options["grpc.max_connection_age_grace_ms"] = round(1000 * settings.max_connection_age_grace_s)
    return list(options.items())
