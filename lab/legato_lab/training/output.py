"""Writes a run's folder: the model, metrics.json, the held-out predictions and the report."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from legato.errors import InvalidArgumentError
from legato_lab.tables import write_csv
from legato_lab.training.plots import training_plots
from legato_lab.training.run import Run
from legato_lab.training.sources import ratings_folder
from legato_lab.training.text import training_document
from legato_model.columns import TARGETS
from legato_model.fitting.ratings import CHANNELS
from legato_model.model import MANIFEST_FILE, Model

METRICS_FILE, HELD_OUT_FILE, REPORT_FILE = "metrics.json", "held-out.csv", "report.html"
_FILES = (MANIFEST_FILE, *(f"{target}.txt" for target in TARGETS), METRICS_FILE, HELD_OUT_FILE, REPORT_FILE)


def check_folder(folder: Path, inputs: Sequence[Path]) -> None:
    """A run may replace an earlier run's files, and no others."""
    if folder.exists() and not folder.is_dir():
        raise InvalidArgumentError(f"--out: {folder} is a file, and must be a folder")
    if folder.resolve() in {ratings_folder(path).resolve() for path in inputs if path.is_dir()}:
        raise InvalidArgumentError(f"--out: {folder} is where the ratings are read from; name another folder")
    if taken := [name for name in _FILES if (folder / name).exists()]:
        try:
            Model.load(folder)
        except InvalidArgumentError:
            raise InvalidArgumentError(
                f"--out: {folder} holds no usable model, and its {', '.join(taken)} would be lost; name another folder"
            ) from None


def write_run(run: Run, folder: Path) -> None:
    page = training_document(run).html(training_plots(run))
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
