"""What the live figures cost, and how fresh they are: python -m benchmarks.live [--baseline CHECKOUT]"""

import argparse
import os
import statistics
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from legato import Client, Mode, Timeline
from legato.values.figures import DAY_S, HOUR_S
from legato_lab.parsers import read_streams
from legato_lab.replay import Replayer
from legato_model.model import Model
from tests.support.redis_server import RedisServer
from tests.support.replica import Replica
from tests.support.service_inputs import stream

ARRIVED = stream(stalls=2)
SHOWN = Timeline(times_s=[1 + 0.045 * frame for frame in range(200)], tokens=[1.0] * 200)
ROUNDS, CALLS_A_ROUND, BACKENDS = 5, 600, 200
SETTINGS = {"OTEL_METRICS_EXPORTER": "none", "lookup_timeout_s": 10, "write_timeout_s": 10, "drain_s": 0}


def cpu_s(replica: Replica) -> float:
    """Of every thread, so that the work of the background counts."""
    tasks = [task for pid in replica.workers() for task in Path(f"/proc/{pid}/task").iterdir()]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def record_cpu_us(replica: Replica, mode: Mode) -> float:
    with Client(replica.address, timeout_s=30) as client, ThreadPoolExecutor(4) as callers:

        def record(number: int) -> None:
            ids = {"user_id": f"user-{number % 500}", "answer_id": uuid.uuid4().hex}
            client.record_answer(**ids, backend=f"backend-{number % 5}", arrived=ARRIVED, shown=SHOWN)

        client.set_mode(mode)
        record(0)
        before = cpu_s(replica)
        list(callers.map(record, range(CALLS_A_ROUND)))
        time.sleep(1.1)
        return 1e6 * (cpu_s(replica) - before) / CALLS_A_ROUND


def compare_cpu(url: str, baseline: Path | None) -> None:
    variants = {"now": {}, "now, with a holdout": {"holdout_share": 0.5}, "now, in shadow mode": {}}
    if baseline:
        packages = ("cli", "clients/python", "controller", "lab", "model", "service")
        variants["baseline"] = {"PYTHONPATH": os.pathsep.join(str(baseline.resolve() / name) for name in packages)}
    with ExitStack() as stack:
        replicas = {
            name: stack.enter_context(Replica(redis_url=url, **SETTINGS, **settings)).ready()
            for name, settings in variants.items()
        }
        rounds = [
            {
                name: record_cpu_us(replica, Mode.SHADOW if "shadow" in name else Mode.ON)
                for name, replica in replicas.items()
            }
            for _ in range(ROUNDS)
        ]
    for name in variants:
        line = f"RecordAnswer, {name}: {statistics.median(each[name] for each in rounds):.0f} µs of CPU"
        if baseline and name != "baseline":
            line += f", {statistics.median(each[name] / each['baseline'] for each in rounds):.2f} of the baseline"
            line += " (target: 1.2 or less)"
        print(line, flush=True)


def time_reading(url: str) -> None:
    with (
        Replica(redis_url=url, **SETTINGS) as first,
        Replica(redis_url=url, **SETTINGS) as second,
        Client(first.ready().address, timeout_s=30) as writer,
        Client(second.ready().address, timeout_s=30) as reader,
    ):
        writer.set_mode(Mode.ON)
        delays_s = []
        for name in map(str, range(5)):
            writer.record_answer(answer_id=name, backend=name, arrived=ARRIVED)
            recorded = time.monotonic()
            while not reader.list_backends(backend=name).backends:
                time.sleep(0.02)
            delays_s.append(time.monotonic() - recorded)
        print(f"An answer shows on another replica within {max(delays_s):.1f} s (target: 5)")
        short, now = stream(chunks=4), time.time()
        for number in range(60 * BACKENDS):
            minute, name = divmod(number, BACKENDS)
            writer.record_answer(
                answer_id=f"n{number}", backend=str(name), arrived=short, started_unix_s=now - 60 * minute
            )
        writer.list_backends()
        for label, window_s in (("an hour", HOUR_S), ("90 days", 90 * DAY_S)):
            started = time.monotonic()
            count = len(reader.list_backends(window_s=window_s, history=True).backends)
            print(f"ListBackends over {label}, {count} backends with history: {time.monotonic() - started:.2f} s")


def compare_shadow_gain(url: str, folder: Path) -> None:
    model, gaps = Model.load(), {}
    with Replica(redis_url=url, **SETTINGS) as replica, Client(replica.ready().address, timeout_s=30) as client:
        client.set_mode(Mode.SHADOW)
        for path in sorted(folder.glob("traces*/*.jsonl")):
            replayer, backend, replayed = Replayer(model), path.stem, []
            for each in islice((s for s in read_streams(path) if 1 < len(s.chunks) <= 1500 and not s.failed), 60):
                paced = replayer.pace(each)
                raw, shown = replayer.scores(paced)
                replayed.append(shown.overall - raw.overall)
                client.recommend_pacing(backend=backend)
                arrived = paced.pacer.history.arrived_timeline()
                client.record_answer(answer_id=uuid.uuid4().hex, backend=backend, arrived=arrived, content=each.content)
            [listed] = client.list_backends(backend=backend).backends
            gaps[backend] = listed.figures.shadow_gain - statistics.mean(replayed), statistics.mean(replayed)
    worst = max(gaps, key=lambda backend: abs(gaps[backend][0]))
    print(f"Shadow mode's gain less a full replay's, at worst of {len(gaps)} real recordings:", end=" ")
    print("{:+.3f} on {:.3f}".format(*gaps[worst]), f"({worst})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, metavar="CHECKOUT", help="of a release to compare RecordAnswer with")
    baseline = parser.parse_args().baseline
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        compare_cpu(redis.url, baseline)
        time_reading(redis.url)
        if shared := os.environ.get("LEGATO_SHARED"):
            compare_shadow_gain(redis.url, Path(shared))
        else:
            print("Shadow mode's gain was not checked: set LEGATO_SHARED to the folder of real recordings.")


if __name__ == "__main__":
    main()
