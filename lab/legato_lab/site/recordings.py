"""The streams of a file that is uploaded to the playground."""

import tempfile
from pathlib import Path
from typing import Any

from msgspec import structs

from legato.errors import InvalidArgumentError
from legato.pacing.latency import Observation
from legato.values import Latency, ranges
from legato_controller.forecast import Forecaster
from legato_lab.parsers import Stream, read_runs

# As many as one can choose from in a list.
LISTED_STREAMS = 100


class Recording(Stream, frozen=True, kw_only=True):
    """A stream as the page holds it. A failed one is listed, but cannot be played."""

    id: str = ""
    where: str = "recording"
    hides_stalls: bool = False
    # What a service would know by then: the state shown by the streams before it in its run.
    latency: Latency = Latency()

    def stream(self) -> Stream:
        ranges.check_column("recording.chunks", self.chunks, len(self.arrivals_s), required=True)
        if not any(self.chunks):
            raise InvalidArgumentError("recording: holds no text")
        # The playground shows every kind of chunk.
        return structs.replace(self, kinds=())


def read_recordings(name: str, data: bytes) -> dict[str, Any]:
    """The first requests of a file in any format that `legato score` reads, and notes on it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run")
        path.write_bytes(data)
        try:
            recordings, notes = _read(path)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(str(error).replace(str(path), name)) from None
    failed = [recording.error for recording in recordings if recording.error]
    if len(failed) == len(recordings):
        cause = f": {len(failed):,} failed, the first with {failed[0]}" if failed else ""
        raise InvalidArgumentError(f"{name}: has no request to play{cause}")
    return {
        "recordings": recordings,
        "notes": [f"{len(failed):,} failed, and cannot be played."] * bool(failed) + notes,
    }


def _read(path: Path) -> tuple[list[Recording], list[str]]:
    recordings, notes, playable, failed = list[Recording](), list[str](), 0, 0
    for run in read_runs(path):
        first, seen = len(recordings), list[Observation]()
        prefix = run.name.removeprefix(path.stem).strip()
        for stream in run.streams:
            if playable == LISTED_STREAMS:
                notes.append("Later requests are not listed.")
                break
            playable, failed = playable + (not stream.failed), failed + stream.failed
            if stream.failed and failed > LISTED_STREAMS:
                notes.append("Later failures are not listed.")
                continue
            id = f"{prefix}: {stream.id}" if prefix else stream.id
            listed = structs.replace(stream, id=id, where="recording", chunks=list(stream.chunks))
            recordings.append(Recording(**structs.asdict(listed), latency=Forecaster(seen).pooled))
            if not stream.failed:
                seen.append(Observation.of(stream.timeline()))
        # As in `legato score`, one stream that hides stalls marks its whole run.
        recordings[first:] = [structs.replace(one, hides_stalls=run.hides_stalls) for one in recordings[first:]]
        notes += [f"{note[0].upper()}{note[1:]}." for note in run.notes]
    return recordings, list(dict.fromkeys(notes))
