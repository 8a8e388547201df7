"""Keeps the workers running, and receives their reports."""

import logging
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from legato.errors import UnavailableError
from legato_service.processes.environment import worker_environment
from legato_service.processes.messages import Compiled, Failed, Report, WorkerConfig
from legato_service.processes.signals import TICK_S
from legato_service.settings import Settings
from legato_service.telemetry import catalog
from legato_service.telemetry.tally import MetricTotals, Point, Series

log = logging.getLogger(__name__)

# Sixty missed reports. No call holds the GIL for a tenth of that, even on a starved machine.
HUNG_AFTER_S = 30.0
_RETRY_AFTER_S = 5.0
_RESTARTS: Series = (catalog.WORKER_RESTARTS, ())


class _Worker:
    """Spawned afresh, never forked: gRPC's threads and locks do not survive a fork."""

    def __init__(self, config: WorkerConfig) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            # -P keeps files in the current folder from standing in for modules.
            command = [sys.executable, "-P", "-m", "legato_service.processes.worker", str(theirs.fileno())]
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], env=worker_environment()
            )
        self.link: Connection[WorkerConfig, Report | Compiled | Failed] = Connection(ours.detach())
        with suppress(ConnectionError):
            self.link.send(config)
        self.core = config.core
        self.report: Report | None = None
        self.exit_message: Compiled | Failed | None = None
        self.silent_s = 0.0


class Pool:
    def __init__(self, settings: Settings, totals: MetricTotals, cores: Sequence[int] = ()) -> None:
        self._settings, self._totals, self._cores = settings, totals, cores
        self._workers: list[_Worker] = []
        self._compiled = self._stopping = False
        self._retry_at = 0.0
        totals.add({_RESTARTS: Point(0)})

    @property
    def reports(self) -> list[Report]:
        """The latest from each worker that is serving."""
        return [worker.report for worker in self._workers if worker.report]

    def poll(self) -> None:
        """Starts the workers that are missing, and listens for a moment. Raises if none serves and none can start."""
        # The first starts alone: it claims the port, and compiles the kernels for all.
        alone = not self.reports
        while len(self._workers) < (1 if alone else self._settings.workers) and time.monotonic() >= self._retry_at:
            core = min(set(self._cores) - {worker.core for worker in self._workers}, default=None)
            self._workers.append(_Worker(WorkerConfig(self._settings, alone, not self._compiled, core)))
        self._listen()
        self._totals.gauges = _gauges(self.reports)

    def stop(self, signal_number: int, timeout_s: float) -> None:
        self._stopping = True
        for worker in self._workers:
            worker.process.send_signal(signal_number)
        deadline = time.monotonic() + timeout_s
        while self._workers and time.monotonic() < deadline:
            self._listen()
        for worker in list(self._workers):
            log.warning("Worker %d did not stop in %g s, and is killed.", worker.process.pid, timeout_s)
            worker.process.kill()
            self._reap(worker)

    def _listen(self) -> None:
        started = time.monotonic()
        readable = wait([worker.link for worker in self._workers], TICK_S)
        # Capped, so that time for which the whole service was suspended is not held against a worker.
        waited_s = min(time.monotonic() - started, TICK_S)
        for worker in list(self._workers):
            if worker.link in readable:
                self._receive(worker)
            elif worker.report:
                worker.silent_s += waited_s
                if worker.silent_s > HUNG_AFTER_S:
                    log.error("Worker %d has hung, and is killed.", worker.process.pid)
                    worker.process.kill()
                    self._reap(worker)

    def _receive(self, worker: _Worker) -> None:
        try:
            message = worker.link.recv()
        except (EOFError, OSError):
            self._reap(worker)
            return
        if not isinstance(message, Report):
            worker.exit_message = message
            return
        if worker.report is None:
            # If the port was given as 0, later workers must use the one that the first was given.
            self._settings = self._settings.model_copy(update={"port": message.port})
        worker.report, worker.silent_s = message, 0.0
        self._totals.add(message.points)

    def _reap(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        status = worker.process.wait()
        worker.link.close()
        ending = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
        if self._stopping:
            return
        if isinstance(worker.exit_message, Compiled):
            self._compiled = True
            log.info("The model's kernels are compiled.")
        elif worker.report:
            self._totals.add({_RESTARTS: Point(1)})
            log.warning("Worker %d %s, and is being replaced.", worker.process.pid, ending)
        else:
            reason = worker.exit_message.reason if worker.exit_message else f"a worker {ending} as it started"
            if not self.reports:
                raise UnavailableError(reason)
            self._retry_at = time.monotonic() + _RETRY_AFTER_S
            log.error("A worker could not start, and will be tried again: %s", reason)


def _gauges(reports: list[Report]) -> dict[Series, Point]:
    gauges: dict[Series, Point] = {(catalog.WORKERS, ()): Point(len(reports))}
    if reports:
        gauges[catalog.STORE_AVAILABLE, ()] = Point(int(all(report.store_available for report in reports)))
    return gauges | {(catalog.MODEL_INFO, (report.model_version,)): Point(1) for report in reports}
