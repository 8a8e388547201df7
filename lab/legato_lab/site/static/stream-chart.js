// Text against time: a stall is a flat stretch, and a burst a cliff.

import { drawAxes, roundTicks, shape } from "./chart.js";

const axis = (to, label) => ({ from: 0, to, ticks: (room) => roundTicks(to, room), label });

/** `run.raw` and `run.paced` are lists of [seconds, tokens so far], and `run.thinking` of [start, stop]. */
export function drawStream(svg, run) {
  const { x, y, top, bottom } = drawAxes(
    svg,
    axis(Math.max(run.length_s + 0.5, run.now_s), (seconds) => `${seconds} s`),
    axis(Math.max(run.tokens, 4), (tokens) => tokens.toLocaleString("en")),
  );
  const line = (side) => {
    const steps = run[side].map(([at_s, tokens]) => `H${x(at_s).toFixed(1)}V${y(tokens).toFixed(1)}`);
    return shape("path", { class: side, d: `M${x(0)} ${y(0)}${steps.join("")}H${x(run.now_s)}` });
  };
  svg.prepend(
    ...run.thinking.map(([start_s, stop_s]) =>
      shape("rect", { x: x(start_s), y: top, width: Math.max(x(stop_s) - x(start_s), 0), height: bottom - top }),
    ),
  );
  svg.append(line("raw"), line("paced"));
}
