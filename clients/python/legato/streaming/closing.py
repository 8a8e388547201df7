"""Closes a blocking source once, in the way that is safe while another thread may be blocked reading it."""

import contextvars
import inspect
import socket
import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import Any

from legato.streaming import telemetry


class SourceCloser:
    def __init__(self) -> None:
        self._resources = ExitStack()
        self._lock = threading.Lock()
        self._stream: Any = None

    def adopt(self, stream: Any) -> Any:
        """Takes charge of a stream, or of a context manager that gives one. Returns the stream."""
        if isinstance(stream, AbstractContextManager) and not (
            isinstance(stream, Iterable) and hasattr(stream, "close")
        ):
            stream = self._resources.enter_context(stream)
        elif hasattr(stream, "close"):
            self._resources.callback(stream.close)
        self._stream = stream
        return stream

    def interrupt(self) -> threading.Thread | None:
        """Wakes a blocked read, where anything can. The thread that was reading then calls `close`.

        Returns the thread that is closing the stream, if one was needed.
        """
        stream = self._stream
        # The openai package's streaming helpers, and botocore's streams, have no public name for their response.
        response = getattr(stream, "response", None) or getattr(stream, "_response", None)
        if hasattr(response, "extensions"):
            _hang_up(response)
        elif shut_down := getattr(getattr(stream, "_raw_stream", None), "shutdown", None):
            with suppress(OSError, RuntimeError, ValueError):
                shut_down()
        # Only the thread that runs a generator can close it.
        elif hasattr(stream, "close") and not inspect.isgenerator(stream):
            # Its `close` may wait for the blocked read, and the caller must not.
            closing = threading.Thread(target=contextvars.copy_context().run, args=(self.close,), daemon=True)
            closing.name = "legato-source"
            closing.start()
            return closing
        return None

    def close(self) -> None:
        with self._lock:
            resources, self._stream = self._resources.pop_all(), None
        try:
            resources.close()
        except Exception as error:
            telemetry.report_failed_close(error)


def _hang_up(response: Any) -> None:
    """Ends an httpx response, such as those under the openai and anthropic packages' streams.

    Closing it would wake no read and tell the server nothing, and under TLS the read would resume on a descriptor that
    may by then be another connection's. An HTTP/2 connection is shared, so it is left alone.
    """
    network = response.extensions.get("network_stream")
    connection = network and network.get_extra_info("socket")
    if isinstance(connection, socket.socket) and response.http_version == "HTTP/1.1" and not response.is_closed:
        with suppress(OSError):
            # Not the TLS socket's own method, which would take its state from under the reader.
            socket.socket.shutdown(connection, socket.SHUT_RDWR)
