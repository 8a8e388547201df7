"""Keeps a worker on one core, since passing the GIL between cores can nearly double the CPU of a call. Linux only."""

import os
import random
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def pinned() -> Iterator[None]:
    """Pins this process to a core that no other worker has claimed. If there is none, it is not pinned."""
    if sys.platform != "linux":
        yield
        return
    with socket.socket(socket.AF_UNIX) as claim:
        cores = _claim_core(claim)
        for thread in Path("/proc/self/task").glob("*"):
            # The thread may have ended, and a sandbox may forbid this.
            with suppress(OSError):
                os.sched_setaffinity(int(thread.name), cores)
        yield


def _claim_core(claim: socket.socket) -> list[int]:
    allowed = list(os.sched_getaffinity(0))
    # At random, because workers in other containers cannot see the claims made in this one.
    for core in random.sample(allowed, len(allowed)):
        with suppress(OSError):
            # One process at a time can hold a name in the abstract namespace, and it is freed when that process ends.
            claim.bind(f"\0legato-core-{core}")
            return [core]
    return allowed
