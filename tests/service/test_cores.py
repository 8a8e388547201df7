"""Where workers run. The workers here are 100 and 101."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from legato_service.processes.cores import Cores, Load, Placement
from tests.support.redis_server import wait_for


def placed(cores, workers=(100,)):
    placement = Placement(len(workers))
    placement.update(0, Load(cores, dict.fromkeys(workers, 0)))
    return placement


def test_workers_take_quiet_cores_of_their_own():
    assert set(placed({0: 0.9, 1: 0, 2: 0.5, 3: 0.1}, (100, 101)).core_of.values()) == {1, 3}


def test_a_worker_stays_under_its_own_load_and_moves_under_a_strangers():
    placement = placed({0: 0, 1: 0.9, 2: 0.9})
    placement.update(1, Load({0: 1, 1: 0.9, 2: 0}, {100: 0.9}))
    assert placement.core_of == {100: 0}
    placement.update(2, Load({0: 1, 1: 0.9, 2: 0}, {100: 0.5}))
    assert placement.core_of == {100: 2}


def test_with_no_quiet_core_a_worker_roams_and_then_tries_again():
    placement, crowded = placed({0: 0, 1: 0.9}), Load({0: 1, 1: 0.8}, {100: 0.5})
    for now_s, expected in ((1, {}), (2, {}), (8, {100: 1})):
        placement.update(now_s, crowded)
        assert placement.core_of == expected


def test_with_a_core_each_nobody_moves_and_with_too_few_nobody_is_kept():
    placement = placed({0: 0, 1: 0}, (100, 101))
    before = dict(placement.core_of)
    placement.update(1, Load({0: 1, 1: 1}, {100: 0, 101: 0}))
    assert placement.core_of == before
    placement.update(2, Load({0: 0}, {100: 0, 101: 0}))
    assert placement.core_of == {}


def test_a_core_that_is_taken_away_is_left():
    placement = placed({0: 0, 1: 0.9})
    placement.update(1, Load({1: 0.9, 2: 0}, {100: 0}))
    assert placement.core_of == {100: 2}


@pytest.mark.skipif(not Path("/proc/stat").exists() or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and cores")
def test_a_real_process_leaves_a_core_that_another_wants():
    cores = Cores(1)
    with subprocess.Popen(["sleep", "600"]) as worker, subprocess.Popen([sys.executable, "-c", "while 1: 0"]) as rival:
        try:
            cores.tend([worker.pid])
            [first] = os.sched_getaffinity(worker.pid)
            os.sched_setaffinity(rival.pid, {first})
            wait_for(lambda: cores.tend([worker.pid]) or os.sched_getaffinity(worker.pid) != {first})
        finally:
            worker.kill()
            rival.kill()
