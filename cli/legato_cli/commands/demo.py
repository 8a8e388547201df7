import argparse
import time
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from rich.console import Console
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from legato.pacing.history import History, TextLog
from legato_cli.printing import print_lines
from legato_controller.forecast import POOLED_STREAMS
from legato_lab.replay import Replayer
from legato_lab.simulated import STALLING, simulated_stream
from legato_model.model import Model

_REFRESH_S = 1 / 30


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def run(args: argparse.Namespace) -> None:
    console, replayer = Console(), Replayer(Model.load())
    with console.status("Learning how the simulated backend stalls"):
        *_, replayed = (replayer.pace(simulated_stream(STALLING, seed)) for seed in range(POOLED_STREAMS + 1))
    answer = replayed.pacer.history
    end_s = answer.shown.times_s[-1]
    with Live(console=console, auto_refresh=False) as live:
        started = time.monotonic()
        # A file or a pipe has nothing to watch, and gets the last frame alone.
        while console.is_terminal and (now_s := time.monotonic() - started) < end_s:
            live.update(_side_by_side(answer, now_s), refresh=True)
            time.sleep(_REFRESH_S)
        live.update(_side_by_side(answer, end_s), refresh=True)
    raw, paced = replayer.scores(replayed)
    print_lines(
        [
            "",
            *replayed.decisions[0].reasons,
            f"Longest freeze: {_longest_gap_s(answer.arrived):.1f} s raw, {_longest_gap_s(answer.shown):.1f} s paced.",
            f"Predicted overall score: {raw.overall:.2f} raw, {paced.overall:.2f} paced. The stream is simulated.",
        ]
    )


def _side_by_side(answer: History, now_s: float) -> Table:
    def panel(title: str, log: TextLog, thinking_s: Sequence[tuple[float, float]], colour: str) -> Panel:
        text = Text("".join(log.chunks[: bisect_right(log.times_s, now_s)]))
        if any(start <= now_s < stop for start, stop in thinking_s):
            text.append(" thinking" + "." * (1 + int(now_s * 4) % 3), style="dim italic")
        return Panel(text, title=title, subtitle=f"{now_s:4.1f} s", border_style=colour)

    table = Table.grid(expand=True, padding=(0, 1))
    table.add_column(ratio=1)
    table.add_column(ratio=1)
    table.add_row(panel("Raw", answer.arrived, (), "yellow"), panel("Paced", answer.shown, answer.thinking_s, "blue"))
    return table


def _longest_gap_s(log: TextLog) -> float:
    return max(later - earlier for earlier, later in pairwise(log.times_s))
