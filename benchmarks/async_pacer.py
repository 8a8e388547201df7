"""How late the async pacer lets text out when one core carries many streams, against a real service and Redis.

    python -m benchmarks.async_pacer [--streams 1000] [--seconds 30] [--chunks dict] [--output sse] [--stalls 10]

The streams are simulated: each source gives one token at a steady rate, and a finished answer is
followed at once by another, so plans and records are part of the load. A release's lateness runs from when it was due
(its chunk's scheduled arrival, or the pacer's own wake-up, whichever came first) to when the consumer holds it. So it
counts time in the event loop's queue, and not the lag that the plan intends. `--output raw` reads the same sources
unpaced: the floor that the machine and asyncio set.
"""

import argparse
import asyncio
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import cycle
from pathlib import Path
from typing import Any

import legato
from legato.streaming import stream
from legato.streaming.answer import LiveAnswer
from tests.support.redis_server import RedisServer

TARGET_P99_MS = 20
FIRST_TOKEN_S = 0.5
STALL_MS = 1700
# Four letters each, so one token.
WORDS = ["The ", "fox ", "ran ", "to, ", "and ", "hid ", "in. "]
ENCODED = [word.encode() for word in WORDS]
DICTS = [{"choices": [{"index": 0, "delta": {"content": word}}]} for word in WORDS]


class Meter:
    """What happened between two moments."""

    def __init__(self, start_s: float, seconds: float) -> None:
        self.start_s, self.end_s = start_s, start_s + seconds
        self.late_s = array("d")
        self.chunks = self.answers = self.planned = self.scored = 0

    def release(self, due_s: float) -> None:
        now_s = time.monotonic()
        if self.start_s <= now_s < self.end_s:
            self.late_s.append(max(now_s - due_s, 0.0))


