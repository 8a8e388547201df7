// Line charts in an <svg class="chart">. A line takes its colour from its class, such as "raw" or "paced".

const MARGIN = { right: 16, top: 8, bottom: 22 };
// Of a digit in a 12 px label, with some to spare.
const CHARACTER_PX = 8;

export function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

/** At most about `wanted` round values from 0 to `most`. */
export function roundTicks(most, wanted) {
  const unit = 10 ** Math.floor(Math.log10(most / wanted));
  const step = [1, 2, 5, 10].map((factor) => factor * unit).find((size) => most / size <= wanted);
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => Number((index * step).toPrecision(6)));
}

/**
 * Clears the chart and draws its axes. An axis is {from, to, ticks, label}: `ticks(room)` gives the values to label,
 * where `room` is how many fit. Returns the scales from values to pixels, and the plot's top and bottom.
 */
export function drawAxes(svg, across, up) {
  const { width, height } = svg.getBoundingClientRect();
  const levels = up.ticks(4);
  const left = 10 + CHARACTER_PX * Math.max(...levels.map((value) => up.label(value).length));
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const scale = ({ from, to }, start, end) => (value) => start + ((value - from) / (to - from)) * (end - start);
  const [x, y] = [scale(across, left, width - MARGIN.right), scale(up, bottom, top)];
  svg.replaceChildren(
    ...levels.flatMap((value) => [
      shape("line", { x1: left, x2: x(across.to), y1: y(value), y2: y(value) }),
      shape("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, up.label(value)),
    ]),
    ...across.ticks(Math.max(width / 70, 2)).map((value) => {
      const label = across.label(value);
      const centre = Math.min(x(value), width - (label.length * CHARACTER_PX) / 2);
      return shape("text", { x: centre, y: height - 4, "text-anchor": "middle" }, label);
    }),
  );
  return { x, y, top, bottom };
}
