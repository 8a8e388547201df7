"""Writes a run's folder: the model, metrics.json, the held-out predictions and the report."""

from pathlib import Path

import msgspec
import numpy as np

from legato_lab.tables import write_csv
from legato_lab.training.report import render_report
from legato_lab.training.run import Run
from legato_model.fitting import CHANNELS

METRICS_FILE, HELD_OUT_FILE, REPORT_FILE = "metrics.json", "held-out.csv", "report.html"


def write_run(run: Run, folder: Path) -> None:
    page = render_report(run)
    run.model.save(folder)
    (folder / METRICS_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(run.results)) + b"\n")
    (folder / REPORT_FILE).write_text(page, encoding="utf-8")
    panel = run.panel
    rated = zip(*np.nonzero(panel.ratings.usable), strict=True) if run.held_out else iter(())
    rows = (
        (
            *(panel.answers[row].where, panel.answers[row].rater, int(run.folds[row]), CHANNELS[channel]),
            float(panel.ratings.given[row, channel]),
            *(round(float(values[row, channel]), 4) for values in run.held_out.values()),
        )
        for row, channel in rated
    )
    with (folder / HELD_OUT_FILE).open("w", encoding="utf-8", newline="") as file:
        write_csv(file, ("source", "user_id", "fold", "target", "given", *run.held_out), rows)
