"""`legato proxy` beside LiteLLM's proxy and a bare aiohttp relay, on simulated streams, with a real service and Redis.

    python -m benchmarks.proxy speed      CPU for each chunk and request, and the time added to the first text
    python -m benchmarks.proxy memory     at 1,000 open streams, and over 100,000 requests
    python -m benchmarks.proxy streams    how many one core carries

Prints Markdown, and exits 1 if a target is missed.
"""

import argparse
import asyncio
import gc
import os
import random
import resource
import sys
import tempfile
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from statistics import median, quantiles

import uvloop

import legato
from benchmarks.proxy import servers
from benchmarks.proxy.traffic import SHAPES, ModelServer, ask_many, keep_streaming
from tests.support.redis_server import RedisServer

AT_ONCE = 20
LATENESS_MS = 20
# The number of streams to start from, for each shape.
FIRST_STREAMS = {"openai": 80, "claude": 150, "stalling-vllm": 200}


def p99_ms(seconds):
    return 1000 * quantiles(seconds, n=100)[-1]


async def cpu_us(server, model, count, *others):
    """For each request: the server's, and then that of the others."""
    before_s = [each.cpu_s() for each in (server, *others)]
    await ask_many(server.port, model, count, AT_ONCE)
    # Records follow their answers.
    await asyncio.sleep(0.3)
    return [1e6 * (each.cpu_s() - spent_s) / count for each, spent_s in zip((server, *others), before_s, strict=True)]


async def speed(args, start, upstream, proxy, service, redis):
    rivals = {"Legato": proxy, "Relay": start(servers.relay(upstream))}
    rivals["LiteLLM"] = start(servers.litellm(upstream, args.litellm, args.folder))
    chunk, request, behind, waits_s = ({name: [] for name in rivals} for _ in range(4))
    for server in rivals.values():
        await ask_many(server.port, "brief", 40, 4)
    for _ in range(args.rounds):
        for name, server in rivals.items():
            own_us, *others_us = await cpu_us(server, "instant", 60 if name == "LiteLLM" else 600, service, redis)
            # The same requests with few chunks and with many, so that the difference is the chunks' alone.
            [brief_us], [long_us] = [await cpu_us(server, model, AT_ONCE) for model in ("brief", "healthy")]
            request[name].append(own_us)
            behind[name].append(own_us + sum(others_us))
            chunk[name].append((long_us - brief_us) / (SHAPES["healthy"].chunks - SHAPES["brief"].chunks))
            if name != "LiteLLM":
                waits_s[name] += await ask_many(server.port, "brief", 300, 10)

    print("| Server | CPU µs a chunk | CPU µs a request | MB |\n|---|--:|--:|--:|")
    for name, server in rivals.items():
        print(f"| {name} | {median(chunk[name]):,.0f} | {median(request[name]):,.0f} | {server.memory_mb():,.0f} |")

    def ratio(ours, theirs):
        return median(one / other for one, other in zip(ours["Legato"], theirs, strict=True))

    return [
        ("CPU a chunk, over LiteLLM's", ratio(chunk, chunk["LiteLLM"]), 1 / 6),
        ("CPU a chunk, over the relay's", ratio(chunk, chunk["Relay"]), 1.7),
        ("CPU a request, over LiteLLM's", ratio(request, request["LiteLLM"]), 0.1),
        ("The same, with the service's and Redis's", ratio(behind, request["LiteLLM"]), 0.1),
        ("First text at p99, ms beyond the relay's", p99_ms(waits_s["Legato"]) - p99_ms(waits_s["Relay"]), 5),
    ]


@asynccontextmanager
async def streaming():
    """Gives a list for tasks that stream until the block ends, and raises if one has failed."""
    tasks = []
    try:
        yield tasks
    finally:
        for task in tasks:
            task.result() if task.done() else task.cancel()
        # Their connections must close, or the proxy would wait for them when it is stopped.
        await asyncio.sleep(0.5)


