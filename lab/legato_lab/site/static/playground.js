// The playground. The site works out a whole play with the real pacer, and this page shows it in real time.

import { byId, element, explain, follower, notify } from "./common.js";
import { prepareForm, setup } from "./playground-form.js";
import { withKey } from "./shell.js";
import { drawStream } from "./stream-chart.js";

const SIDES = ["raw", "paced"];

const part = (side, selector) => byId(side).querySelector(selector);
const items = (lines) => lines.map((line) => element("li", {}, line));
const tableRow = (heading, cells, className = "") =>
  element("tr", { className }, element("th", { scope: "row" }, ...heading), ...cells.map((text) => element("td", {}, text)));
const rating = (play, side) => `${play.upper_bound ? "≤\u00a0" : ""}${play[side].overall.toFixed(2)}`;

// What the chart shows.
let run = { length_s: 10, tokens: 150, now_s: 0, raw: [], paced: [], thinking: [] };
// The play under way: its request's body, its AbortController, and whether to skip to its end.
let playing = null;
let lastFinished = null;

function clear() {
  notify();
  for (const side of SIDES) {
    part(side, ".text").textContent = part(side, ".freeze").textContent = "";
    part(side, "output").value = "–";
  }
  byId("stage").classList.add("started");
  if (byId("stage").getBoundingClientRect().top > innerHeight / 2) byId("stage").scrollIntoView();
}

function showPlans(play) {
  const columns = { "This reader": play.plan, ...(play.typical_plan && { "Typical reader": play.typical_plan }) };
  if (lastFinished) columns["Last play"] = lastFinished.plan;
  const row = (name) => {
    const differs = play.typical_plan && play.typical_plan[name] !== play.plan[name];
    return tableRow([name], Object.values(columns).map((plan) => plan[name]), differs ? "differs" : "");
  };
  part("plans", "thead").replaceChildren(element("tr", {}, ...["First plan", ...Object.keys(columns)].map((name) => element("th", {}, name))));
  part("plans", "tbody").replaceChildren(...Object.keys(play.plan).map(row));
  byId("differences").replaceChildren(...items(play.differences));
  byId("reasons").replaceChildren(...items(play.reasons));
  byId("basis").textContent = `Ratings are predicted, 1 to 5, by model ${play.model_version}: ${play.basis}.`;
  byId("settings").textContent = play.settings;
  byId("caption").hidden = byId("reader").hidden = false;
  byId("results").hidden = true;
}

function showResult(play) {
  for (const side of SIDES) {
    const notes = [
      play.upper_bound ? "An upper bound: the recording hides stalls" : `Longest freeze ${play[side].longest_freeze_s.toFixed(1)} s`,
      side === "paced" && `mean delay ${play.added_lag_s.toFixed(1)} s`,
      play[side].out_of_range && "outside the range that the model knows",
    ];
    part(side, "output").value = rating(play, side);
    part(side, ".freeze").textContent = notes.filter(Boolean).join(" · ");
  }
  if (lastFinished) {
    const figures = (one) => [rating(one, "raw"), rating(one, "paced"), `${one.added_lag_s.toFixed(1)}\u00a0s`];
    const row = (name, one) => tableRow([element("b", {}, `${name}. `), one.settings], figures(one));
    part("results", "tbody").replaceChildren(row("This play", play), row("Last play", lastFinished));
    byId("results").hidden = false;
  }
  lastFinished = play;
}

/** Shows the play as it stands `now_s` after its request. */
function advance(play, now_s, follow) {
  run.now_s = now_s;
  for (const side of SIDES) {
    const { times_s, chunks, tokens, thinking_s } = play[side];
    const points = run[side];
    const from = points.length;
    while (times_s[points.length] <= now_s) points.push([times_s[points.length], (points.at(-1)?.[1] ?? 0) + tokens[points.length]]);
    if (points.length > from) part(side, ".text").append(chunks.slice(from, points.length).join(""));
    part(side, ".indicator").hidden = !thinking_s.some(([start_s, stop_s]) => start_s <= now_s && now_s < stop_s);
    follow[side]();
  }
  run.thinking = play.paced.thinking_s.filter(([start_s]) => start_s <= now_s).map(([start_s, stop_s]) => [start_s, Math.min(stop_s, now_s)]);
  const changes = play.changes.filter(({ at_s }) => at_s <= now_s).map(({ at_s, text }) => `At ${at_s.toFixed(1)} s: ${text}`);
  if (changes.length !== part("changes", "ul").children.length) part("changes", "ul").replaceChildren(...items(changes));
  byId("changes").hidden = !changes.length;
  drawStream(byId("chart"), run);
}

async function animate(play, mine) {
  const length_s = Math.max(...SIDES.map((side) => play[side].times_s.at(-1)));
  const follow = Object.fromEntries(SIDES.map((side) => [side, follower(part(side, ".answer"))]));
  run = { length_s, tokens: play.raw.tokens.reduce((sum, tokens) => sum + tokens), raw: [], paced: [] };
  const startedMs = performance.now();
  while (!mine.request.signal.aborted) {
    advance(play, mine.skipped ? length_s : Math.min((performance.now() - startedMs) / 1000, length_s), follow);
    if (run.now_s === length_s) return showResult(play);
    await new Promise(requestAnimationFrame);
  }
  if (playing === mine) byId("settings").textContent = `Stopped at ${run.now_s.toFixed(1)} s. ${play.settings}`;
}

async function play() {
  const body = setup();
  // A double click, or Enter in a field that was not changed.
  if (playing?.body === JSON.stringify(body)) return;
  playing?.request.abort();
  const mine = (playing = { body: JSON.stringify(body), request: new AbortController(), skipped: false });
  byId("stop").disabled = false;
  try {
    const reply = await (await withKey("playground/play", body, mine.request.signal)).json();
    clear();
    showPlans(reply);
    byId("skip").hidden = false;
    await animate(reply, mine);
  } catch (error) {
    if (!mine.request.signal.aborted) notify(explain(error));
  }
  if (playing !== mine) return;
  playing = null;
  byId("stop").disabled = byId("skip").hidden = true;
  for (const side of SIDES) part(side, ".indicator").hidden = true;
}

byId("setup").addEventListener("submit", (event) => {
  event.preventDefault();
  play();
});
byId("stop").addEventListener("click", () => playing?.request.abort());
byId("skip").addEventListener("click", () => (playing.skipped = true));
try {
  await prepareForm();
  byId("page").hidden = false;
  new ResizeObserver(() => drawStream(byId("chart"), run)).observe(byId("chart"));
} catch (error) {
  notify(explain(error));
}
