"""The main process: it runs the workers, probes and metrics until a signal stops it."""

import logging
import signal
from collections.abc import Callable

from legato.errors import UnavailableError
from legato_service.ports import vacant_port
from legato_service.processes.cores import reserved_cores
from legato_service.processes.messages import Report
from legato_service.processes.pool import Pool
from legato_service.processes.probes import serving_probes
from legato_service.processes.signals import catch_signals
from legato_service.security.guard import load_guard
from legato_service.settings import Settings
from legato_service.telemetry.setup import FLUSH_S, exporting
from legato_service.telemetry.tally import MetricTotals

log = logging.getLogger(__name__)

# For a worker to close its store and exit, after its calls and its flush.
_EXIT_S = 3.0


def supervise(settings: Settings, announce: Callable[[Report], None]) -> None:
    """Calls `announce` once all workers serve, and returns after SIGTERM or SIGINT. It must run in the main thread."""
    # The workers check these too, but only after seconds of loading.
    load_guard(settings)
    if settings.port or settings.workers > 1:
        settings = settings.model_copy(update={"port": vacant_port(settings.host, settings.port)})
    log.info("Starting. The first start compiles the model's kernels, which takes a while.")
    signals = catch_signals()
    totals = MetricTotals()
    with (
        reserved_cores(settings.workers if settings.pin_cores else 0) as cores,
        serving_probes(settings.host, settings.probe_port) as set_ready,
        exporting(totals),
    ):
        pool, announced = Pool(settings, totals, cores), False
        try:
            ready = False
            while not signals:
                pool.poll()
                serving = len(pool.reports)
                if ready != (serving > 0 if announced else serving == settings.workers):
                    set_ready(ready := not ready)
                if ready and not announced:
                    announced = True
                    announce(pool.reports[0])
        except UnavailableError:
            # A signal to the whole process group also ends a worker that is starting, which is no failure.
            if not signals:
                raise
        finally:
            set_ready(False)
            pool.stop(signals[0] if signals else signal.SIGINT, settings.drain_s + settings.grace_s + FLUSH_S + _EXIT_S)
