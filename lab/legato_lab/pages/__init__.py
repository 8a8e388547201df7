"""Self-contained HTML pages: one file, with its style and plots inside, that runs no script and fetches nothing.

A page's template lies beside the code that fills it, extends "page.html", and fills the blocks `lead` and `body`.
It may import "parts.html" for `table` and `plot`. Everything put into a template is escaped.
"""

from pathlib import Path

import jinja2

from legato_lab.pages.plots import COLOURS, Canvas, Plot, distinct_labels, plot

__all__ = ["COLOURS", "Canvas", "Plot", "distinct_labels", "plot", "render_page"]


def render_page(template: Path, *, title: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template.name).render(title=title, **values)
