"""Sends generated malformed requests to a server under a memory cap. None may bring INTERNAL, a crash or a hang.

python -m benchmarks.malformed
"""

import argparse
import math
import random
import sys
import time
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import grpc
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from legato.transport.channel import CLOCK_HEADER, TIMEOUT_HEADER
from legato.v1 import qoe_service_pb2 as pb
from tests.support.replica import Replica, direct_channel, memory_mb

EXPECTED = {"OK", "INVALID_ARGUMENT", "NOT_FOUND"}
# A call that takes longer counts as a hang.
TIMEOUT_S = 10

_WHO = {"user_id": "u", "profile": {"mbti": "ENFP"}, "content": {"accuracy": 0.9}}
_TIMELINE = {"times_s": [0.5, 1, 4], "tokens": [3, 4, 5], "busy_s": [0, 0, 1]}
_FLOW = {"tokens_per_s": 30, "tokens": 300}
_RECORD = {**_WHO, "answer_id": "a", "conversation_id": "c", "backend": "b", "arrived": _TIMELINE}
_JUDGEMENT = {"judge": "j", "accuracy": 0.4, "complaint": 1}
_SOUND = [
    ("Predict", {**_WHO, "delivery": {**_FLOW, "pauses": [{"position": 0.5, "duration_s": 5}]}, "explain": True}),
    ("Predict", {**_WHO, "timeline": _TIMELINE}),
    ("BatchPredict", {"tokens": [9, 8], "tokens_per_s": [1, 2], "task": [1, 2], "mbti": ["intj", ""]}),
    ("RecommendPacing", {**_WHO, "latency": {**_FLOW, "stalls_per_minute": 9, "stall_s": 2}, "limits": {}}),
    ("RecommendPacing", {"user_id": "u", "conversation_id": "c", "backend": "b", "so_far": _TIMELINE}),
    ("RecordAnswer", _RECORD),
    ("RecordAnswers", {"records": [_RECORD, _RECORD | {"shown": _TIMELINE, "plan": {"passthrough": True}}]}),
    ("SubmitFeedback", {"user_id": "u", "answer_id": "a", "judgement": _JUDGEMENT}),
    ("SubmitFeedback", {"user_id": "u", "conversation_id": "c", "next_answer_id": "n", "judgement": _JUDGEMENT}),
    ("SubmitFeedback", {"user_id": "u", "answer_id": "a", "feedback": {"overall": 2, "measures": {"m": 1}}}),
    ("UpdateProfile", {"user_id": "u", "profile": {"mbti": "INTJ"}, "clear": ["patience"]}),
    ("GetProfile", {"user_id": "u"}),
    ("DeleteUser", {"user_id": "gone"}),
    ("SetMode", {"mode": 1}),
    ("SetMode", {"mode": 2}),
    ("ListBackends", {"window_s": 600, "history": True}),
    ("GetExperiment", {}),
    ("GetMode", {}),
    ("GetModel", {}),
]
# The ends of Legato's ranges, where a kernel is likeliest to divide by nothing or loop for ever, and what lies beyond.
NUMBERS = (
    0,
    -0.0,
    5e-324,
    1e-9,
    0.001,
    0.25,
    1,
    5,
    60,
    86_400,
    1e5,
    1e6,
    -1,
    1e30,
    1e308,
    math.inf,
    -math.inf,
    math.nan,
)
TEXTS = (
    "",
    " ",
    "\0",
    "u",
    "{u}:*",
    "../u",
    "\r\nFLUSHALL\r\n",
    "%s{0}",
    "'--",
    "İNTJ",
    "👩‍🚀",
    "é" * 128,
    "x" * 70_000,
)


def requests(seed: int) -> Iterator[tuple[str, bytes]]:
    """Sound requests, each with fields set to extremes or its bytes damaged. Some come out valid all the same."""
    chance = random.Random(seed)
    while True:
        method, fields = chance.choice(_SOUND)
        message = json_format.ParseDict(fields, getattr(pb, f"{method}Request")())
        for each in getattr(message, "records", [message]):
            if getattr(each, "answer_id", ""):
                # Only the first record of an answer counts.
                each.answer_id = str(chance.randrange(10_000))
        if message.DESCRIPTOR.fields and chance.random() < 0.7:
            for _ in range(chance.randint(1, 3)):
                _spoil_field(message, chance)
            yield method, message.SerializeToString()
        else:
            yield method, spoil_bytes(message.SerializeToString(), chance)


