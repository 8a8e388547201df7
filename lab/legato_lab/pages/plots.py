"""Plots in one style, as images inside the page."""

import base64
import io
import warnings
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#555555", "#b8a800")

matplotlib.rcParams.update(
    {
        "axes.axisbelow": True,
        "axes.edgecolor": "#9aa3ad",
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 10,
        "font.family": "sans-serif",
        "font.size": 9,
        "grid.color": "#e6e9ed",
        "legend.frameon": False,
        # The browser draws the letters, so names in any script show.
        "svg.fonttype": "none",
        "svg.hashsalt": "legato",
        # Names come from users' files, where a dollar sign is not mathematics.
        "text.parse_math": False,
    }
)


class Plot(NamedTuple):
    source: str
    description: str


def new_figure(width_in: float = 9.0, height_in: float = 3.6) -> Figure:
    return Figure(figsize=(width_in, height_in), layout="constrained")


def short_label(name: str, most: int = 36) -> str:
    """A name from a user's file, fit for an axis. A control character would make the whole image invalid."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def inline(figure: Figure, description: str) -> Plot:
    """`description` is the caption, and what a screen reader says."""
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return Plot("data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode(), description)
