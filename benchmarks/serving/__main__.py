"""Legato beside an empty gRPC echo and KServe: one core each, loaded by h2load from another.

    python -m benchmarks.serving KSERVE_PYTHON [--predict-only] [--rounds N] [--users N]

Machines are noisy, so each round times every server in turn, and a ratio is the median of the rounds' own.
Prints Markdown, and exits 1 if a target is missed.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import grpc

import legato
from benchmarks.serving import workloads
from benchmarks.serving.load import LOAD_CORE, SERVER_CORE, Server, Workload, latency_us, saturate, serving
from legato_model.model import Model
from tests.support.redis_server import RedisServer

HERE = Path(__file__).parent
# Enough for about a second of each.
CALLS = {"Echo": 8_000, "Predict": 6_000, "BatchPredict": 600, "RecommendPacing": 2_400}
KSERVE_CALLS = {"single": 2_400, "batch": 40}
_MANY_USERS = {"connections": 12, "streams": 1}
_PREDICT_ROWS = ("Echo", "KServe, single", "Predict")


class Figures(NamedTuple):
    per_s: float
    cpu_us: float
    p50_us: float
    p99_us: float


Rounds = dict[str, list[Figures]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kserve_python", type=Path, help="the Python of an environment with kserve and lightgbm")
    parser.add_argument("--predict-only", action="store_true", help="only `Predict`'s ratios, in about a minute")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--users", type=int, default=1_000_000, help="how many new users to send for the memory check")
    parser.add_argument("--learning-rate", type=float, default=0.01, help="of the full-size model")
    args = parser.parse_args()
    os.sched_setaffinity(0, {LOAD_CORE})
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        workloads.write_full_size(folder, args.learning_rate)
        works = start_all(stack, folder, args.kserve_python, args.predict_only)
        samples = measure(works, args.rounds)
        print(
            "| Server and call | Requests/s | CPU µs per request | p50 alone, µs | p99 alone, µs |\n|---|" + "--:|" * 4
        )
        for name, rows in samples.items():
            row = map(median, zip(*rows, strict=True))
            print(f"| {name} | {' | '.join(f'{value:,.0f}' for value in row)} |", flush=True)
        checks = list(predict_ratios(samples))
        if not args.predict_only:
            checks += [*other_ratios(samples), *(memory(works["Predict"][0], args.users) if args.users else ())]
    print("\n| What | Measured | Target | Met |\n|---|--:|--:|---|")
    for what, value, sign, target in checks:
        print(f"| {what} | {value:.2f} | {sign} {target:.3g} | {'yes' if met(value, sign, target) else 'NO'} |")
    return not all(met(*check[1:]) for check in checks)


def met(value: float, sign: str, target: float) -> bool:
    return value >= target if sign == "≥" else value <= target


def start_all(
    stack: ExitStack, folder: Path, kserve_python: Path, predict_only: bool
) -> dict[str, tuple[Workload, int]]:
    redis = stack.enter_context(RedisServer(folder))
    echo = stack.enter_context(serving(sys.executable, HERE / "echo.py"))
    kserve = stack.enter_context(serving(kserve_python, HERE / "kserve_rival.py", folder))
    works = {"Echo": (workloads.echo(echo), CALLS["Echo"])}
    works |= {f"KServe, {name}": (workloads.kserve(kserve, folder, name), n) for name, n in KSERVE_CALLS.items()}

    telemetry = {
        "OTEL_METRICS_EXPORTER": "otlp",
        "OTEL_TRACES_EXPORTER": "otlp",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
        "OTEL_EXPORTER_OTLP_ENDPOINT": stack.enter_context(collector()),
        "OTEL_TRACES_SAMPLER": "parentbased_traceidratio",
        "OTEL_TRACES_SAMPLER_ARG": "0.01",
    }
    full_size, one_core, both_cores = folder / "model", (SERVER_CORE,), (SERVER_CORE, LOAD_CORE)
    variants = {
        ", two workers": (full_size, both_cores, {"LEGATO_WORKERS": "2"}),
        "": (full_size, one_core, {}),
        ", many users": (full_size, one_core, {}),
        ", many users, not cached": (full_size, one_core, {"LEGATO_CACHED_USERS": "0"}),
        ", shipped model": (None, one_core, {}),
        ", metrics and 1% of traces": (full_size, one_core, telemetry),
    }
    for label in ("", ", many users", ", many users, not cached") if predict_only else variants:
        model, cores, variables = variants[label]
        command = [sys.executable, "-m", "legato_cli", "serve", "--redis-url", redis.url]
        command += ["--model", model] if model else []
        server = stack.enter_context(serving(*command, "--port", cores=cores, LEGATO_PIN_CORES="true", **variables))
        for name, work in workloads.legato_calls(server, Model.load(model)).items():
            if name == "Predict" or "users" not in label:
                works[name + label] = work, CALLS[name]
    return {name: work for name, work in works.items() if not predict_only or name.startswith(_PREDICT_ROWS)}


@contextmanager
def collector() -> Iterator[str]:
    """An OTLP endpoint that accepts everything."""

    class Accept(grpc.GenericRpcHandler):
        def service(self, handler_call_details):
            return grpc.unary_unary_rpc_method_handler(lambda *_: b"")

    server = grpc.server(ThreadPoolExecutor(1), [Accept()])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"http://127.0.0.1:{port}"
    server.stop(None)


def measure(works: dict[str, tuple[Workload, int]], rounds: int) -> Rounds:
    """What is compared is timed one straight after the other."""
    order = sorted(works, key=lambda name: ("Recommend" in name, "batch" in name.lower(), "shipped" in name))
    samples: Rounds = {name: [] for name in order}
    for _ in range(rounds):
        for name in order:
            work, calls = works[name]
            # Connections are dealt to workers by chance, so two workers need more of them to both be busy. Each repeats
            # one user's request, and calls for the same user would share a lookup.
            load = {"connections": 6} if "workers" in name else _MANY_USERS if "users" in name else {}
            per_s, cpu_s = saturate(work, calls, **load)
            samples[name].append(Figures(per_s, cpu_s * 1e6, *latency_us(work, calls // 5)))
    return samples


def median_ratio(samples: Rounds, figure: str, name: str, other: str) -> float:
    pairs = zip(samples[name], samples[other], strict=True)
    return median(getattr(ours, figure) / getattr(theirs, figure) for ours, theirs in pairs)


def predict_ratios(samples: Rounds) -> Iterator[tuple[str, float, str, float]]:
    ratio = partial(median_ratio, samples)
    yield "`Predict` over KServe", ratio("per_s", "Predict", "KServe, single"), "≥", 2.5
    yield "`Predict` over the echo", ratio("per_s", "Predict", "Echo"), "≥", 0.8
    yield (
        "`Predict` CPU for a user who is not cached",
        ratio("cpu_us", "Predict, many users, not cached", "Predict, many users"),
        "≤",
        1.25,
    )


def other_ratios(samples: Rounds) -> Iterator[tuple[str, float, str, float]]:
    ratio = partial(median_ratio, samples)
    yield "`BatchPredict` over KServe", ratio("per_s", "BatchPredict", "KServe, batch"), "≥", 25
    yield "`RecommendPacing` over the echo", ratio("per_s", "RecommendPacing", "Echo"), "≥", 0.3
    yield "`RecommendPacing` p99 over the echo's", ratio("p99_us", "RecommendPacing", "Echo"), "≤", 6
    for label, most in (("metrics and 1% of traces", 1.25), ("two workers", 1.15)):
        for name in ("Predict", "RecommendPacing"):
            yield f"`{name}` CPU with {label}", ratio("cpu_us", f"{name}, {label}", name), "≤", most


def memory(work: Workload, users: int) -> Iterator[tuple[str, float, str, float]]:
    """Sends each call for a new user. The last 60,000 have profiles, which is more than the cache holds."""
    server: Server = work.server
    with legato.Client(f"127.0.0.1:{server.port}") as client:
        for n in range(max(users - 60_000, 0), users):
            client.update_profile(f"stranger-{n}", workloads.PROFILES[f"user-{n % workloads.VARIANTS}"])
    sizes_mb = []
    with grpc.insecure_channel(f"127.0.0.1:{server.port}") as channel:
        call = channel.unary_unary(work.method)
        for first in range(0, users, 16):
            for reply in [call.future(request) for request in workloads.strangers(first, 16)]:
                reply.result()
            sizes_mb.append(server.largest_rss_mb() if first % 8000 == 0 else sizes_mb[-1])
    yield f"MB after {users // 5:,} users", sizes_mb[len(sizes_mb) // 5], "≤", 300
    yield f"MB after {users:,} users", server.largest_rss_mb(), "≤", 300


if __name__ == "__main__":
    sys.exit(main())
