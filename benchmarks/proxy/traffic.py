"""A simulated model server and its callers. They speak bare HTTP on one loop, to cost less than what they measure."""

import asyncio
import itertools
import json
import random
import re
import secrets
import time
from functools import cache
from typing import NamedTuple

from tests.support import llm_chunks

TEXT = "The river rises in the hills, and runs west for some days. It meets the sea below an old town of stone. "


class Shape(NamedTuple):
    characters: int
    gap_s: float
    chunks: int
    stalls_per_minute: float = 0
    anthropic: bool = False


# By model name. Three are drawn from recordings of those backends, with answers of about 20 s.
SHAPES = {
    "healthy": Shape(4, 0.02, 200),
    "brief": Shape(4, 0.02, 5),
    "instant": Shape(4, 0, 1),
    "slow": Shape(4, 0.2, 200),
    "openai": Shape(4, 1 / 60, 1200),
    "claude": Shape(65, 0.45, 45, anthropic=True),
    "stalling-vllm": Shape(4, 1 / 12, 170, stalls_per_minute=10),
    # Its text is the time at which it was sent.
    "probe": Shape(0, 0.05, 200),
}
STALL_S = 1.7
KEY = f"sk-{secrets.token_hex(32)}"
_REQUEST = (
    "POST {} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n"
    "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}"
)
_HEADERS = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
_LAST_CHUNK = b"0\r\n\r\n"
_SENT_S = re.compile(rb'"@([\d.]+)"')
_users = itertools.count()


def _http_chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def _event(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return _http_chunk(f"{name}data: {json.dumps(event, separators=(',', ':'))}\n\n".encode())


def _chat(*arguments, **fields):
    """With the fields that OpenAI's own chunks have."""
    extra = {"id": "chatcmpl-" + "x" * 29, "service_tier": "default", "system_fingerprint": "fp_0123456789"}
    return _event(llm_chunks.chat(*arguments, **fields) | extra)


@cache
def _script(shape):
    """The bytes that open a reply, those of each chunk, and those that end it."""
    text = TEXT * (shape.chunks * shape.characters // len(TEXT) + 1)
    texts = [text[at * shape.characters : (at + 1) * shape.characters] for at in range(shape.chunks)]
    if shape.anthropic:
        events = [*map(_event, llm_chunks.anthropic_message(llm_chunks.text_block(*texts)))]
        return b"".join(events[:2]), events[2:-3], b"".join(events[-3:])
    return _chat("", role="assistant"), [*map(_chat, texts)], _chat(finish="stop") + _http_chunk(b"data: [DONE]\n\n")


class ModelServer(asyncio.Protocol):
    """The model's name picks the shape, and `max_tokens` the number of chunks."""

    def connection_made(self, transport):
        self._transport, self._request, self._loop = transport, b"", asyncio.get_running_loop()

    def data_received(self, data):
        self._request += data
        head, _, body = self._request.partition(b"\r\n\r\n")
        if not body or len(body) < int(re.search(rb"(?i)content-length: (\d+)", head)[1]):
            return
        self._request, fields = b"", json.loads(body)
        self._shape = SHAPES[fields["model"]]
        opening, chunks, self._ending = _script(self._shape)
        self._chunks, self._due_s = chunks[: fields["max_tokens"]][::-1], time.monotonic()
        self._transport.write(_HEADERS + opening)
        self._schedule()

    def _schedule(self):
        shape = self._shape
        stalls = shape.stalls_per_minute and random.random() < shape.stalls_per_minute / 60 * shape.gap_s
        self._due_s += STALL_S if stalls else shape.gap_s
        self._loop.call_later(self._due_s - time.monotonic(), self._send)

    def _send(self):
        if self._transport.is_closing():
            return
        chunk = self._chunks.pop()
        self._transport.write(chunk if self._shape.characters else _chat(f"@{time.monotonic():.6f}"))
        if self._chunks:
            self._schedule()
        else:
            self._transport.write(self._ending + _LAST_CHUNK)


class Caller(asyncio.Protocol):
    """One keep-alive connection."""

    def __init__(self):
        self.lateness_s = None
        self._done = None

    @classmethod
    async def connect(cls, port):
        return (await asyncio.get_running_loop().create_connection(cls, "127.0.0.1", port))[1]

    def connection_made(self, transport):
        self.transport = transport

    def connection_lost(self, error):
        if self._done and not self._done.done():
            self._done.set_exception(ConnectionError("the server hung up"))

    async def ask(self, model, chunks=None, user=None):
        """Reads a whole answer, for a new user unless one is named. Returns the seconds to its first text."""
        shape, messages = SHAPES[model], [{"role": "user", "content": TEXT * 10}]
        fields = {"model": model, "stream": True, "max_tokens": chunks or shape.chunks, "messages": messages}
        body = json.dumps(fields | {"user": user or f"user-{next(_users)}"})
        path = "/v1/messages" if shape.anthropic else "/v1/chat/completions"
        self._done, self._first_text_s, self._tail = asyncio.get_running_loop().create_future(), None, b""
        asked_s = time.monotonic()
        self.transport.write(_REQUEST.format(path, KEY, len(body), body).encode())
        await self._done
        assert (b"message_stop" if shape.anthropic else b"[DONE]") in self._tail, self._tail
        return self._first_text_s and self._first_text_s - asked_s

    def data_received(self, data):
        if self._first_text_s is None and b'"content":"T' in data:
            self._first_text_s = time.monotonic()
        if self.lateness_s is not None:
            self.lateness_s += (time.monotonic() - float(sent_s) for sent_s in _SENT_S.findall(data))
        self._tail = self._tail[-200:] + data
        ended = self._tail.endswith(b"\r\n" + _LAST_CHUNK) or data.startswith((b"HTTP/1.1 4", b"HTTP/1.1 5"))
        if ended and not self._done.done():
            self._done.set_result(None)


async def ask_many(port, model, count, at_once):
    """Each answer's seconds to its first text."""
    waits_s, left, shape = [], iter(range(count)), SHAPES[model]

    async def call(index):
        caller = await Caller.connect(port)
        # Real streams do not tick together.
        await asyncio.sleep(shape.gap_s * min(shape.chunks, 7) * index / at_once)
        for _ in left:
            waits_s.append(await caller.ask(model))
        caller.transport.close()

    await asyncio.gather(*map(call, range(at_once)))
    return waits_s


async def keep_streaming(port, model, after_s=0.0, user=None, lateness_s=None):
    """Answer after answer. The first is of a random length, so that answers do not end together."""
    await asyncio.sleep(after_s)
    caller = await Caller.connect(port)
    caller.lateness_s = lateness_s
    try:
        await caller.ask(model, random.randint(1, SHAPES[model].chunks), user)
        while True:
            await caller.ask(model, user=user)
    finally:
        caller.transport.close()
