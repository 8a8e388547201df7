"""What every report page must do on a phone."""

import base64
import re

_PLOTS = "[...document.images].map(image => [image.currentSrc, image.naturalWidth, image.width])"
# Scrolls each table to its end, and gives the row names that are then out of view.
_LOST_NAMES = """[...document.querySelectorAll(".scroll")].flatMap((box) => {
  box.scrollLeft = box.scrollWidth;
  const names = [...box.querySelectorAll("tbody td:first-child, .group span")];
  return names.filter((name) => name.getBoundingClientRect().left < 0).map((name) => name.textContent);
})"""


def look_at(page, path, plots):
    """The text of a page that fetches nothing, fits a phone, keeps its row names in view and shows no field name."""
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(_LOST_NAMES) == []
    images = page.evaluate(_PLOTS)
    assert len(images) == plots
    for source, natural_px, shown_px in images:
        svg = base64.b64decode(source.partition(",")[2]).decode()
        smallest_pt = min(map(float, re.findall(r"font(?:-size)?: (?:\d00 )?([\d.]+)px", svg)))
        assert smallest_pt * 4 / 3 * shown_px / natural_px >= 11
    text = page.inner_text("body")
    assert re.findall(r"\b[a-z]+_[a-z]+\b", text) == []
    return text
