"""Starts and stops one replica."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from legato.errors import UnavailableError
from legato.values import ranges
from legato_service.engine.assembly import Engine, open_engine
from legato_service.rpc.methods import SERVICE, handlers
from legato_service.settings import Settings

_OPTIONS = (
    # grpcio turns this on, and a second server would silently take half of the calls.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", ranges.MAX_MESSAGE_BYTES),
    # Below any sane client's keepalive interval, or the server answers its pings with GOAWAY.
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.keepalive_permit_without_calls", 1),
)


class RunningServer:
    """Serves from when it is made until `stop`, or the end of its `with` block."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        with ExitStack() as stack:
            # Closed last of all, but opened first: it takes seconds, and no call should queue behind that.
            self.engine: Engine = stack.enter_context(open_engine(settings))
            threads = stack.enter_context(ThreadPoolExecutor(settings.threads, thread_name_prefix="legato-call"))
            server = grpc.server(threads, options=_OPTIONS)
            self._health = health.HealthServicer()
            self._register(server)
            host = f"[{settings.host}]" if ":" in settings.host and "[" not in settings.host else settings.host
            self.port = _bind(server, f"{host}:{settings.port}")
            self.address = f"{host}:{self.port}"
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _register(self, server: grpc.Server) -> None:
        methods = handlers(self.engine)
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE.full_name, methods)])
        server.add_registered_method_handlers(SERVICE.full_name, methods)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        self._health.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
        reflection.enable_server_reflection([SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server)


def start(settings: Settings) -> RunningServer:
    return RunningServer(settings)


def _bind(server: grpc.Server, address: str) -> int:
    try:
        return server.add_insecure_port(address)
    except RuntimeError:
        raise UnavailableError(
            f"cannot listen on {address}: the port is in use, or the host is not this machine; try --port or --host"
        ) from None
