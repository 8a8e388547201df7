"""Legato beside other pacers on recorded streams, judged by an outside referee and by the model.

    python -m benchmarks.pacing DATA [TRACE ...] [--all] [--chart FILE.png]

DATA holds traces*/*.jsonl, tools/referee.py and tools/yardstick.py. A TRACE is any part of a file's name. The rivals,
and Legato with no history, run on the three traces that need pacing most, or with --all on every one.
Prints a Markdown table, and exits 1 if Legato misses a target.
"""

import argparse
import importlib
import sys
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.pacing.rivals import RIVALS
from benchmarks.pacing.targets import limits, misses, score_misses
from legato.text.timeline import timeline_of
from legato.values import Content
from legato_lab.parsers import Stream, read_streams
from legato_lab.replay import Replayer
from legato_model.model import Model
from legato_model.rows import answer_row

Trace = dict[str, Any]
COLUMNS = {
    "starved_s": "Starved s",
    "silent_s": "Silent s",
    "stalled_s": "Stalled s",
    "mid_clause_freezes": "Mid-clause freezes",
    "largest_jump_chars": "Largest jump",
    "mean_lag_s": "Mean lag s",
    "first_text_delay_s": "First text delay s",
    "max_lag_s": "Worst lag s",
    "max_last_text_delay_s": "Worst last text s",
    "score": "Predicted score",
    "score_without_indicator": "Without indicator",
    "promised_gain": "Promised gain",
}
# The yardstick's time constant, floor and first hold, chosen for each trace with hindsight.
YARDSTICKS = {
    "vllm-h100-short-stalls": (1.5, 20, 0.97),
    "vllm-h100-long-stalls": (2.3, 11, 0.97),
    "anthropic": (0.3, 6, 0),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("traces", nargs="*", default=[""])
    parser.add_argument("--all", action="store_true", help="run the rivals on every trace")
    parser.add_argument("--chart", type=Path, help="also draw one stream of vllm-h100-short-stalls")
    args = parser.parse_args()
    sys.path.append(str(args.data / "tools"))
    summarise, model, missed = importlib.import_module("referee").summarise, Model.load(), []
    paths = [p for p in sorted(args.data.glob("traces*/*.jsonl")) if any(part in p.stem for part in args.traces)]
    if not paths:
        parser.error(f"{args.data} has no such trace")

    print(f"| Trace | Pacer | {' | '.join(COLUMNS.values())} |\n|---|---|{'--:|' * len(COLUMNS)}")
    for path in paths:
        streams = [stream for stream in read_streams(path) if not stream.failed]
        recorded = [{"id": s.id, "arrivals_s": s.arrivals_s, "chunks": s.chunks} for s in streams]
        raw = summarise(recorded, recorded) | scores(model, recorded)
        print_row(path.stem, "none", raw)
        if args.all or path.stem in YARDSTICKS:
            for pacer, traces in rivals(model, path.stem, streams, recorded):
                print_row("", pacer, summarise(recorded, traces) | scores(model, traces))

        replayed = list(map(Replayer(model).pace, streams))
        traces = [one.trace() for one in replayed]
        promised = fmean(one.decisions[0].paced.overall - one.decisions[0].unpaced.overall for one in replayed)
        ours = summarise(recorded, traces) | scores(model, traces) | {"promised_gain": promised}
        print_row("", "Legato", ours)
        print_row("", "target", limits(path.stem, raw))
        missed += [f"{path.stem}: {miss}" for miss in (*misses(path.stem, raw, ours), *score_misses(raw, ours))]
        if args.chart and path.stem == "vllm-h100-short-stalls":
            draw(args.chart, recorded, traces)
    print("\n" + ("\n".join(missed) or "Legato meets every target."))
    return bool(missed)


def print_row(trace: str, pacer: str, figures: dict[str, float]) -> None:
    cells = [f"{figures[name]:.2f}" if name in figures else "" for name in COLUMNS]
    print(f"| {trace} | {pacer} | {' | '.join(cells)} |", flush=True)


def rivals(
    model: Model, trace: str, streams: Sequence[Stream], recorded: Sequence[Trace]
) -> Iterator[tuple[str, list[Trace]]]:
    for name, pacer in RIVALS.items():
        paced = [zip(*(piece for piece in pacer(s.arrivals_s, s.chunks) if piece[1]), strict=True) for s in streams]
        yield name, [{"id": s.id, "arrivals_s": t, "chunks": c} for s, (t, c) in zip(streams, paced, strict=True)]
    if trace in YARDSTICKS:
        yardstick = importlib.import_module("yardstick").pace
        yield "Yardstick", [yardstick(stream, *YARDSTICKS[trace]) for stream in recorded]
    yield "Legato, cold", [replayed.trace() for replayed in map(Replayer(model, cold=True).pace, streams)]


def scores(model: Model, traces: Sequence[Trace]) -> dict[str, float]:
    def overall(trace: Trace, thinking_s: Sequence[tuple[float, float]]) -> float:
        timeline = timeline_of(trace["arrivals_s"], trace["chunks"], thinking_s=thinking_s)
        return float(model.score(answer_row(timeline, Content())[None])[0, 0])

    return {
        "score": fmean(overall(trace, trace.get("thinking_s", ())) for trace in traces),
        "score_without_indicator": fmean(overall(trace, ()) for trace in traces),
    }


def draw(path: Path, recorded: Sequence[Trace], paced: Sequence[Trace]) -> None:
    """The stream of median duration, so that the choice flatters nobody."""
    from matplotlib.figure import Figure

    from legato_lab.pages.plots import COLOURS

    by_duration = sorted(
        zip(recorded, paced, strict=True), key=lambda p: p[0]["arrivals_s"][-1] - p[0]["arrivals_s"][0]
    )
    figure = Figure((8, 3.4), layout="constrained")
    axes = figure.subplots()
    for trace, label, colour in zip(
        by_duration[len(by_duration) // 2], ("As it arrived", "As Legato showed it"), COLOURS[1::-1], strict=True
    ):
        axes.step(trace["arrivals_s"], list(accumulate(map(len, trace["chunks"]))), where="post", label=label, c=colour)
    axes.set(xlabel="Seconds from the request", ylabel="Characters", title="A recorded stream from an overloaded vLLM")
    axes.legend()
    figure.savefig(path, dpi=160)


if __name__ == "__main__":
    sys.exit(main())
