"""Keeps each worker on one core, since passing the GIL between cores can nearly double the CPU of a call."""

import os
import random
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def reserved_cores(count: int) -> Iterator[list[int]]:
    """Cores that other replicas have not reserved, as far as there are any. Empty unless on Linux with enough cores."""
    if sys.platform != "linux" or len(allowed := list(os.sched_getaffinity(0))) < count:
        yield []
        return
    # At random, because replicas in other containers cannot see the reservations made in this one.
    random.shuffle(allowed)
    reserved: list[int] = []
    with ExitStack() as stack:
        for core in allowed:
            if len(reserved) < count:
                with suppress(OSError):
                    # One process at a time can hold a name in the abstract namespace, and it is freed at its exit.
                    stack.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0legato-core-{core}")
                    reserved.append(core)
        yield list(dict.fromkeys(reserved + allowed))[:count]


def pin_to(core: int, workers: int) -> None:
    """Pins this process's threads, and so those that they start."""
    # A thread that preempts another only finds the GIL taken, and SCHED_BATCH stops that. But beside a busy process it
    # makes each wake-up wait for milliseconds. So it is for cores that were set aside: as many as there are workers.
    set_aside = len(os.sched_getaffinity(0)) == workers and os.cpu_count() != 1
    for thread in Path("/proc/self/task").glob("*"):
        # The thread may have ended, and a sandbox may forbid this.
        with suppress(OSError):
            os.sched_setaffinity(int(thread.name), {core})
            if set_aside and os.sched_getscheduler(int(thread.name)) == os.SCHED_OTHER:
                os.sched_setscheduler(int(thread.name), os.SCHED_BATCH, os.sched_param(0))
