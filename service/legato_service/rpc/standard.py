"""gRPC's standard health and reflection services. They need no token, so all their calls count as slow callers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

from legato_service.rpc.threads import SlowCallers, only_request


def add_service(server: grpc.Server, name: str, methods: "Mapping[str, grpc.RpcMethodHandler[Any, Any]]") -> None:
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, dict(methods))])
    server.add_registered_method_handlers(name, dict(methods))


def add_health(server: grpc.Server, slow_callers: SlowCallers) -> health.HealthServicer:
    servicer = health.HealthServicer()

    def check(requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
        with _cancellable(slow_callers, context):
            return servicer.Check(only_request(requests, context), context)

    def watch(requests: Iterator[Any], context: grpc.ServicerContext, send: Any = None) -> Any:
        with _cancellable(slow_callers, context):
            return servicer.Watch(only_request(requests, context), context, send)

    # As HealthServicer marks its own method, so that a watcher holds no thread between changes.
    watch.experimental_non_blocking = True  # type: ignore[attr-defined]
    codec = health_pb2.HealthCheckRequest.FromString, health_pb2.HealthCheckResponse.SerializeToString
    methods = {
        "Check": grpc.stream_unary_rpc_method_handler(check, *codec),
        "Watch": grpc.stream_stream_rpc_method_handler(watch, *codec),
    }
    add_service(server, health.SERVICE_NAME, methods)
    return servicer


def add_reflection(server: grpc.Server, slow_callers: SlowCallers, services: Sequence[str]) -> None:
    servicer = reflection.ReflectionServicer([*services, health.SERVICE_NAME, reflection.SERVICE_NAME])

    def describe(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
        with _cancellable(slow_callers, context):
            yield from servicer.ServerReflectionInfo(requests, context)

    codec = reflection_pb2.ServerReflectionRequest.FromString, reflection_pb2.ServerReflectionResponse.SerializeToString
    method = grpc.stream_stream_rpc_method_handler(describe, *codec)
    add_service(server, reflection.SERVICE_NAME, {"ServerReflectionInfo": method})


@contextmanager
def _cancellable(slow_callers: SlowCallers, context: grpc.ServicerContext) -> Iterator[None]:
    slow_callers.add(context)
    try:
        yield
    finally:
        slow_callers.discard(context)
