"""What an operator can set, and the limits that they cannot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from yarl import URL

from legato import InvalidArgumentError, Tls
from legato.streaming.judging import Judge

MIB = 1024 * 1024
# Above what hosted APIs accept in one request, images included. Uploads to other paths are streamed, and have no limit.
MAX_REQUEST_BYTES = 128 * MIB
# One event may hold a generated image.
MAX_EVENT_BYTES = 64 * MIB
MAX_HEADER_BYTES = 64 * 1024


@dataclass(frozen=True, kw_only=True)
class Settings:
    upstream: str
    # The prefix of backend names. By default, the upstream's host and port.
    name: str = ""
    reasoning: Literal["keep", "show"] = "keep"
    # Heartbeats keep a caller's own read timeout from firing, so the proxy needs one. This is the SDKs' default.
    give_up_after_s: float = 600.0
    # A quarter of the time after which nginx and most load balancers drop an idle connection.
    heartbeat_s: float = 15.0
    # On SIGTERM: how long to serve on while reporting unready, then how long open answers may take.
    drain_s: float = 0.0
    grace_s: float = 120.0

    # It must start no thread before its first answer, since workers are forked.
    judge: Judge | None = None

    # The service, and a function that gives the proxy's own token for it.
    target: str = "localhost:50051"
    tls: Tls | None = None
    token: Callable[[], str] = str

    # Raises a LegatoError unless the token is valid. With None, callers need no token.
    check_token: Callable[[str], None] | None = None
    allowed_hosts: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        # No message quotes the URL, which may hold a key.
        try:
            url = URL(self.upstream)
        except ValueError:
            url = URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise InvalidArgumentError("upstream: must be a URL such as http://localhost:11434")
        if url.user or url.password or url.query_string or url.fragment:
            raise InvalidArgumentError("upstream: must have no password, query or fragment; callers send their own key")
        if len(self.name.encode(errors="replace")) > 64 or not self.name.isprintable():
            raise InvalidArgumentError("name: must be printable, and at most 64 bytes")
        for field, least in (("give_up_after_s", 0.1), ("heartbeat_s", 0.01), ("drain_s", 0), ("grace_s", 0)):
            if not least <= getattr(self, field) <= 86_400:
                raise InvalidArgumentError(f"{field}: {getattr(self, field)} is outside {least} to 86,400")
