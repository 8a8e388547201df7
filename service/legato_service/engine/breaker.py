"""A circuit breaker for the store, and a limit on the calls that wait for it."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from legato.errors import ResourceExhaustedError, UnavailableError
from legato_service.settings import Settings
from legato_service.store.documents import UnreadableRecordError

T = TypeVar("T")
log = logging.getLogger(__name__)

# Each holds a thread, so a slow store must not collect them without limit.
_MAX_WAITING_WRITES = 256
_WARN_EVERY_S = 60.0


class Breaker:
    """Opens at the first failed lookup. Only the background `probe` closes it, so no call waits on a retry."""

    def __init__(self, settings: Settings) -> None:
        self._write_timeout_s = settings.write_timeout_s
        self.opened_at: float | None = None
        self._cause, self._warned_at = "", -math.inf
        self._running = threading.Semaphore(settings.concurrent_writes)
        self._admitted = threading.Semaphore(settings.concurrent_writes + _MAX_WAITING_WRITES)

    def lookup(self, read: Callable[[], T]) -> T:
        if self.opened_at is not None:
            raise UnavailableError(self._cause)
        try:
            return read()
        except UnreadableRecordError:
            raise
        except UnavailableError as error:
            self._open(error)
            raise

    def probe(self, read: Callable[[], object]) -> None:
        try:
            read()
        except UnavailableError as error:
            self._open(error)
        else:
            if self.opened_at is not None:
                self.opened_at = None
                log.info("The store answers again.")

    @contextmanager
    def required(self) -> Iterator[None]:
        """Wraps work that needs the store. It fails at once if the breaker has been open for the write timeout."""
        if not self._admitted.acquire(blocking=False):
            raise ResourceExhaustedError("the store is overloaded, and this call did not run; try again later")
        try:
            self._fail_in_outage()
            with self._running:
                self._fail_in_outage()
                yield
        except UnavailableError as error:
            # A full store still answers lookups, so nothing else would report it.
            if self.opened_at is None and time.monotonic() - self._warned_at > _WARN_EVERY_S:
                self._warned_at = time.monotonic()
                log.error("A call failed (logged once a minute): %s", error)
            raise
        finally:
            self._admitted.release()

    def _fail_in_outage(self) -> None:
        opened_at = self.opened_at
        if opened_at is not None and time.monotonic() - opened_at > self._write_timeout_s:
            raise UnavailableError(self._cause)

    def _open(self, error: UnavailableError) -> None:
        self._cause = str(error)
        if self.opened_at is None:
            self.opened_at = time.monotonic()
            log.warning("%s. Predictions and plans use defaults until it is back.", error)
