"""A worker process. The supervisor runs this module, and passes the file descriptor of the socket between them."""

import gc
import os
import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from legato.errors import LegatoError
from legato_service.background import every
from legato_service.ports import vacant_port
from legato_service.processes.cores import pin_to
from legato_service.processes.messages import REPORT_EVERY_S, Compiled, Failed, Report, WorkerConfig
from legato_service.processes.signals import TICK_S, catch_signals
from legato_service.telemetry.logs import configure_logs
from legato_service.telemetry.setup import Telemetry, worker_telemetry

if TYPE_CHECKING:
    from legato_service.server import RunningServer


class _JustCompiledError(Exception):
    pass


def main(link: "Connection[object, WorkerConfig]") -> int:
    config = link.recv()
    threading.Thread(target=_die_with_supervisor, args=[link], name="legato-link", daemon=True).start()
    configure_logs(config.settings.log_format)
    try:
        with worker_telemetry() as telemetry:
            server = _start(config, telemetry)
            if config.core is not None:
                pin_to(config.core, config.settings.workers)
            _serve(server, telemetry, link)
    except _JustCompiledError:
        link.send(Compiled())
        # The next worker waits for this one, and a normal exit would first walk all of the compiler's objects.
        os._exit(0)
    except (LegatoError, OSError) as error:
        link.send(Failed(str(error)))
        return 2
    return 0


def _start(config: WorkerConfig, telemetry: Telemetry) -> "RunningServer":
    # Loading and compiling make millions of lasting objects, and walking them would take a tenth of the time.
    gc.disable()
    from numba.core import event

    settings = config.settings
    with event.install_listener("numba:compile", event.TimingListener()) as compiling:
        from legato_service.server import RunningServer

        def before_listening() -> None:
            if compiling.done and config.exit_if_compiled:
                raise _JustCompiledError
            if compiling.done:
                gc.collect()
            # Each full collection would walk all that numba and the model have loaded, while every call waits.
            gc.freeze()
            gc.enable()
            if config.alone:
                vacant_port(settings.host, settings.port)

        return RunningServer(settings, telemetry, before_listening)


def _serve(server: "RunningServer", telemetry: Telemetry, link: "Connection[object, WorkerConfig]") -> None:
    def report() -> None:
        model, store = server.engine.scoring.get_model(), server.engine.store.database.description
        points = telemetry.tally.take() if telemetry.tally else {}
        with suppress(ConnectionError):
            link.send(Report(server.port, model.version, store, not model.store_unavailable, points))

    signals = catch_signals()
    report()
    with ExitStack() as stack:
        stack.callback(report)
        stack.enter_context(every(REPORT_EVERY_S, report))
        stack.enter_context(server)
        # Polled: the kernel may hand a signal to any thread, and a main thread that is blocked would never learn of it.
        while not signals:
            time.sleep(TICK_S)
        if signals[0] == signal.SIGTERM:
            server.drain()


def _die_with_supervisor(link: "Connection[object, WorkerConfig]") -> None:
    link.poll(None)
    # At once, as one process would, so that the port is free for whatever is started next.
    os._exit(1)


if __name__ == "__main__":
    # Until it serves, Ctrl-C ends it with no traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(main(Connection(int(sys.argv[1]))))
