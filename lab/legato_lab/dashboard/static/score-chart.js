// A backend's predicted score over time. A line breaks where no answer came.

import { drawAxes, shape } from "./chart.js";

const [MINUTE_S, HOUR_S, DAY_S] = [60, 3600, 86400];
const TICK_STEPS_S = [[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE_S), [1, 3, 6, 12].map((n) => n * HOUR_S), [1, 2, 7, 14, 28, 56].map((n) => n * DAY_S)].flat();
const SCORES = { from: 1, to: 5, ticks: () => [1, 2, 3, 4, 5], label: String };

/** The history's indexes, in runs of neighbouring steps. */
function runs({ start_unix_s: starts }, step_s) {
  const found = [];
  starts.forEach((start, index) => (start - starts[index - 1] === step_s ? found.at(-1).push(index) : found.push([index])));
  return found;
}

const path = (points) => `M${points.map((point) => point.map((value) => value.toFixed(1)).join(" ")).join("L")}`;

/** A lone step is a dot. */
function line(points, side) {
  const lone = points.length === 1;
  return shape("path", { class: lone ? `${side} dot` : side, d: path(points) + (lone ? "h0" : "") });
}

function timeAxis({ start_unix_s: from, end_unix_s: to }) {
  const style = to - from > 2 * DAY_S ? { month: "short", day: "numeric" } : { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const zone_s = new Date().getTimezoneOffset() * MINUTE_S;
  const ticks = (room) => {
    const step_s = TICK_STEPS_S.find((size) => (to - from) / size <= room) ?? TICK_STEPS_S.at(-1);
    const first = Math.ceil((from - zone_s) / step_s) * step_s + zone_s;
    return Array.from({ length: Math.floor((to - first) / step_s) + 1 }, (_, index) => first + index * step_s);
  };
  return { from, to, ticks, label: (unix_s) => new Date(1000 * unix_s).toLocaleString("en", style) };
}

export function drawScores(svg, history, period) {
  const { x, y } = drawAxes(svg, timeAxis(period), SCORES);
  for (const run of runs(history, period.step_s)) {
    const points = (column) => run.map((index) => [x(history.start_unix_s[index]), y(history[column][index])]);
    // A few failures can pull the mean below the worst tenth.
    const lows = points("shown_low").map(([across, down], index) => [across, Math.max(down, y(history.shown[run[index]]))]);
    const band = shape("path", { class: "band", d: `${path([...points("shown"), ...lows.reverse()])}Z` });
    svg.append(band, line(points("raw"), "raw"), line(points("shown"), "paced"));
  }
}

/** The score as shown, with no axes, on the same scale for every backend. */
export function sparkline(history, period) {
  const svg = shape("svg", { class: "chart", viewBox: "0 0 100 40", preserveAspectRatio: "none", "aria-hidden": true });
  const length_s = period.end_unix_s - period.start_unix_s;
  const point = (index) => [(100 * (history.start_unix_s[index] - period.start_unix_s)) / length_s, 10 * (5 - history.shown[index])];
  svg.append(...runs(history, period.step_s).map((run) => line(run.map(point), "paced")));
  return svg;
}
