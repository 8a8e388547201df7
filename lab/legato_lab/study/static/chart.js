// Text against time: a stall is a flat stretch, and a burst a cliff.

const MARGIN = { left: 34, right: 14, top: 8, bottom: 22 };

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

/** Round values from 0 to `most`, about `wanted` of them at most. */
function ticks(most, wanted) {
  const unit = 10 ** Math.floor(Math.log10(most / wanted));
  const step = [1, 2, 5, 10].map((factor) => factor * unit).find((size) => most / size <= wanted);
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => Number((index * step).toPrecision(6)));
}

/** `run.raw` and `run.paced` are lists of [seconds, tokens so far], and `run.thinking` of [start, stop]. */
export function drawChart(svg, run) {
  const { width, height } = svg.getBoundingClientRect();
  const length_s = Math.max(run.length_s + 0.5, run.now_s);
  const floor = height - MARGIN.bottom;
  const x = (seconds) => MARGIN.left + (seconds / length_s) * (width - MARGIN.left - MARGIN.right);
  const y = (tokens) => floor - (tokens / run.tokens) * (floor - MARGIN.top);
  const line = (side) => {
    const steps = run[side].map(([at_s, tokens]) => `H${x(at_s).toFixed(1)}V${y(tokens).toFixed(1)}`);
    return shape("path", { class: side, d: `M${x(0)} ${y(0)}${steps.join("")}H${x(run.now_s)}` });
  };
  svg.replaceChildren(
    ...run.thinking.map(([start_s, stop_s = run.now_s]) =>
      shape("rect", { x: x(start_s), y: MARGIN.top, width: Math.max(x(stop_s) - x(start_s), 0), height: floor - MARGIN.top }),
    ),
    ...ticks(run.tokens, 4).flatMap((tokens) => [
      shape("line", { x1: x(0), x2: x(length_s), y1: y(tokens), y2: y(tokens) }),
      shape("text", { x: x(0) - 8, y: y(tokens) + 4, "text-anchor": "end" }, tokens),
    ]),
    ...ticks(length_s, Math.max(width / 70, 2)).map((seconds) =>
      shape("text", { x: x(seconds), y: height - 4, "text-anchor": "middle" }, `${seconds} s`),
    ),
    line("raw"),
    line("paced"),
  );
}