async def memory(args, start, upstream, proxy, service, redis):
    await ask_many(proxy.port, "instant", args.requests // 10, AT_ONCE)
    early_mb = proxy.memory_mb()
    await ask_many(proxy.port, "instant", args.requests * 9 // 10, AT_ONCE)
    late_mb = proxy.memory_mb()
    async with streaming() as tasks:
        tasks += (asyncio.create_task(keep_streaming(proxy.port, "slow", index / 200)) for index in range(1000))
        await asyncio.sleep(25)
        open_mb = proxy.memory_mb()
    print(f"{early_mb:.1f} MB after {args.requests // 10:,} requests, and {late_mb:.1f} after {args.requests:,}.")
    return [
        ("MB at 1,000 open streams", open_mb, 150),
        ("Memory at the end, over that early on", late_mb / early_mb, 1.05),
    ]


async def streams(args, start, upstream, proxy, service, redis):
    """Lateness is timed on ten more streams with pacing off, so it leaves out the lag that a plan intends."""
    with legato.Client(f"127.0.0.1:{service.port}") as client:
        client.update_profile("probe-1", legato.Profile(pacing_off=True))
    print(f"| Shape | Streams at a p99 lateness of {LATENESS_MS} ms | p99 there, ms | CPU there |\n|---|--:|--:|--:|")
    for model, count in FIRST_STREAMS.items():
        best, misses, lateness_s = "under the first step | |", 0, []
        async with streaming() as probes, streaming() as tasks:
            probes += (
                asyncio.create_task(keep_streaming(proxy.port, "probe", n / 9, "probe-1", lateness_s))
                for n in range(10)
            )
            while misses < 2:
                new = count - len(tasks)
                tasks += (asyncio.create_task(keep_streaming(proxy.port, model, random.random())) for _ in range(new))
                await asyncio.sleep(1.2)
                lateness_s.clear()
                spent_s = proxy.cpu_s()
                await asyncio.sleep(args.seconds)
                if (late_ms := p99_ms(lateness_s)) <= LATENESS_MS:
                    best = f"{count:,} | {late_ms:.1f} | {(proxy.cpu_s() - spent_s) / args.seconds:.0%}"
                    count, misses = round(1.25 * count), 0
                else:
                    misses += 1
        print(f"| {model} | {best} |", flush=True)
        await asyncio.sleep(2)
    return []


async def main(args):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    os.sched_setaffinity(0, {servers.LOAD_CORE})
    listener = await asyncio.get_running_loop().create_server(ModelServer, "127.0.0.1", 0, backlog=2048)
    upstream = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    with ExitStack() as stack:
        start = stack.enter_context
        args.folder = Path(start(tempfile.TemporaryDirectory()))
        redis = start(RedisServer(args.folder))
        service = start(servers.service(redis.url, idle=args.part == "speed"))
        proxy = start(servers.legato_proxy(upstream, service))
        gc.freeze()
        checks = await PARTS[args.part](args, start, upstream, proxy, service, servers.adopt(redis))
    if checks:
        print("\n| What | Measured | Target | Met |\n|---|--:|--:|---|")
    for what, value, most in checks:
        print(f"| {what} | {value:.3g} | ≤ {most:.3g} | {'yes' if value <= most else 'NO'} |")
    return any(value > most for _, value, most in checks)


PARTS = {part.__name__: part for part in (speed, memory, streams)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", default="speed", choices=PARTS)
    parser.add_argument("--litellm", default=".venv-litellm/bin/litellm", help="its command, for `speed`")
    parser.add_argument("--rounds", type=int, default=3, help="for `speed`; a ratio is the median of the rounds' own")
    parser.add_argument("--requests", type=int, default=100_000, help="for `memory`")
    parser.add_argument("--seconds", type=float, default=2.5, help="at each step of `streams`")
    sys.exit(uvloop.run(main(parser.parse_args())))
