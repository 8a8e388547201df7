"""Self-contained HTML pages: one file, with its style and plots inside, that runs no script and fetches nothing."""

import jinja2

from legato_lab.pages.plots import COLOURS, Canvas, Plot, distinct_labels, plot

__all__ = ["COLOURS", "PAGE", "Canvas", "Plot", "distinct_labels", "plot"]

PAGE = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
).get_template("page.html")
