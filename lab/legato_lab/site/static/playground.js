// The playground. The site runs the real pacer; this page only draws what it reports.

import { addMbtiTypes, byId, counted, element, explain, notify } from "./common.js";
import { withKey } from "./shell.js";
import { drawStream } from "./stream-chart.js";

const LATENCY_FIELDS = ["first_token_s", "tokens_per_s", "stalls_per_minute", "stall_s", "gap_s"];
const ORIGINS = {
  prior: "published figures and assumptions",
  human_ratings: "human ratings",
  simulated_ratings: "simulated ratings",
};

const fields = byId("setup").elements;
const part = (side, selector) => byId(side).querySelector(selector);
const emptyRun = () => ({ length_s: 10, tokens: 150, now_s: 0, raw: [], paced: [], thinking: [] });
// What each of the backend's options stands for: a {latency} to simulate, or a {recording}.
const sources = new WeakMap();
let run = emptyRun();
let playing = null;

function addSources(label, entries) {
  const options = entries.map(([name, source]) => {
    const option = new Option(name);
    sources.set(option, source);
    return option;
  });
  fields.backend.append(element("optgroup", { label }, ...options));
  options[0].selected = true;
  chooseSource();
}

function chooseSource() {
  const { latency } = sources.get(fields.backend.selectedOptions[0]);
  byId("source-kind").textContent = latency ? "Simulated backend" : "Recorded stream";
  byId("simulation").hidden = byId("simulation").disabled = !latency;
  if (latency) for (const name of LATENCY_FIELDS) fields[name].value = latency[name] ?? 0;
}

async function loadFile() {
  const [file] = byId("file").files;
  if (!file) return;
  try {
    const { recordings, notes } = await (await withKey(`playground/recordings?name=${encodeURIComponent(file.name)}`, file)).json();
    addSources(file.name, recordings.map((r) => [`${r.id} (${r.arrivals_s.at(-1).toFixed(1)} s)`, { recording: r }]));
    byId("file-notes").textContent = [`${counted(recordings.length, "stream")} from ${file.name}.`, ...notes].join(" ");
    notify();
  } catch (error) {
    notify(explain(error));
  }
  byId("file").value = "";
}

function setup() {
  const { recording } = sources.get(fields.backend.selectedOptions[0]);
  const latency = Object.fromEntries(LATENCY_FIELDS.map((name) => [name, fields[name].valueAsNumber]));
  return {
    ...(recording ? { recording } : { latency, seed: fields.seed.valueAsNumber }),
    content: { task: fields.task.value },
    profile: {
      mbti: fields.mbti.value || null,
      patience: fields.patience.value || null,
      words_per_minute: fields.words_per_minute.valueAsNumber || null,
    },
  };
}

function showText({ event: side, at_s, text, tokens }) {
  if (!text) return;
  run[side].push([at_s, (run[side].at(-1)?.[1] ?? 0) + tokens]);
  part(side, ".text").append(text);
}

function showPlan({ recommendation: { reasons, basis, model_version } }) {
  byId("reasons").replaceChildren(...reasons.map((reason) => element("li", {}, reason)));
  byId("basis").textContent =
    `Predicted, 1 to 5, by model ${model_version}: content rests on ${ORIGINS[basis.content]}, ` +
    `delivery on ${ORIGINS[basis.delivery]}.`;
}

function showResult(result) {
  if (result.recommendation) showPlan(result);
  else byId("basis").textContent = "The service gave no plan, so the client’s built-in light plan ran.";
  if (!result.scores) notify("This play has no scores: the Legato service did not answer, or its mode is off.");
  for (const [side, scores] of [["raw", result.scores?.unpaced], ["paced", result.scores?.paced]]) {
    const freeze_s = run[side].reduce((most, [at_s], i, all) => Math.max(most, at_s - (all[i - 1]?.[0] ?? at_s)), 0);
    const lag = side === "paced" ? ` · mean delay ${result.added_lag_s.toFixed(1)} s` : "";
    part(side, "output").value = scores?.overall.toFixed(2) ?? "–";
    part(side, ".freeze").textContent = `Longest freeze ${freeze_s.toFixed(1)} s${lag}`;
  }
  run.now_s = run.paced.at(-1)?.[0] ?? run.now_s;
}

const HANDLERS = {
  start: ({ length_s, tokens }) => Object.assign(run, { length_s, tokens, startedMs: performance.now() }),
  raw: showText,
  paced: showText,
  thinking({ at_s, on }) {
    byId("indicator").hidden = !on;
    if (on) run.thinking.push([at_s]);
    else run.thinking.at(-1).push(at_s);
  },
  plan: showPlan,
  result(result) {
    run.startedMs = undefined;
    showResult(result);
  },
};

function draw() {
  drawStream(byId("chart"), run);
  for (const side of ["raw", "paced"]) part(side, ".answer").scrollTop = part(side, ".answer").scrollHeight;
}

function animate(mine) {
  if (playing !== mine) return;
  if (run.startedMs) run.now_s = (performance.now() - run.startedMs) / 1000;
  draw();
  requestAnimationFrame(() => animate(mine));
}

function clear() {
  run = emptyRun();
  notify();
  for (const side of ["raw", "paced"]) {
    part(side, ".text").textContent = part(side, ".freeze").textContent = "";
    part(side, "output").value = "–";
  }
  byId("reasons").replaceChildren();
  byId("basis").textContent = "Waiting for the plan.";
  byId("stage").classList.add("started");
  if (byId("stage").getBoundingClientRect().top > innerHeight / 2) byId("stage").scrollIntoView();
}

async function play() {
  clear();
  const { signal } = (playing = new AbortController());
  byId("play").textContent = "Stop";
  animate(playing);
  try {
    const reader = (await withKey("playground/play", setup(), signal)).body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", read; !(read = await reader.read()).done; ) {
      const lines = (rest + read.value).split("\n");
      rest = lines.pop();
      for (const report of lines.map((line) => JSON.parse(line))) HANDLERS[report.event](report);
    }
  } catch (error) {
    if (!signal.aborted) notify(explain(error));
  }
  playing = null;
  byId("play").textContent = "Play";
  byId("indicator").hidden = true;
  draw();
}

addMbtiTypes(fields.mbti);
fields.backend.addEventListener("change", chooseSource);
byId("load").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", loadFile);
byId("setup").addEventListener("submit", (event) => {
  event.preventDefault();
  if (playing) playing.abort();
  else play();
});
try {
  const backends = await (await withKey("playground/backends")).json();
  addSources("Simulated", Object.entries(backends).map(([name, latency]) => [name, { latency }]));
  byId("page").hidden = false;
  new ResizeObserver(draw).observe(byId("stage"));
} catch (error) {
  notify(explain(error));
}
