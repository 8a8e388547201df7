"""Plots in one style, as images inside the page. Each is drawn twice: for a wide screen, and for a phone."""

import base64
import io
import math
import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Concatenate, NamedTuple, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

P = ParamSpec("P")
# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#555555", "#b8a800")
# On a 390 px screen the narrow width shows 9 pt text at 12 px.
_WIDE_IN, _NARROW_IN = 9.0, 3.6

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
    wide: str
    narrow: str
    # The caption, and what a screen reader says.
    description: str


class Canvas:
    def __init__(self, *, narrow: bool) -> None:
        self.narrow = narrow
        self.figure = Figure(layout="constrained")

    def panels(
        self, count: int, height_in: float, *, across: int = 0, sharex: bool = False, sharey: bool = False
    ) -> list[Axes]:
        """On a phone they are stacked. Elsewhere a row holds `across` of them, by default all."""
        across = 1 if self.narrow else across or count
        down = math.ceil(count / across)
        self.figure.set_size_inches(_NARROW_IN if self.narrow else _WIDE_IN, down * height_in)
        grid = list(self.figure.subplots(down, across, sharex=sharex, sharey=sharey, squeeze=False).flat)
        for unused in grid[count:]:
            unused.set_visible(False)
        for axes in grid:
            axes.tick_params(labelbottom=True)
        return grid[:count]

    def name_rows(self, axes: Axes, names: Sequence[str]) -> None:
        """Labels the vertical axis with the first name at the top. A row needs 0.35 in, for a name of two lines."""
        axes.set_yticks(range(len(names)), distinct_labels(names, 16 if self.narrow else 26))
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)


def plot(draw: Callable[Concatenate[Canvas, P], str]) -> Callable[P, Plot]:
    """Decorates a function that draws on a canvas and returns its caption. Callers leave out the canvas."""

    def draw_both(*args: P.args, **kwargs: P.kwargs) -> Plot:
        wide, narrow = Canvas(narrow=False), Canvas(narrow=True)
        description = draw(wide, *args, **kwargs)
        draw(narrow, *args, **kwargs)
        return Plot(_data_url(wide.figure), _data_url(narrow.figure), description)

    return draw_both


def distinct_labels(names: Sequence[str], width: int) -> list[str]:
    """Users' names in at most two lines of about `width` letters, no two alike."""
    # A control character would make the whole image invalid.
    names = ["".join(letter if letter.isprintable() else " " for letter in name) for name in names]
    short = [_shorten(name, 2 * width) for name in names]
    labels = []
    for name, label in zip(names, short, strict=True):
        alike = [other for other, its_label in zip(names, short, strict=True) if its_label == label]
        # Where they differ only in the part that was cut, the label starts just before the difference.
        differences = (index for index, letters in enumerate(zip_longest(*alike)) if len(set(letters)) > 1)
        start = max(next(differences, 0) - width // 2, 0)
        labels.append(_shorten(f"…{name[start:]}", 2 * width) if start else label)
    counts = Counter(labels)
    numbered = (label if counts[label] == 1 else f"{label} ({row})" for row, label in enumerate(labels, 1))
    return [_two_lines(label, width) for label in numbered]


def _shorten(name: str, most: int) -> str:
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def _two_lines(label: str, width: int) -> str:
    lines = textwrap.wrap(label, width)
    return "\n".join(lines if len(lines) <= 2 else (label[: len(label) // 2], label[len(label) // 2 :]))


def _data_url(figure: Figure) -> str:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
