// Keeps the page up to date, and the list of backends.

import { meanOf, showDetail } from "./backend-detail.js";
import { byId, counted, element, explain, notify } from "./common.js";
import { showLift } from "./lift-card.js";
import { sparkline } from "./score-chart.js";
import { withKey } from "./shell.js";

const MODES = { on: "Pacing is on.", shadow: "The mode is shadow, so text is shown as it arrives.", off: "The mode is off, so nothing new is recorded." };
const SHORTEST_LIST_TO_SEARCH = 8;
const TIMEOUT_MS = 30_000;

let listed, lift, chosenName, updatedAt;
// By backend name. Rows are reused across updates, so that they keep the focus.
let rows = new Map();

const chosen = () => listed.backends.find(({ name }) => name === chosenName) ?? listed.backends[0];

function choose(name) {
  chosenName = name;
  show();
  byId("detail").scrollIntoView({ block: "nearest" });
}

function rowOf({ name, title, sentence, figures, history }) {
  const row = rows.get(name) ?? element("button", { className: "backend", onclick: () => choose(name) });
  row.replaceChildren(
    element("span", { className: "name", dir: "auto", title }, title),
    sparkline(history, listed),
    element("b", { title: "Predicted score, as shown" }, meanOf(figures.shown)),
    element("span", { className: "soft small" }, sentence.replace(/(?<=\d) (?=s\b)/g, "\u00a0")),
  );
  return row;
}

function showList() {
  const { backends } = listed;
  const wanted = byId("filter").value.trim().toLowerCase();
  rows = new Map(backends.map((backend) => [backend.name, rowOf(backend)]));
  const matching = backends.filter(({ title }) => title.toLowerCase().includes(wanted)).map(({ name }) => rows.get(name));
  const [list, focused] = [byId("backends"), document.activeElement];
  if (matching.length !== list.children.length || matching.some((row, index) => row !== list.children[index])) {
    const { scrollTop } = list;
    list.replaceChildren(...matching);
    list.scrollTop = scrollTop;
    focused.focus({ preventScroll: true });
  }
  const selected = chosen().name;
  for (const [name, row] of rows) row.ariaPressed = name === selected;
  byId("count").textContent = counted(backends.length, "backend") + (backends.length > 1 ? ", worst first" : "");
  byId("search").hidden = backends.length < SHORTEST_LIST_TO_SEARCH && !wanted;
  byId("no-match").hidden = matching.length > 0;
}

function show() {
  if (!listed) return;
  const any = listed.backends.length > 0;
  byId("mode").textContent = MODES[listed.mode] ?? "";
  byId("empty").hidden = any;
  byId("layout").hidden = !any;
  if (any) {
    showList();
    showDetail(chosen(), listed);
  }
  if (lift) showLift(lift, listed.holdout_share, chosen());
}

function showTrouble(message) {
  const since = updatedAt ? ` These figures are from ${updatedAt.toLocaleTimeString("en", { hourCycle: "h23" })}.` : "";
  notify(message && message + since);
  byId("page").classList.toggle("stale", Boolean(message));
}

const fetched = async (path) => (await withKey(`dashboard/${path}`, undefined, AbortSignal.timeout(TIMEOUT_MS))).json();

async function updateBackends() {
  const window_s = byId("window").value;
  const reply = await fetched(`backends?window_s=${window_s}`).catch((error) => ({ trouble: explain(error) }));
  if (window_s !== byId("window").value) return;
  if (reply.trouble) return showTrouble(reply.trouble);
  [listed, updatedAt] = [reply, new Date()];
  showTrouble("");
  show();
}

async function updateLift() {
  // The card says when it was read, and the notice covers a service that is away.
  lift = await fetched("lift").catch(() => lift);
  show();
}

/** A slow reply lengthens the pause, so that an open page never keeps the service busy. */
async function repeat(update, period_ms) {
  for (;;) {
    const started = performance.now();
    if (!document.hidden) await update();
    const pause_ms = Math.min(Math.max(period_ms, 5 * (performance.now() - started)), 5 * period_ms);
    await new Promise((resume) => setTimeout(resume, pause_ms));
  }
}

byId("window").onchange = updateBackends;
byId("filter").oninput = onresize = show;
repeat(updateBackends, 2000);
repeat(updateLift, 5000);
