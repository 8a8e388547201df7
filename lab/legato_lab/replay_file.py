"""Replays a whole file, a stream at a time, into a trace file."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from legato_lab.files import written_whole
from legato_lab.parsers import read_runs
from legato_lab.parsers.streams import NO_OUTPUT
from legato_lab.replay import Replayer
from legato_model.model import Model


@dataclass
class ReplayTotals:
    paced: int = 0
    unpaced: int = 0
    # Sums over the paced streams.
    raw_overall: float = 0.0
    paced_overall: float = 0.0
    hides_stalls: bool = False


def replay_file(
    model: Model, source: Path, out: Path, *, cold: bool, text_only: bool, on_bytes: Callable[[int], object]
) -> ReplayTotals:
    totals = ReplayTotals()
    with written_whole(out) as lines:
        for run in read_runs(source, on_bytes):
            replayer = Replayer(model, cold=cold, text_only=text_only)
            for stream in run.streams:
                replayed = None if stream.failed else replayer.pace(stream)
                if replayed and replayed.pacer.history.shown.times_s:
                    raw, paced = replayer.scores(replayed)
                    totals.paced += 1
                    totals.raw_overall += raw.overall
                    totals.paced_overall += paced.overall
                    line = replayed.trace()
                    if run.hides_stalls:
                        line["hides_stalls"] = totals.hides_stalls = True
                else:
                    totals.unpaced += 1
                    line = {"id": stream.id, "arrivals_s": [], "chunks": [], "error": stream.error or NO_OUTPUT}
                lines.write(msgspec.json.encode(line) + b"\n")
    return totals
