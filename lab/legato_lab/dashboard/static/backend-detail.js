// The card for the chosen backend.

import { byId, counted, element } from "./common.js";
import { drawScores } from "./score-chart.js";

const number = (value, digits, unit = "") =>
  value === null ? "–" : value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) + unit;
const percent = (share) => number(share === null ? null : 100 * share, 1, "%");
export const meanOf = (scores) => number(scores?.mean ?? null, 2);

function shadowGain({ shadow_gain: gain, shadow_answers: answers }) {
  if (gain === null) return "";
  const amount = gain < 0.005 ? "next to nothing" : `${gain.toFixed(2)} points`;
  return `Pacing would gain ${amount}, as predicted for ${counted(answers, "answer")} in shadow mode.`;
}

function costBars(costs) {
  // Bars fill the track at one point, so that a small cost looks small.
  const full = Math.max(1, ...costs.flatMap(([, ...points]) => points));
  const bar = (points, side) => {
    const fill = element("span", { className: `fill ${side}` });
    fill.style.width = `${(100 * points) / full}%`;
    return fill;
  };
  return costs.flatMap(([cause, raw, shown]) => [
    element("dt", {}, cause),
    element("dd", { className: "raw", title: "Raw" }, raw.toFixed(2)),
    element("dd", { className: "paced", title: "As shown" }, shown.toFixed(2)),
    element("dd", { className: "track" }, bar(raw, "raw"), bar(shown, "paced")),
  ]);
}

function measured(figures) {
  const rows = {
    Answers: number(figures.answers, 0),
    Failed: percent(figures.failed_share),
    "First wait": number(figures.first_token_s, 1, " s"),
    Stopped: percent(figures.stopped_share),
    "Tokens per second": number(figures.tokens_per_s, 0),
    Regenerated: percent(figures.regenerated_share),
    "Stalls per answer": number(figures.stalls_per_answer, 1),
    Thumbs: number(figures.thumbs, 0),
    "Stall length": number(figures.stall_s, 1, " s"),
    "Thumbs up": percent(figures.liked_share),
    "Added lag": number(figures.mean_lag_s, 1, " s"),
  };
  return Object.entries(rows).map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));
}

export function showDetail({ title, sentence, costs, figures, history }, period) {
  const texts = { name: title, sentence, raw: meanOf(figures.raw), shown: meanOf(figures.shown), gain: shadowGain(figures) };
  // Text that has not changed is left alone, so that it can be selected and copied.
  for (const [id, text] of Object.entries(texts)) if (byId(id).textContent !== text) byId(id).textContent = text;
  byId("gain").hidden = !texts.gain;
  byId("costs").replaceChildren(...costBars(costs));
  byId("figures").replaceChildren(...measured(figures));
  drawScores(byId("chart"), history, period);
}
