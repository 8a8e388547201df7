"""Ends many paced streams at the same moment, and counts the records that reach the default store.

    python -m benchmarks.records [--streams N] [--busy N]

Exits with 1 unless every record is stored.
"""

import argparse
import asyncio
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import legato
from tests.support.replica import Replica


async def end_together(address: str, streams: int) -> tuple[int, float]:
    """How many streams got their scores, and the seconds from their end until the client had closed."""
    everyone = asyncio.Barrier(streams + 1)

    async def source():
        yield "One moment, "
        await everyone.wait()
        yield "please."

    async def read(number: int) -> bool:
        async with client.pace(source(), user_id=f"user-{number}", conversation_id="c", backend="b") as paced:
            async for _ in paced:
                pass
        return (await paced.result()).scores is not None

    async with legato.AsyncClient(address) as client:
        reading = asyncio.gather(*map(read, range(streams)))
        await everyone.wait()
        ended = time.perf_counter()
        scored = sum(await reading)
    return scored, time.perf_counter() - ended


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--streams", type=int, default=10_000)
    parser.add_argument("--busy", type=int, default=2, help="other processes that spin meanwhile")
    args = parser.parse_args()
    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "store.sqlite3")
        replica = stack.enter_context(Replica(sqlite_path=path)).ready()
        for _ in range(args.busy):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        scored, took_s = asyncio.run(end_together(replica.address, args.streams))
        with closing(sqlite3.connect(path)) as store:
            [(stored,)] = store.execute("SELECT count(*) FROM items WHERE name LIKE 'unrated:%'")
    print(
        f"{stored:,} of {args.streams:,} records stored (target: all), in {took_s:.0f} s; {scored:,} streams got scores"
    )
    return int(stored != args.streams)


if __name__ == "__main__":
    sys.exit(main())
