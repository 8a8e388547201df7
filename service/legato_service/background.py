"""Runs a job at intervals in a background thread."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from legato.errors import UnavailableError

log = logging.getLogger(__name__)


@contextmanager
def every(period_s: float, job: Callable[[], None]) -> Iterator[None]:
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.wait(period_s):
            try:
                job()
            except UnavailableError as error:
                log.warning("%s: %s", job.__name__, error)
            except Exception:
                log.exception("%s failed, and will be tried again.", job.__name__)

    thread = threading.Thread(target=repeat, name=f"legato-{job.__name__}", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
