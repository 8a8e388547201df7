"""Replays a whole file, a stream at a time, into a trace file."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import msgspec

from legato_lab.readers import read_runs
from legato_lab.readers.streams import NO_OUTPUT
from legato_lab.replay import Replayer
from legato_model.model import Model


@dataclass
class Tally:
    paced: int = 0
    unpaced: int = 0
    # Sums over the paced streams.
    raw_overall: float = 0.0
    paced_overall: float = 0.0


def replay_file(
    model: Model, source: Path, out: Path, *, cold: bool, text_only: bool, on_bytes: Callable[[int], object]
) -> Tally:
    tally = Tally()
    with _written_whole(out) as lines:
        for run in read_runs(source, on_bytes):
            replayer = Replayer(model, cold=cold, text_only=text_only)
            for stream in run.streams:
                replayed = None if stream.failed else replayer.pace(stream)
                if replayed and replayed.answer.shown.times_s:
                    raw, paced = replayer.scores(replayed)
                    tally.paced += 1
                    tally.raw_overall += raw.overall
                    tally.paced_overall += paced.overall
                    line = replayed.trace()
                else:
                    tally.unpaced += 1
                    line = {"id": stream.id, "arrivals_s": [], "chunks": [], "error": stream.error or NO_OUTPUT}
                lines.write(msgspec.json.encode(line) + b"\n")
    return tally


@contextmanager
def _written_whole(path: Path) -> Iterator[BinaryIO]:
    """A bad line halfway through must not leave half a file, nor destroy an earlier result."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
