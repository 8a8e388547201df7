"""What the standard OTEL_* variables ask for. Nothing here loads the SDK unless they ask for something."""

import os
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, Literal

from legato.errors import InvalidArgumentError

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource

Signal = Literal["metrics", "traces"]

_EXPORTERS = {"metrics": ("prometheus", "otlp", "console", "none"), "traces": ("otlp", "console", "none")}
_PROTOCOLS = {"grpc": "otlp_proto_grpc", "http/protobuf": "otlp_proto_http"}


def variable(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def one_of(name: str, value: str, choices: tuple[str, ...]) -> str:
    if value.lower() not in choices:
        raise InvalidArgumentError(f"{name}: {value!r} must be one of {', '.join(choices)}")
    return value.lower()


def number(name: str, default: float, high: float) -> float:
    text = variable(name, str(default))
    try:
        if 0 <= float(text) <= high:
            return float(text)
    except ValueError:
        pass
    raise InvalidArgumentError(f"{name}: {text!r} must be a number from 0 to {high:,}")


def exporter_names(signal: Signal) -> set[str]:
    if variable("OTEL_SDK_DISABLED").lower() == "true":
        return set()
    name = f"OTEL_{signal.upper()}_EXPORTER"
    asked = variable(name, "otlp" if _otlp(signal, "ENDPOINT") else "none")
    return {one_of(name, each.strip(), _EXPORTERS[signal]) for each in asked.split(",")} - {"none"}


def make_exporter(signal: Signal, name: str) -> Any:
    """The SDK's own, which reads its endpoint, headers and certificates from the environment."""
    if name == "otlp":
        name = _PROTOCOLS[one_of("OTEL_EXPORTER_OTLP_PROTOCOL", _otlp(signal, "PROTOCOL") or "grpc", (*_PROTOCOLS,))]
    return entry_points(group=f"opentelemetry_{signal}_exporter")[name].load()()


def resource() -> "Resource":
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource

    # The second merge lets the operator's variables beat this name.
    return Resource.create({"service.name": "legato"}).merge(OTELResourceDetector().detect())


def _otlp(signal: Signal, setting: str) -> str:
    return variable(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{setting}", variable(f"OTEL_EXPORTER_OTLP_{setting}"))
