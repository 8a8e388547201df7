"""Runs the proxy in worker processes that share one listening socket, and replaces any that dies.

Workers are forked. That is safe because this process starts no thread and opens no gRPC channel.
"""

import asyncio
import gc
import logging
import multiprocessing
import resource
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

import uvloop

from legato_proxy.metrics import Metrics
from legato_proxy.regenerations import new_table
from legato_proxy.server import serving
from legato_proxy.settings import Settings

log = logging.getLogger(__name__)

_TICK_S = 0.1
# Python may miss a signal that comes just as it starts to wait.
_IDLE_TICK_S = 1.0
_RESTART_AFTER_S = 0.5
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def supervise(settings: Settings, listener: socket.socket, count: int, announce: Callable[[], None]) -> None:
    """Returns once a signal has come and the open answers have finished. A second signal does not wait for them."""
    _raise_open_files_limit()
    metrics, recent_answers, signals = Metrics(count), new_table(), []
    signalled, wake_supervisor = multiprocessing.Pipe(duplex=False)

    def note_signal(number: int, _: object) -> None:
        signals.append(number)
        wake_supervisor.send(number)

    for number in _STOP_SIGNALS:
        signal.signal(number, note_signal)

    async def work(index: int) -> None:
        metrics.use_row(index)
        stop = _watch_for_stop()
        # A signal that came before the loop's handlers were set went to the inherited handler.
        if not signals:
            async with serving(settings, listener, metrics, recent_answers):
                await stop.wait()

    def start(index: int) -> BaseProcess:
        worker = multiprocessing.get_context("fork").Process(target=lambda: uvloop.run(work(index)))
        worker.start()
        return worker

    # Keeps the collector from scanning the loaded modules, which would pause streams and copy their pages.
    gc.freeze()
    # An answer leaves no cycles, so frequent collections would only walk the open ones.
    gc.set_threshold(10_000)
    workers = [start(index) for index in range(count)]
    try:
        announce()
        while not signals:
            if signalled in wait([signalled, *(worker.sentinel for worker in workers)], _IDLE_TICK_S):
                signalled.recv()
            for index, worker in enumerate(workers):
                if not (worker.is_alive() or signals):
                    log.warning("Worker %s ended with %s, and is being replaced.", worker.pid, worker.exitcode)
                    time.sleep(_RESTART_AFTER_S)
                    workers[index] = start(index)
        log.info("Stopping when the open answers have finished. A second signal stops at once.")
    finally:
        listener.close()
        _stop(workers, lambda: len(signals) > 1)


def _stop(workers: list[BaseProcess], must_kill: Callable[[], bool]) -> None:
    for worker in workers:
        worker.terminate()
    for worker in workers:
        while worker.is_alive():
            if must_kill():
                worker.kill()
            worker.join(_TICK_S)


def _watch_for_stop() -> asyncio.Event:
    """Set by a signal, or by the supervisor's death."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in _STOP_SIGNALS:
        loop.add_signal_handler(number, stop.set)

    def on_supervisor_exit(sentinel: int) -> None:
        loop.remove_reader(sentinel)
        stop.set()

    if supervisor := multiprocessing.parent_process():
        loop.add_reader(supervisor.sentinel, on_supervisor_exit, supervisor.sentinel)
    return stop


def _raise_open_files_limit() -> None:
    """Each stream takes two, and the usual soft limit is 1,024 or less."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 65_536) if hard < 0 else hard, hard))
