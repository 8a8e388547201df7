// The organiser's view of a study under way.

import { byId, counted, element, explain, notify } from "./common.js";
import { withKey } from "./shell.js";

const REFRESH_MS = 3000;
let drawn = "";

const cell = (...children) => element("td", {}, ...children);
const figure = (text) => element("td", { className: "figure" }, text);

function total([label, value]) {
  return element("div", { className: "card" }, element("dt", {}, label), element("dd", {}, value));
}

function levelRow({ factor, level, ratings, mean }, index, all) {
  const heading = all[index - 1]?.factor === factor ? cell() : element("th", { scope: "row" }, factor);
  return element("tr", {}, heading, cell(level), figure(ratings), figure(mean?.toFixed(2) ?? "–"));
}

function participantRow({ number, joined_unix_s, rated, hidden }, each) {
  const joined = new Date(joined_unix_s * 1000).toLocaleString([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
  const bar = element("progress", { max: each, value: rated + hidden, ariaHidden: "true" });
  return element("tr", {}, cell(number), cell(joined), cell(bar, `${rated} of ${each}`), figure(hidden));
}

function comment({ participant, question, text }) {
  const about = element("p", { className: "soft small" }, `No. ${participant}, on “${question}”`);
  return element("li", {}, element("p", { className: "verbatim", dir: "auto" }, text), about);
}

function fill(id, rows, whenEmpty) {
  byId(id).replaceChildren(...(rows.length ? rows : [whenEmpty]));
}

function problems({ unsent, unerased, problems: { ratings, erasures } }) {
  return [
    erasures && `Not erased yet: the service may still hold the ratings of ${counted(unerased, "participant")} who left. It is being retried: ${erasures}.`,
    ratings && `Nothing is lost, but the service has not taken ${counted(unsent, "rating")}: ${ratings}.`,
  ].filter(Boolean).join("\n");
}

function draw(study) {
  byId("invitation").href = byId("invitation").textContent = study.invitation || `${location.origin}/`;
  byId("erasures").textContent = study.unerased ? `${counted(study.unerased, "erasure")} waiting for the service.` : "No erasure is waiting.";
  const sources = study.sources.length ? ` Source of the answers: ${study.sources.join(", ")}.` : "";
  byId("about").textContent = `Each rates ${counted(study.trials_each, "answer")}.${sources}`;
  const totals = {
    "Participants finished": `${study.finished} of ${study.joined}`,
    "Answers rated": study.rated.toLocaleString("en"),
    "Left out: tab hidden": study.hidden,
    "Worst playback error": study.worst_error_s === null ? "–" : `${Math.round(study.worst_error_s * 1000)} ms`,
  };
  fill("totals", Object.entries(totals).map(total));
  fill("levels", study.levels.map(levelRow));
  const nobody = element("tr", {}, element("td", { colSpan: 4, className: "soft" }, "Nobody has joined yet."));
  fill("participants", study.participants.map((row) => participantRow(row, study.trials_each)), nobody);
  fill("comments", study.comments.map(comment), element("li", { className: "soft small" }, "None yet."));
  byId("delivery").textContent = study.unsent
    ? `${counted(study.unsent, "rating")} saved here, and waiting for the service.`
    : `${counted(study.rated, "rating")} sent to the service, to train on.`;
  byId("in-qonext").textContent =
    `QoNext’s format can describe ${study.in_qonext} of ${study.rated}. ` +
    "It has no field for an indicator, a clause end, several pauses or bursts, so it leaves those trials out.";
}

async function refresh() {
  try {
    const text = await (await withKey("study/progress")).text();
    const study = JSON.parse(text);
    // Drawing the same again would drop the reader's selection.
    if (text !== drawn) draw(study);
    drawn = text;
    byId("page").hidden = false;
    notify(problems(study));
  } catch (error) {
    notify(explain(error));
  }
  setTimeout(refresh, REFRESH_MS);
}

async function download(name) {
  try {
    const href = URL.createObjectURL(await (await withKey(`study/${name}`)).blob());
    element("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    notify(explain(error));
  }
}

async function erase(event) {
  event.preventDefault();
  const code = byId("erase").elements.code.value;
  if (!confirm(`Erase everything that the participant with code ${code} gave?`)) return;
  try {
    const { participant, ratings, already } = await (await withKey("study/erase", { code })).json();
    byId("erased").textContent = already
      ? `No. ${participant} had already left the study.`
      : `No. ${participant} and their ${counted(ratings, "rating")} are erased from the study’s file. The service is told next.`;
    byId("erase").reset();
  } catch (error) {
    byId("erased").textContent = `Not erased: ${explain(error)}`;
  }
}

byId("erase").addEventListener("submit", erase);
for (const button of document.querySelectorAll("[data-file]")) {
  button.addEventListener("click", () => download(button.dataset.file));
}
refresh();