class Wire:
    """Hands out chunks a millisecond's worth at a time, as a selector does with ready sockets.

    A timer per chunk would cost half as much as the pacer, and be counted against it.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiting: defaultdict[int, list[tuple[asyncio.Future[Any], Any]]] = defaultdict(list)
        self._done_ms = int(1000 * time.monotonic())
        self._tick()

    def deliver(self, due_ms: int, chunk: Any) -> asyncio.Future[Any]:
        future = asyncio.Future(loop=self._loop)
        if due_ms <= self._done_ms:
            future.set_result(chunk)
        else:
            self._waiting[due_ms].append((future, chunk))
        return future

    def _tick(self) -> None:
        now_ms = int(1000 * time.monotonic())
        for due_ms in range(self._done_ms + 1, now_ms + 1):
            for future, chunk in self._waiting.pop(due_ms, ()):
                future.set_result(chunk)
        self._done_ms = now_ms
        self._loop.call_later(0.001, self._tick)


class Source:
    __slots__ = ("_chunks", "_due_ms", "_gap_ms", "_left", "_meter", "_stall_chance", "_wire", "due_s")

    def __init__(self, tokens: int, args: argparse.Namespace, wire: Wire, meter: Meter) -> None:
        self._left, self._gap_ms, self._wire, self._meter = tokens, round(1000 / args.tokens_per_s), wire, meter
        # A real source makes a new string each time, and those cost memory if they are kept.
        self._chunks = map(bytes.decode, cycle(ENCODED)) if args.chunks == "str" else cycle(DICTS)
        self._stall_chance = args.stalls / 60 / args.tokens_per_s
        self._due_ms = int(1000 * (time.monotonic() + FIRST_TOKEN_S))
        # When the latest chunk should have come.
        self.due_s = 0.0

    def __aiter__(self) -> "Source":
        return self

    def __anext__(self) -> asyncio.Future[Any]:
        meter = self._meter
        if not self._left or self.due_s > meter.end_s:
            raise StopAsyncIteration
        self._left -= 1
        self._due_ms += STALL_MS if self._stall_chance and random.random() < self._stall_chance else self._gap_ms
        self.due_s = self._due_ms / 1000
        meter.chunks += meter.start_s <= self.due_s < meter.end_s
        return self._wire.deliver(self._due_ms, next(self._chunks))


class WatchedAnswer(LiveAnswer):
    """Notes when the steps now waiting fell due. It adds a little to the cost that is measured."""

    __slots__ = ("due_s", "source", "started_s")

    def feed(self, now_s: float, chunk: Any) -> None:
        self._changed(self.source.due_s)
        LiveAnswer.feed(self, now_s, chunk)

    def end(self, now_s: float, error: BaseException | None = None) -> None:
        self._changed(self.source.due_s)
        super().end(now_s, error)

    def set_plan(self, plan: legato.Plan) -> None:
        self._changed(time.monotonic())
        super().set_plan(plan)

    def poll(self, now_s: float) -> bool:
        if self.wake_s and not self.ready:
            self.due_s = self.started_s + self.wake_s
        return LiveAnswer.poll(self, now_s)

    def _changed(self, at_s: float) -> None:
        # A wake-up of 0 means that an earlier change has not been polled yet.
        if self.wake_s and not self.ready:
            self.due_s = min(at_s, self.started_s + self.wake_s)


async def answer(client: legato.AsyncClient, user_id: str, source: Source, output: str, meter: Meter) -> None:
    if output == "raw":
        async for _ in source:
            meter.release(source.due_s)
        return
    async with client.pace(source, user_id=user_id, backend="simulated") as paced:
        state = paced._answer
        state.source, state.started_s, state.due_s = source, paced._started_s, paced._started_s
        async for _ in {"events": paced.__aiter__, "chunks": paced.chunks, "sse": paced.sse}[output]():
            meter.release(state.due_s)
    result = await paced.result()
    meter.answers += 1
    meter.planned += result.recommendation is not None
    meter.scored += result.scores is not None


async def measure(address: str, args: argparse.Namespace) -> dict[str, Any]:
    rng, wire = random.Random(0), Wire()
    warm_up_s = args.tokens / args.tokens_per_s
    meter = Meter(time.monotonic() + warm_up_s, args.seconds)

    async def user(user_id: str) -> None:
        await asyncio.sleep(rng.uniform(0, warm_up_s))
        while time.monotonic() < meter.end_s:
            source = Source(round(args.tokens * rng.uniform(0.5, 1.5)), args, wire, meter)
            await answer(client, user_id, source, args.output, meter)

    async with legato.AsyncClient(address, timeout_s=30) as client:
        await client.get_model()
        users = asyncio.gather(*(user(f"u{index}") for index in range(args.streams)))
        await asyncio.sleep(meter.start_s - time.monotonic())
        cpu_before_s = time.process_time()
        await asyncio.sleep(args.seconds)
        cpu_s = time.process_time() - cpu_before_s
        await users

    percentiles = statistics.quantiles(meter.late_s, n=100)
    return {
        "streams": args.streams,
        "chunks_per_s": round(meter.chunks / args.seconds),
        "releases_per_s": round(len(meter.late_s) / args.seconds),
        "late_p50_ms": round(1000 * percentiles[49], 2),
        "late_p99_ms": round(1000 * percentiles[98], 2),
        "late_max_ms": round(1000 * max(meter.late_s), 2),
        "target_p99_ms": TARGET_P99_MS,
        "cpu_share": round(cpu_s / args.seconds, 2),
        "cpu_us_per_chunk": round(1e6 * cpu_s / meter.chunks, 1),
        "answers": meter.answers,
        "planned": meter.planned,
        "scored": meter.scored,
    }


@contextmanager
def service() -> Iterator[str]:
    """Starts `legato serve`. Where cores can be chosen, this process keeps to one, and the service to the rest."""
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        command = [sys.executable, "-m", "legato_cli", "serve", "--port", "0", "--redis-url", redis.url]
        if len(cores) > 1:
            os.sched_setaffinity(0, cores[1:])
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                if len(cores) > 1:
                    os.sched_setaffinity(0, cores[:1])
                yield process.stdout.readline().split()[-1]
            finally:
                process.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--tokens-per-s", type=float, default=20)
    parser.add_argument("--tokens", type=int, default=250, help="an answer's mean length")
    parser.add_argument("--seconds", type=float, default=30, help="how long to measure, after a warm-up")
    parser.add_argument("--stalls", type=float, default=0, help="of 1.7 s, in each minute of flowing text")
    parser.add_argument("--chunks", choices=["str", "dict"], default="str")
    parser.add_argument("--output", choices=["events", "chunks", "sse", "raw"], default="events")
    parser.add_argument("--loop", choices=["asyncio", "uvloop"], default="asyncio", help="uvloop must be installed")
    args = parser.parse_args()
    stream.LiveAnswer = WatchedAnswer
    random.seed(0)
    with service() as address:
        print(json.dumps(import_module(args.loop).run(measure(address, args))))


if __name__ == "__main__":
    main()