def _spoil_field(message: Message, chance: random.Random) -> None:
    field = chance.choice(list(message.DESCRIPTOR.fields))
    held = getattr(message, field.name)
    length = chance.choice((1, 1, 2, 3, 100)) if chance.random() < 0.995 else 20_000
    if field.message_type and field.message_type.GetOptions().map_entry:
        held.update({chance.choice(TEXTS) if n == 0 else str(n): chance.choice(NUMBERS) for n in range(length)})
    elif isinstance(held, Message):
        _spoil_field(held, chance)
    elif field.message_type:
        _spoil_field(held[-1] if held else held.add(), chance)
        # gRPC itself refuses a message over 16 MiB.
        held.extend([held[-1]] * min(length - 1, 2**21 // (held[-1].ByteSize() + 1)))
    elif not hasattr(held, "extend"):
        setattr(message, field.name, _extreme(field, chance))
    elif held and chance.random() < 0.7:
        held[chance.randrange(len(held))] = _extreme(field, chance)
    else:
        value = _extreme(field, chance)
        held.extend([value[:100] if isinstance(value, str) else value] * length)


def _extreme(field: Any, chance: random.Random) -> object:
    choices: Any = {
        FieldDescriptor.CPPTYPE_STRING: TEXTS,
        FieldDescriptor.CPPTYPE_BOOL: (False, True),
        FieldDescriptor.CPPTYPE_DOUBLE: NUMBERS,
        FieldDescriptor.CPPTYPE_FLOAT: NUMBERS,
        FieldDescriptor.CPPTYPE_ENUM: (-1, 0, 1, 2, 3, 4, 99),
    }.get(field.cpp_type, (0, 1, 1000, 2**31 - 1))
    return chance.choice(choices)


def spoil_bytes(data: bytes, chance: random.Random) -> bytes:
    at = chance.randint(0, len(data))
    return chance.choice(
        (
            data[:at],
            data[:at] + chance.randbytes(1) + data[at + 1 :],
            data[:at] + chance.randbytes(chance.randint(1, 9)) + data[at:],
            data + data[at:],
            chance.randbytes(chance.randrange(64)),
            # A field that claims 2 GB, and groups nested 500 deep.
            data + b"\x0a\xff\xff\xff\xff\x07",
            data + b"\xfb\x01" * 500 + b"\xfc\x01" * 500,
        )
    )


def send(channel: grpc.Channel, count: int, seed: int) -> Counter[str]:
    """The statuses that came back. It prints the start of each request that brought an unexpected one."""
    statuses: Counter[str] = Counter()
    flying: deque[tuple[str, bytes, Any]] = deque()

    def land() -> None:
        method, data, call = flying.popleft()
        statuses[status := call.code().name] += 1
        if status not in EXPECTED:
            print(f"{status} from {method}: {call.details()}: {data[:200].hex()}")

    chance = random.Random(seed)
    for method, data in islice(requests(seed), count):
        clock = [(name, str(chance.choice(NUMBERS))) for name in (CLOCK_HEADER, TIMEOUT_HEADER)]
        call = channel.unary_unary(f"/legato.v1.QoeService/{method}")
        flying.append((method, data, call.future(data, TIMEOUT_S, clock if chance.random() < 0.1 else None)))
        if len(flying) == 8:
            land()
    while flying:
        land()
    return statuses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cap-mb", type=int, default=768, help="on each process's data, threads' stacks included")
    args = parser.parse_args()
    capped = ["prlimit", f"--data={args.cap_mb * 10**6}"]
    replica = Replica(capped, write_timeout_s=TIMEOUT_S, holdout_share=0.5)
    with replica, direct_channel(replica.ready().port) as channel:
        started = time.monotonic()
        statuses = send(channel, args.count, args.seed)
        restarts = replica.metric("legato_worker_restarts_total")
        print(f"{statuses.total():,} requests in {time.monotonic() - started:.0f} s: {dict(statuses)}")
        print(f"Crashes: {restarts:.0f}. The worker's peak memory: {memory_mb(replica.workers()[0], 'VmHWM'):.0f} MB")
        # The totals are counted in the background, where a fault reaches no caller.
        if failed := bool(restarts or set(statuses) - EXPECTED or "ERROR" in replica.log()):
            print(replica.log()[-4000:])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
