"""The service that `legato proxy` runs for itself when it is given no target."""

import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

from legato.errors import LegatoError, UnavailableError
from legato_service.settings import Settings

# Only this machine's proxy and commands call it, and the proxy has drained by the time that it stops.
_LOCAL = {"host": "127.0.0.1", "workers": 1, "drain_s": 0.0, "tls_cert": None, "tls_key": None, "tls_client_ca": None}


@contextmanager
def own_service(settings: Settings, listener: socket.socket) -> Iterator[tuple[str, str]]:
    """Gives its address and a description of its store, once it serves. `listener` is the proxy's socket."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    arguments = (settings.model_copy(update=_LOCAL), listener, theirs)
    process = multiprocessing.get_context("fork").Process(target=_serve, args=arguments)
    process.start()
    theirs.close()
    try:
        try:
            started = ours.recv()
        except EOFError:
            raise UnavailableError("the service ended as it started") from None
        if isinstance(started, LegatoError):
            raise started
        yield started
    finally:
        process.terminate()
        process.join()


def _serve(settings: Settings, listener: socket.socket, parent: Connection) -> None:
    # Ctrl-C must reach only the proxy, which stops the service after its last record.
    os.setsid()
    listener.close()
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    from legato_service.ports import address_of, vacant_port
    from legato_service.processes.supervisor import supervise

    if "port" not in settings.model_fields_set:
        try:
            vacant_port(settings.host, settings.port)
        except UnavailableError:
            settings = settings.model_copy(update={"port": 0})
    try:
        supervise(settings, lambda report: parent.send((address_of(settings.host, report.port), report.store)))
    except LegatoError as error:
        parent.send(error)


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
