"""Sends `legato proxy` malformed requests, and answers its sound ones with malformed streams.

python -m benchmarks.malformed_http

None may bring status 500, a traceback, a crash, a hang, a request left open, or the caller's key in the log.
"""

import argparse
import asyncio
import copy
import json
import random
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from benchmarks.malformed import NUMBERS, TEXTS, spoil_bytes
from tests.proxy.process import running
from tests.proxy.providers import PROVIDERS
from tests.support.replica import Replica, eventually, memory_mb

KEY = "sk-not-for-the-log"
# A whole request that takes longer counts as a hang. One with damaged bytes may be incomplete, and is left sooner.
TIMEOUT_S, DAMAGED_TIMEOUT_S = 30, 1
_AT_ONCE = 32
_VALUES = (*NUMBERS, *TEXTS, "\ud800", 10**30, None, True, [], {}, [None], [[]], {"": {}}, ["x"] * 1000)
_HEADERS = ("X-Legato-User", "X-Legato-Conversation", "X-Legato-Pacing", "X-Legato-Token", "X-OpenWebUI-User-Id")
_HEADERS += ("Origin", "Content-Type", "Content-Encoding", "Accept-Encoding", "Expect", "Upgrade")
_HEADER_VALUES = (b"", b"\xff\xfe", "é👩‍🚀".encode(), b"gzip", b"null", b"[", b"a/b; charset=x", b"x" * 5000)
_OWN_ENDPOINTS = (
    ("POST /legato/feedback", {"answer_id": "a", "user_id": "u", "overall": 2, "measures": {"m": 1}, "reasons": []}),
    ("PATCH /legato/users/u", {"patience": "low", "mbti": "INTJ", "words_per_minute": 200, "language": "en"}),
    ("GET /legato/users/%FF%00", {}),
)


class Case(NamedTuple):
    kind: str
    request: bytes
    reply: bytes


def make_case(number, seed):
    chance = random.Random(f"{seed}/{number}")
    kind = chance.choice(("request body", "request header", "request bytes", "event", "event", "reply bytes"))
    provider = chance.choice(list(PROVIDERS.values()))
    line, fields = f"POST {provider.path}", provider.body | {"user": "u"}
    if kind.startswith("request") and chance.random() < 0.3:
        line, fields = chance.choice(_OWN_ENDPOINTS)
    body = json.dumps(_spoil_json(fields, chance) if kind == "request body" else fields).encode()
    headers = {"Host": b"localhost", "Content-Type": b"application/json", "Authorization": f"Bearer {KEY}".encode()}
    headers |= {"X-Case": b"%d" % number, "Connection": b"close"}
    if kind == "request header":
        headers[chance.choice(_HEADERS)] = chance.choice(_HEADER_VALUES)
    request = _message(f"{line} HTTP/1.1", headers, body)

    events = [event for part in provider.events(["One word, ", "and some more. ", "The end."]) for event in part]
    frames = [*map(provider.frame, events), *provider.end]
    if kind == "event":
        at = chance.randrange(len(events))
        spoilt = json.dumps(_spoil_json(events[at], chance)).encode()
        frames[at] = frames[at].replace(json.dumps(events[at]).encode(), spoilt)
    headers = {"Content-Type": provider.headers["Content-Type"].encode(), "Connection": b"close"}
    reply = _message("HTTP/1.1 200 OK", headers, b"".join(frames))
    return Case(
        kind,
        spoil_bytes(request, chance) if kind == "request bytes" else request,
        spoil_bytes(reply, chance) if kind == "reply bytes" else reply,
    )


def _message(first_line, headers, body):
    lines = [b"%s: %s" % (name.encode(), value) for name, value in headers.items()]
    return b"\r\n".join([first_line.encode(), *lines, b"Content-Length: %d" % len(body), b"", body])


def _spoil_json(value, chance):
    """A copy in which one value, at any depth, is an extreme or of another type."""
    if not (value and isinstance(value, dict | list)) or chance.random() < 0.1:
        return chance.choice(_VALUES)
    value, key = copy.copy(value), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = _spoil_json(value[key], chance)
    return value


async def exchange(port, case):
    """The response's status, or what happened in its place."""
    damaged, response = case.kind == "request bytes", b""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(case.request)
    try:
        async with asyncio.timeout(DAMAGED_TIMEOUT_S if damaged else TIMEOUT_S):
            with suppress(ConnectionError):
                while data := await reader.read(2**16):
                    response += data
    except TimeoutError:
        if not damaged:
            return "hang"
    finally:
        writer.close()
    return response[9:12].decode() or ("left" if damaged else "no response")


async def send(target, log, count, seed):
    async def answer(reader, writer):
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            head = await reader.readuntil(b"\r\n\r\n")
            length, number = (re.search(rb"(?i)\n%s: (\d+)" % name, head) for name in (b"content-length", b"x-case"))
            await reader.readexactly(int(length[1]) if length else 0)
            writer.write(make_case(int(number[1]) if number else 0, seed).reply)
        writer.close()

    async def keep_sending(port):
        for number in numbers:
            case = make_case(number, seed)
            statuses[status := await exchange(port, case)] += 1
            if status in ("500", "hang", "no response"):
                faults.append(f"{status} from case {number} ({case.kind})")

    numbers, statuses, faults = iter(range(count)), Counter(), []
    async with await asyncio.start_server(answer, "127.0.0.1", 0) as upstream:
        url = f"http://127.0.0.1:{upstream.sockets[0].getsockname()[1]}"
        with running("--upstream", url, "--target", target, stderr=log) as (process, caller):
            started = time.monotonic()
            await asyncio.gather(*(keep_sending(caller.base_url.port) for _ in range(_AT_ONCE)))
            print(f"{count:,} exchanges in {time.monotonic() - started:.0f} s: {dict(statuses.most_common())}")
            await asyncio.to_thread(eventually, lambda: "open_requests 0" in caller.get("/legato/metrics").text)
            print(f"The proxy's peak memory: {memory_mb(process.pid, 'VmHWM'):.0f} MB")
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with Replica(write_timeout_s=TIMEOUT_S) as replica, tempfile.TemporaryFile("w+", errors="replace") as log:
        faults = asyncio.run(send(replica.ready().address, log, args.count, args.seed))
        log.seek(0)
        logged = log.read() + replica.log()
    faults += [
        f"{count} of {text!r} in the logs" for text in ("Traceback", "ERROR", KEY) if (count := logged.count(text))
    ]
    print(*[logged] * bool(faults), f"Faults: {len(faults)}", *faults, sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
