"""Legato beside four other pacers on recorded streams, judged by an outside referee and by the model.

    python -m benchmarks.pacing DATA [--chart FILE.png]

DATA holds traces/*.jsonl and tools/referee.py. Prints Markdown tables, and exits 1 if Legato misses a target.
"""

import argparse
import runpy
import sys
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.pacing.rivals import RIVALS
from benchmarks.pacing.targets import misses, score_misses
from legato.text.timeline import timeline_of
from legato.values import Content
from legato_lab.readers import Stream, read_streams
from legato_lab.replay import Replayer
from legato_model.model import Model
from legato_model.rows import answer_row

Trace = dict[str, Any]
COLUMNS = {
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--chart", type=Path, help="also draw one stream of vllm-h100-short-stalls")
    args = parser.parse_args()
    summarise, model, missed = runpy.run_path(args.data / "tools/referee.py")["summarise"], Model.load(), []

    print(f"| Trace | Pacer | {' | '.join(COLUMNS.values())} |\n|---|---|{'--:|' * len(COLUMNS)}")
    for path in sorted((args.data / "traces").glob("*.jsonl")):
        streams = [stream for stream in read_streams(path) if not stream.failed]
        results: dict[str, dict[str, float]] = {}
        for pacer, traces, extra in contenders(model, streams):
            if pacer == "none":
                recorded = traces
            results[pacer] = summarise(recorded, traces) | scores(model, traces) | extra
            cells = [f"{results[pacer][name]:.2f}" if name in results[pacer] else "" for name in COLUMNS]
            print(f"| {path.stem if pacer == 'none' else ''} | {pacer} | {' | '.join(cells)} |", flush=True)
            if args.chart and (path.stem, pacer) == ("vllm-h100-short-stalls", "Legato"):
                draw(args.chart, recorded, traces)
        raw, ours = results["none"], results["Legato"]
        missed += [f"{path.stem}: {miss}" for miss in (*misses(path.stem, raw, ours), *score_misses(raw, ours))]
    print("\n" + ("\n".join(missed) or "Legato meets every target."))
    return bool(missed)


def contenders(model: Model, streams: Sequence[Stream]) -> Iterator[tuple[str, list[Trace], dict[str, float]]]:
    yield "none", [{"id": s.id, "arrivals_s": s.arrivals_s, "chunks": s.chunks} for s in streams], {}
    for name, pacer in RIVALS.items():
        paced = [list(zip(*pacer(s.arrivals_s, s.chunks), strict=True)) for s in streams]
        yield name, [{"id": s.id, "arrivals_s": t, "chunks": c} for s, (t, c) in zip(streams, paced, strict=True)], {}
    for name, cold in (("Legato", False), ("Legato, cold", True)):
        replayed = list(map(Replayer(model, cold=cold).pace, streams))
        promised = fmean(r.decisions[0].paced.overall - r.decisions[0].unpaced.overall for r in replayed)
        yield name, [r.trace() for r in replayed], {} if cold else {"promised_gain": promised}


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
    from legato_lab.pages import COLOURS, new_figure

    by_duration = sorted(
        zip(recorded, paced, strict=True), key=lambda p: p[0]["arrivals_s"][-1] - p[0]["arrivals_s"][0]
    )
    figure = new_figure(8, 3.4)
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
