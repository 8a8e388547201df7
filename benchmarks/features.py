"""Times each feature through the interface that its users call, on a small input and a large one.

    python -m benchmarks.features

All inputs are simulated. Prints Markdown. Commands are timed as whole processes, so each includes its start-up.
"""

import asyncio
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import accumulate, count
from pathlib import Path
from statistics import median

import legato
from benchmarks.serving.load import serving
from legato_lab.simulated import SAMPLE_ANSWER, simulated_stream
from tests.support.panels import write_qonext
from tests.support.redis_server import RedisServer

LEGATO = Path(sys.executable).with_name("legato")
CHUNKS = (10, 1000, 10_000, 100_000)
Row = tuple[str, str, float]
draw, serial = random.Random(7), count()


def seconds(action: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        action()
        return time.perf_counter() - started

    return median(once() for _ in range(repeats))


def command_s(*words: object, repeats: int = 1) -> float:
    return seconds(lambda: subprocess.run([str(word) for word in words], check=True, capture_output=True), repeats)


def timeline(chunks: int) -> legato.Timeline:
    gaps_s = (draw.expovariate(30) + 2 * (draw.random() < 0.01) for _ in range(chunks))
    return legato.Timeline(times_s=list(accumulate(gaps_s)), tokens=[1.0] * chunks, at_boundary=[False] * chunks)


def answer(client: legato.Client, arrived: legato.Timeline) -> dict[str, str]:
    number = next(serial)
    ids = {"user_id": f"u{number % 1000}", "answer_id": f"a{number}"}
    client.record_answer(**ids, backend=f"model-{number % 3}", arrived=arrived, shown=arrived)
    return ids


def rate(client: legato.Client, ids: dict[str, str]) -> None:
    feedback = legato.Feedback(overall=draw.randint(1, 5), verdict=draw.choice(["like", "dislike"]))
    client.submit_feedback(**ids, feedback=feedback)


def calls(client: legato.Client) -> Iterator[Row]:
    delivery, profile = legato.Delivery(tokens_per_s=30, tokens=300), legato.Profile(mbti="ENFP")
    yield "`update_profile`", "", seconds(lambda: client.update_profile("u1", profile), 300)
    yield "`get_profile`", "", seconds(lambda: client.get_profile("u1"), 300)
    yield "`predict`", "a summary", seconds(lambda: client.predict(user_id="u1", delivery=delivery), 1000)
    for name, call in (
        ("predict", lambda shown: client.predict(user_id="u1", timeline=shown)),
        ("recommend_pacing", lambda shown: client.recommend_pacing(user_id="u1", so_far=shown)),
        ("record_answer", lambda shown: answer(client, shown)),
    ):
        for chunks in CHUNKS:
            shown = timeline(chunks)
            yield f"`{name}`", f"{chunks:,} chunks", seconds(lambda: call(shown), 21)  # noqa: B023
    recorded = [answer(client, timeline(100)) for _ in range(300)]
    yield "`submit_feedback`", "", seconds(lambda: rate(client, recorded.pop()), 300)
    yield "`delete_user`", "", seconds(lambda: client.delete_user(f"u{next(serial) % 1000}"), 100)
    for chunks in CHUNKS:
        yield "`pace`, skipped", f"{chunks:,} chunks", seconds(lambda: pace(client, chunks), 3)  # noqa: B023


def pace(client: legato.Client, chunks: int) -> None:
    """With `skip` nothing waits on the clock, so this is the client's own cost, record included."""
    with client.pace(["word"] * chunks) as paced:
        paced.skip()
        list(paced)
    paced.result()


async def async_calls(address: str) -> list[Row]:
    async def words(chunks: int):
        for _ in range(chunks):
            yield "word"

    rows = []
    async with legato.AsyncClient(address, timeout_s=60) as client:
        await client.get_model()
        started, delivery = time.perf_counter(), legato.Delivery(tokens_per_s=30, tokens=300)
        for _ in range(1000):
            await client.predict(user_id="u1", delivery=delivery)
        rows.append(("async `predict`", "a summary", (time.perf_counter() - started) / 1000))
        for chunks in CHUNKS:
            started = time.perf_counter()
            async with client.pace(words(chunks)) as paced:
                paced.skip()
                _ = [event async for event in paced]
            await paced.result()
            rows.append(("async `pace`, skipped", f"{chunks:,} chunks", time.perf_counter() - started))
    return rows


def stored(client: legato.Client, redis_url: str, folder: Path) -> Iterator[Row]:
    arrived, out = timeline(100), folder / "rated.jsonl"
    for more in (1000, 18_000):
        for _ in range(more):
            rate(client, answer(client, arrived))
        export_s = command_s(LEGATO, "export", "--redis-url", redis_url, "--out", out)
        size = f"{len(out.read_bytes().splitlines()):,} answers"
        yield "`legato export`", size, export_s
        yield "`legato sessions`", size, command_s(LEGATO, "sessions", out, "--json")


def traces(folder: Path, streams: int) -> tuple[Path, str]:
    """Half of the streams come from a backend that stalls."""
    states = [legato.Latency(first_token_s=1, tokens_per_s=22, stalls_per_minute=n, stall_s=2.4) for n in (0, 7)]
    made = [simulated_stream(states[seed // 100], seed, SAMPLE_ANSWER * 2) for seed in range(200)]
    lines = [json.dumps({"arrivals_s": [round(t, 4) for t in s.arrivals_s], "chunks": s.chunks}) + "\n" for s in made]
    path = folder / "traces.jsonl"
    with path.open("w") as file:
        file.writelines(lines[index % 200] for index in range(streams))
    return path, f"{streams * len(made[0].chunks):,} chunks"


def files(folder: Path) -> Iterator[Row]:
    yield "`legato --help`", "", command_s(LEGATO, "--help", repeats=7)
    timed = "import time; t = time.perf_counter(); from legato import Client; print(time.perf_counter() - t)"
    imports_s = [float(subprocess.check_output([sys.executable, "-c", timed])) for _ in range(7)]
    yield "`from legato import Client`", "", median(imports_s)
    command_s(LEGATO, "score", traces(folder, 10)[0])
    for streams in (10, 10_000, 100_000):
        path, size = traces(folder, streams)
        yield "`legato score`", size, command_s(LEGATO, "score", path, "--json")
    for streams in (200, 2000):
        path, size = traces(folder, streams)
        yield "`legato replay`", size, command_s(LEGATO, "replay", path, "--out", folder / "paced.jsonl")
    for ratings, raters in ((1500, 30), (15_000, 75)):
        write_qonext(folder / str(ratings), ratings=ratings, raters=raters, seed=99)
        train_s = command_s(LEGATO, "train", folder / str(ratings), "--simulated", "--out", folder / "model")
        yield "`legato train`", f"{ratings:,} ratings", train_s


def everything(folder: Path) -> Iterator[Row]:
    with (
        RedisServer(folder) as redis,
        serving(LEGATO, "serve", "--redis-url", redis.url, "--port") as server,
        legato.Client(address := f"127.0.0.1:{server.port}", timeout_s=60) as client,
    ):
        yield from calls(client)
        yield from asyncio.run(async_calls(address))
        yield from stored(client, redis.url, folder)
    yield from files(folder)


if __name__ == "__main__":
    cells: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for feature, size, took_s in everything(Path(scratch)):
            took = f"{took_s:.3g} s" if took_s >= 1 else f"{took_s * 1000:.3g} ms"
            cells.setdefault(feature, []).append(f"{size}: {took}" if size else took)
    print("| Feature | Time |\n|---|---|")
    for feature, times in cells.items():
        print(f"| {feature} | {'; '.join(times)} |")
