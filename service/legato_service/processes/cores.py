"""Keeps each worker's threads on one core: passing the GIL between cores can double the CPU of a call.

Where there are cores to spare, they are probably shared. So a worker leaves its core as soon as other programs want
it too: for a quiet one or, if none is quiet, to run anywhere for a while. Linux only.
"""

import os
import random
import sys
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Long enough for the kernel's ticks to give a core's load within a tenth.
_LOOK_EVERY_S = 0.5
# The share of a core that other programs may use before a worker leaves it. An assumption.
_CROWDED = 0.25
# At random, so that replicas on one node do not keep choosing together.
_ROAM_S = (2.0, 6.0)


class Load(NamedTuple):
    """The share of the time for which each core, and each worker, was busy."""

    cores: Mapping[int, float]
    workers: Mapping[int, float]


class Placement:
    """Which worker keeps to which core. It does no I/O and reads no clock."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self.core_of: dict[int, int] = {}
        self._roams_until_s: dict[int, float] = {}

    def update(self, now_s: float, load: Load) -> None:
        self.core_of = {pid: core for pid, core in self.core_of.items() if pid in load.workers and core in load.cores}
        self._roams_until_s = {pid: until_s for pid, until_s in self._roams_until_s.items() if until_s > now_s}
        if self._workers > len(load.cores):
            self.core_of.clear()
            return
        for pid, own in load.workers.items():
            vacant = {core: busy for core, busy in load.cores.items() if core not in self.core_of.values()}
            quiet = [core for core, busy in vacant.items() if busy < _CROWDED]
            if pid not in self.core_of:
                # A roaming worker's own load is on every core, so only trying one shows whether it is free.
                if pid not in self._roams_until_s:
                    self.core_of[pid] = random.choice(quiet) if quiet else min(vacant, key=vacant.__getitem__)
            elif self._workers < len(load.cores) and load.cores[self.core_of[pid]] - own > _CROWDED:
                if quiet:
                    self.core_of[pid] = random.choice(quiet)
                else:
                    del self.core_of[pid]
                    self._roams_until_s[pid] = now_s + random.uniform(*_ROAM_S)


class Cores:
    def __init__(self, workers: int) -> None:
        self._placement = Placement(workers)
        # Until the first look, a core's load is its mean since the machine started.
        self._looked_s = 0.0
        self._cores_s: dict[int, float] = {}
        self._workers_s: dict[int, float] = {}

    def tend(self, pids: Collection[int]) -> None:
        now_s = time.monotonic()
        due = now_s - self._looked_s >= _LOOK_EVERY_S or not self._workers_s.keys() >= set(pids)
        if due and sys.platform == "linux":
            # A worker may have just ended, and a sandbox may forbid any of this. Workers then stay as they are.
            with suppress(OSError):
                self._look(now_s, pids)

    def _look(self, now_s: float, pids: Collection[int]) -> None:
        elapsed_s = now_s - self._looked_s
        # The supervisor's own, read each time: a container's may change while it runs.
        allowed = os.sched_getaffinity(0)
        cores_s, workers_s = _busy_s_by_core(), {pid: _busy_s_of(pid) for pid in pids}
        cores = {core: (cores_s.get(core, 0.0) - self._cores_s.get(core, 0.0)) / elapsed_s for core in allowed}
        workers = {pid: (busy_s - self._workers_s.get(pid, busy_s)) / elapsed_s for pid, busy_s in workers_s.items()}
        self._looked_s, self._cores_s, self._workers_s = now_s, cores_s, workers_s
        self._placement.update(now_s, Load(cores, workers))
        for pid in pids:
            core = self._placement.core_of.get(pid)
            _confine(pid, allowed if core is None else {core})


def _busy_s_by_core() -> dict[int, float]:
    """Interrupts are left out, since most are for the worker's own connections."""
    rows = (line.split() for line in Path("/proc/stat").read_text().splitlines() if line.startswith("cpu"))
    return {int(row[0][3:]): _seconds(row[1:4]) for row in rows if row[0] != "cpu"}


def _busy_s_of(pid: int) -> float:
    return _seconds(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])


def _seconds(ticks: list[str]) -> float:
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _confine(pid: int, cores: set[int]) -> None:
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)
