"""How the clients use gRPC: the channel's settings, TLS, and the meaning of each status."""

import json
from pathlib import Path

import grpc

from legato import errors
from legato.values import Value, ranges

SERVICE = "legato.v1.QoeService"
# The caller's clock and timeout as a call begins, from which the service tells how far that clock is off.
CLOCK_HEADER, TIMEOUT_HEADER = "legato-clock-unix-s", "legato-timeout-s"

# Every call is safe to repeat. Five attempts is gRPC's most; they span about 0.3 s.
_RETRIES = {"maxAttempts": 5, "initialBackoff": "0.02s", "maxBackoff": "0.2s", "backoffMultiplier": 2}
# A server that is stopping or overloaded cancels the calls that it has not accepted yet.
_LOST = ["UNAVAILABLE", "CANCELLED"]
_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [
        {"name": [{"service": SERVICE}], "retryPolicy": {**_RETRIES, "retryableStatusCodes": _LOST}},
        # A late plan is useless, but a refused record or verdict would be lost. The server says when to return.
        {
            "name": [{"service": SERVICE, "method": method} for method in ("RecordAnswer", "SubmitFeedback")],
            "retryPolicy": {**_RETRIES, "retryableStatusCodes": [*_LOST, "RESOURCE_EXHAUSTED"]},
        },
    ],
    # Enough to repeat all that was in flight to a lost replica, without multiplying the load in a long outage.
    "retryThrottling": {"maxTokens": 1000, "tokenRatio": 0.1},
}
_OPTIONS = {
    "grpc.service_config": json.dumps(_SERVICE_CONFIG),
    "grpc.service_config_disable_resolution": 1,
    "grpc.max_send_message_length": ranges.MAX_MESSAGE_BYTES,
    "grpc.max_receive_message_length": ranges.MAX_MESSAGE_BYTES,
    # A request that does not fit in this buffer is never retried. The extra is for its headers.
    "grpc.per_rpc_retry_buffer_size": ranges.MAX_MESSAGE_BYTES + 2**16,
    # gRPC's own waits (up to 120 s to reconnect, 30 s to look a name up again) outlast a whole rollout.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.dns_min_time_between_resolutions_ms": 1000,
    # Finds a replica that vanished without closing its connections. The service must allow pings this often.
    "grpc.keepalive_time_ms": 30_000,
    "grpc.keepalive_timeout_ms": 5000,
    # gRPC applies this one to keepalive pings as well, and its default is a minute.
    "grpc.http2.ping_timeout_ms": 5000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.max_pings_without_data": 0,
    # Otherwise a new client inherits the connections, and the back-off, of another with the same target.
    "grpc.use_local_subchannel_pool": 1,
}
_LOOPBACK = ("localhost:", "127.0.0.1:", "[::1]:")
ERRORS = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidArgumentError,
    grpc.StatusCode.NOT_FOUND: errors.NotFoundError,
    grpc.StatusCode.UNAVAILABLE: errors.UnavailableError,
    grpc.StatusCode.DEADLINE_EXCEEDED: errors.DeadlineExceededError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.ResourceExhaustedError,
    grpc.StatusCode.UNAUTHENTICATED: errors.UnauthenticatedError,
    grpc.StatusCode.PERMISSION_DENIED: errors.PermissionDeniedError,
}


class RefusedError(errors.ResourceExhaustedError, errors.UnavailableError):
    """The call did not run. gRPC gives the same status whether the server is overloaded or stopping."""


class Tls(Value, frozen=True, kw_only=True):
    """PEM files. With no `ca_file` the public roots are trusted; `cert_file` and `key_file` make it mutual TLS."""

    ca_file: str | Path | None = None
    cert_file: str | Path | None = None
    key_file: str | Path | None = None
    # The name on the server's certificate, where it is not the target's.
    server_name: str | None = None

    def __post_init__(self) -> None:
        if (self.cert_file is None) != (self.key_file is None):
            raise errors.InvalidArgumentError("tls: give both cert_file and key_file, or neither")

    def read(self, field: str) -> bytes | None:
        path = getattr(self, field)
        try:
            return None if path is None else Path(path).read_bytes()
        except OSError as error:
            raise errors.InvalidArgumentError(f"tls.{field}: cannot read {path}: {error.strerror}") from None


def open_channel(target: str, tls: Tls | None) -> grpc.Channel:
    options = list(_OPTIONS.items())
    if target.startswith(_LOOPBACK):
        options.append(("grpc.enable_http_proxy", 0))
    if tls is None:
        return grpc.insecure_channel(target, options)
    if tls.server_name:
        options.append(("grpc.ssl_target_name_override", tls.server_name))
    credentials = grpc.ssl_channel_credentials(tls.read("ca_file"), tls.read("key_file"), tls.read("cert_file"))
    return grpc.secure_channel(target, credentials, options)


def error_of(failure: grpc.RpcError, target: str) -> errors.LegatoError:
    if failure.code() == grpc.StatusCode.CANCELLED:
        return RefusedError(f"{target}: the service is overloaded or stopping; try again later")
    kind = ERRORS.get(failure.code())
    if kind is None:
        return errors.LegatoError(f"{target}: {failure.code().name}: {failure.details()}")
    return kind(f"{target}: {failure.details()}" if issubclass(kind, errors.UnavailableError) else failure.details())
