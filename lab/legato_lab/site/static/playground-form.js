// The playground's settings: which stream is played, and for whom.

import { addMbtiTypes, byId, counted, element, explain, notify } from "./common.js";
import { withKey } from "./shell.js";

const LATENCY_FIELDS = ["first_token_s", "tokens_per_s", "stalls_per_minute", "stall_s", "gap_s"];
// For a backend with no stalls, so that raising their rate has an effect.
const USUAL_STALL_S = 2;

const fields = byId("setup").elements;
// What each of the backend's options stands for: a {latency} to simulate, or a {recording} from a {file}.
const sources = new WeakMap();
// What the fields held before a recording's own values replaced them.
let replaced = {};

const chosen = () => fields.backend.selectedOptions[0];
const number = (name) => (fields[name].value === "" ? null : fields[name].valueAsNumber);

/** Adds a group of [name, source] to the list. A null source cannot be played. */
function addSources(label, entries) {
  const options = entries.map(([name, source]) => {
    const option = element("option", { disabled: !source }, name);
    sources.set(option, source);
    return option;
  });
  [...fields.backend.children].find((group) => group.label === label)?.remove();
  fields.backend.append(element("optgroup", { label }, ...options));
  options.find((option) => !option.disabled).selected = true;
  chooseSource();
}

function chooseSource() {
  const { latency, recording } = sources.get(chosen());
  byId("source-kind").textContent = latency ? "Simulated backend" : "Recorded stream";
  byId("simulation").hidden = byId("simulation").disabled = !latency;
  if (latency) for (const name of LATENCY_FIELDS) fields[name].value = latency[name] ?? (name === "stall_s" ? USUAL_STALL_S : 0);

  for (const [name, value] of Object.entries(replaced)) fields[name].value = value;
  replaced = {};
  for (const [name, value] of Object.entries({ ...recording?.content, ...recording?.profile })) {
    // Such as IxxJ, with unknown letters.
    if (name === "mbti" && ![...fields.mbti.options].some((option) => option.value === value)) fields.mbti.add(new Option(value));
    replaced[name] = fields[name].value;
    fields[name].value = value;
  }
}

async function loadFile() {
  const [file] = byId("file").files;
  if (!file) return;
  try {
    const { recordings, notes } = await (await withKey(`playground/recordings?name=${encodeURIComponent(file.name)}`, file)).json();
    const entry = (recording) =>
      recording.error
        ? [`${recording.id} (failed: ${recording.error})`, null]
        : [`${recording.id} (${recording.arrivals_s.at(-1).toFixed(1)} s)`, { recording, file: file.name }];
    addSources(`File: ${file.name}`, recordings.map(entry));
    byId("file-notes").textContent = [`${counted(recordings.length, "request")} from ${file.name}.`, ...notes].join(" ");
    notify();
  } catch (error) {
    notify(explain(error));
  }
  byId("file").value = "";
}

/** The body of a request to play. */
export function setup() {
  const { recording, file } = sources.get(chosen());
  const latency = Object.fromEntries(LATENCY_FIELDS.map((name) => [name, number(name)]));
  return {
    ...(recording ? { recording, file } : { latency, seed: number("seed") }),
    content: { task: fields.task.value || null, accuracy: number("accuracy"), density: number("density") },
    profile: { mbti: fields.mbti.value || null, patience: fields.patience.value || null, words_per_minute: number("words_per_minute") },
  };
}

export async function prepareForm() {
  addMbtiTypes(fields.mbti);
  fields.backend.addEventListener("change", chooseSource);
  byId("load").addEventListener("click", () => byId("file").click());
  byId("file").addEventListener("change", loadFile);
  const backends = await (await withKey("playground/backends")).json();
  addSources("Simulated", Object.entries(backends).map(([name, latency]) => [name, { latency }]));
}
