"""Plays one stream through the real client and service, and reports both sides as they happen."""

import asyncio
import tempfile
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from legato import Client
from legato.errors import InvalidArgumentError
from legato.pacing import latency
from legato.pacing.events import Text, ThinkingStarted
from legato.text.tokens import tokens_in
from legato.values import Content, Latency, Profile
from legato_lab.readers import Stream, read_runs
from legato_lab.simulated import SAMPLE_ANSWER, STALLING, simulated_stream

# One for each kind of fault. The figures are made up, to show it clearly in a short answer.
BACKENDS = {
    "Stalls under load": STALLING,
    "Fast, with long freezes": Latency(first_token_s=0.6, tokens_per_s=35, stalls_per_minute=12, stall_s=2.5),
    "Batched by a proxy": Latency(first_token_s=0.5, tokens_per_s=30, stalls_per_minute=0, gap_s=0.7),
    "Slow to start": Latency(first_token_s=5, tokens_per_s=40, stalls_per_minute=0),
    "Healthy": Latency(first_token_s=0.4, tokens_per_s=45, stalls_per_minute=0),
}
# As many as one can choose from in a list.
LISTED_STREAMS = 100


class Recording(msgspec.Struct, frozen=True, kw_only=True):
    id: str = ""
    arrivals_s: list[float]
    chunks: list[str]
    # What a service would know by then: the state shown by the streams before it in its file.
    latency: Latency = Latency()


class Setup(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A recording if there is one, else a backend simulated from `latency` and `seed`."""

    recording: Recording | None = None
    latency: Latency = STALLING
    seed: int = 0
    profile: Profile = Profile()
    content: Content = Content()

    def source(self) -> tuple[Stream, Latency]:
        """The stream, and what the service is told about its backend."""
        if self.recording is None:
            if self.latency.tokens_per_s is None:
                raise InvalidArgumentError("latency.tokens_per_s: is required")
            known = msgspec.structs.replace(self.latency, tokens=tokens_in(SAMPLE_ANSWER))
            return simulated_stream(self.latency, self.seed), known
        recording = self.recording
        stream = Stream(id=recording.id, where="recording", arrivals_s=recording.arrivals_s, chunks=recording.chunks)
        if not stream.timeline().has_text:
            raise InvalidArgumentError("recording: holds no text")
        return stream, recording.latency


def read_recordings(name: str, data: bytes) -> dict[str, Any]:
    """The first streams of an uploaded file, in any format that `legato score` reads."""
    recordings, notes = list[Recording](), dict[str, None]()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(data)
        try:
            for run in read_runs(path):
                recent: deque[latency.Observation] = deque(maxlen=latency.POOLED_STREAMS)
                for stream in islice((s for s in run.streams if not s.failed), LISTED_STREAMS - len(recordings)):
                    times_s, chunks, known = list(stream.arrivals_s), list(stream.chunks), latency.pool(recent)
                    recordings.append(Recording(id=stream.id, arrivals_s=times_s, chunks=chunks, latency=known))
                    recent.append(latency.Observation.of(stream.timeline()))
                notes |= dict.fromkeys(run.notes)
                if len(recordings) == LISTED_STREAMS:
                    notes["Any after these are not listed."] = None
                    break
        except InvalidArgumentError as error:
            raise InvalidArgumentError(str(error).replace(str(path), name)) from None
    if not recordings:
        raise InvalidArgumentError(f"{name}: has no request that succeeded")
    return {"recordings": recordings, "notes": list(notes)}


async def play(client: Client, setup: Setup, stream: Stream, known: Latency) -> AsyncIterator[bytes]:
    """Lines of JSON: `start`, then `raw`, `paced`, `thinking` and `plan` as they happen, then `result`."""
    lines: asyncio.Queue[bytes | None] = asyncio.Queue()
    loop, left, started_s = asyncio.get_running_loop(), threading.Event(), time.monotonic()

    def report(event: str, **fields: object) -> None:
        line = msgspec.json.encode({"event": event, "at_s": time.monotonic() - started_s, **fields}) + b"\n"
        if not left.is_set():
            loop.call_soon_threadsafe(lines.put_nowait, line)

    def backend() -> Iterator[str]:
        for at_s, chunk in zip(stream.arrivals_s, stream.chunks, strict=True):
            if left.wait(started_s + at_s - time.monotonic()):
                return
            report("raw", text=chunk, tokens=tokens_in(chunk))
            yield chunk

    def relay() -> None:
        plan = None
        with paced:
            for event in paced:
                if paced.recommendation is not plan:
                    plan = paced.recommendation
                    report("plan", recommendation=plan)
                if isinstance(event, Text):
                    report("paced", text=event.text, tokens=tokens_in(event.text))
                else:
                    report("thinking", on=isinstance(event, ThinkingStarted))
        result = paced.result()
        report("result", scores=result.scores, added_lag_s=result.added_lag_s, recommendation=result.recommendation)

    # No backend or user is named, so nothing that the service knows is changed by a play.
    paced = client.pace(backend(), profile=setup.profile, content=setup.content, latency=known)
    report("start", length_s=stream.arrivals_s[-1], tokens=sum(map(tokens_in, stream.chunks)))
    relaying = loop.run_in_executor(None, relay)
    relaying.add_done_callback(lambda _: lines.put_nowait(None))
    try:
        while line := await lines.get():
            yield line
        await relaying
    finally:
        paced.stop()
        left.set()
