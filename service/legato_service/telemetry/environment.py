"""What the standard OTEL_* variables ask for. Nothing here loads the SDK unless they ask for something.

As the specification requires, a value that is not understood is logged and then ignored.
"""

import logging
import os
from collections.abc import Collection
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource

log = logging.getLogger(__name__)

Signal = Literal["metrics", "traces"]

_EXPORTERS = {"metrics": ("prometheus", "otlp", "console", "none"), "traces": ("otlp", "console", "none")}
_PROTOCOLS = {"grpc": "otlp_proto_grpc", "http/protobuf": "otlp_proto_http"}


def variable(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def port(name: str, default: int) -> int:
    text = variable(name, str(default))
    if text.isdecimal() and int(text) <= 65_535:
        return int(text)
    log.warning("%s: %r is ignored, since it is not a port number.", name, text)
    return default


def exporter_names(signal: Signal) -> set[str]:
    if _choices("OTEL_SDK_DISABLED", ("true", "false")) == ["true"]:
        return set()
    default = "otlp" if any(map(variable, _otlp_names(signal, "ENDPOINT"))) else "none"
    return set(_choices(f"OTEL_{signal.upper()}_EXPORTER", _EXPORTERS[signal]) or [default]) - {"none"}


def make_exporter(signal: Signal, name: str) -> Any:
    """The SDK's own, which reads its endpoint, headers and certificates from the environment."""
    if name == "otlp":
        asked = (choice for each in _otlp_names(signal, "PROTOCOL") for choice in _choices(each, _PROTOCOLS))
        name = _PROTOCOLS[next(asked, "grpc")]
    return entry_points(group=f"opentelemetry_{signal}_exporter")[name].load()()


def resource() -> "Resource":
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource

    # The second merge lets the operator's variables beat this name.
    return Resource.create({"service.name": "legato"}).merge(OTELResourceDetector().detect())


def _otlp_names(signal: Signal, setting: str) -> tuple[str, str]:
    """In order of precedence."""
    return f"OTEL_EXPORTER_OTLP_{signal.upper()}_{setting}", f"OTEL_EXPORTER_OTLP_{setting}"


def _choices(name: str, known: Collection[str]) -> list[str]:
    """The known items of a variable that holds a list with commas."""
    items = [item.strip().lower() for item in variable(name).split(",") if item.strip()]
    for item in items:
        if item not in known:
            log.warning("%s: %r is ignored, since it is not one of %s.", name, item, ", ".join(known))
    return [item for item in items if item in known]
