"""Keeps a store that is down or hanging from holding up the calls that can do without it."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from legato.errors import UnavailableError
from legato_service.settings import Settings
from legato_service.store.documents import UnreadableRecordError

T = TypeVar("T")
log = logging.getLogger(__name__)


class Breaker:
    """Opens at the first failed lookup. Only `probe`, from the background, closes it, so no call pays to find out."""

    def __init__(self, settings: Settings, ping: Callable[[], object]) -> None:
        self._settings, self._ping = settings, ping
        self.opened_at: float | None = None
        self._cause, self._failed_at = "", -math.inf
        # Writes wait longer than lookups, so they may take only half of the threads.
        self._slots = threading.Semaphore(settings.threads // 2)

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
        """Around work that cannot do without the store. It rides out a hiccup, and fails at once in an outage."""
        opened_at = self.opened_at
        if opened_at is not None and time.monotonic() - opened_at > self._settings.write_timeout_s:
            raise UnavailableError(self._cause)
        wait_s = 0.0
        while not self._slots.acquire(timeout=wait_s):
            # With one shard of a cluster away the ping succeeds, and waiting writes would take the other threads too.
            if time.monotonic() - self._failed_at < self._settings.write_timeout_s:
                raise UnavailableError(self._cause)
            self.lookup(self._ping)
            wait_s = self._settings.lookup_timeout_s / 2
        try:
            yield
        finally:
            self._slots.release()

    def _open(self, error: UnavailableError) -> None:
        self._cause, self._failed_at = str(error), time.monotonic()
        if self.opened_at is None:
            self.opened_at = time.monotonic()
            log.warning("%s. Predictions and plans use defaults until it is back.", error)
