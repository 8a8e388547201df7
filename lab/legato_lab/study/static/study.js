// The participant's page. The site says which step comes next, so a reload lands where it left off.

import { Refusal, addMbtiTypes, byId, counted, element, notify, request } from "./common.js";
import { playCues } from "./player.js";

const TOKEN = "legato-participant";
const RETRY_MS = 1000;
// The five grades of absolute category rating (ITU-T P.910).
const GRADES = ["Bad", "Poor", "Fair", "Good", "Excellent"];
const SCALES = {
  overall: ["Overall impression", "How was it, all in all?"],
  content: ["Content", "How good was what it said?"],
  responsiveness: ["Responsiveness", "How well did it keep the text coming?"],
};

let current;
let busy = false;

/** Every call is safe to repeat, so one that gets no answer is repeated until it does. */
async function call(name, body) {
  for (;;) {
    try {
      const reply = await (await request(`/api/study/${name}`, localStorage.getItem(TOKEN) ?? "", body)).json();
      notify();
      return reply;
    } catch (error) {
      if (error instanceof Refusal) throw error;
      notify("The connection was lost. Keep this page open: it will carry on by itself.");
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

/** A handler that ignores clicks while another is at work, and the second half of a double click. */
const once = (action) => async (event) => {
  event?.preventDefault();
  if (busy || event?.detail > 1) return;
  busy = true;
  try {
    await action();
  } catch (error) {
    notify(error.message);
  } finally {
    busy = false;
  }
};

function show(step) {
  const justWatched = current?.step === "watch" && step.step === "rate" && current.trial === step.trial;
  current = step;
  const section = byId(step.trial ? "trial" : step.step);
  for (const other of document.querySelectorAll("main > section")) other.hidden = other !== section;
  byId("withdraw").hidden = ["consent", "withdrawn"].includes(step.step);
  if (step.step === "consent") {
    byId("how-many").textContent = counted(step.trials, "question");
    byId("note").textContent = step.note;
    byId("join").reset();
  } else if (step.trial) {
    byId("question").textContent = step.question;
    byId("answer").textContent = step.answer ?? "";
    byId("answer").classList.toggle("monospace", step.monospace);
    byId("show").hidden = step.step !== "watch";
    byId("reply").hidden = byId("rate").hidden = step.step !== "rate";
    byId("rate").reset();
  }
  // After an answer, the reader may not have caught up with it, so the page stays where it is.
  if (justWatched) return;
  scrollTo(0, 0);
  (step.step === "watch" ? byId("show") : section.querySelector("h1")).focus({ preventScroll: true });
}

async function join() {
  const form = new FormData(byId("join"));
  if (!localStorage.getItem(TOKEN)) {
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    localStorage.setItem(TOKEN, Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(""));
  }
  show(await call("join", { consent: form.has("consent"), mbti: form.get("mbti"), patience: form.get("patience") }));
}

async function watch() {
  const { trial } = current;
  const { cues } = await call("play", { trial });
  if (!cues) return show(await call("step"));
  byId("show").hidden = byId("withdraw").hidden = true;
  byId("reply").hidden = false;
  byId("reply").focus({ preventScroll: true });
  const shown_s = await playCues(cues, { text: byId("answer"), indicator: byId("indicator"), box: byId("reply") });
  show(await call("watched", { trial, hidden: !shown_s, shown_s: shown_s ?? [] }));
  if (!shown_s) notify("This tab was out of view during the last answer, so we skipped it. Please keep it in view.");
}

async function rate() {
  const form = new FormData(byId("rate"));
  const rating = Object.fromEntries(Object.keys(SCALES).map((name) => [name, Number(form.get(name))]));
  show(await call("rate", { trial: current.trial, rating: { ...rating, comment: form.get("comment").trim() } }));
}

async function withdraw() {
  if (!confirm("Leave the study, and erase all your ratings?")) return;
  show(await call("withdraw", {}));
  localStorage.removeItem(TOKEN);
}

async function handOver() {
  localStorage.removeItem(TOKEN);
  show(await call("step"));
}

function scale([name, [title, hint]]) {
  const choices = GRADES.map((grade, index) =>
    element(
      "label",
      {},
      element("input", { type: "radio", name, value: index + 1, required: true }),
      element("span", {}, `${index + 1} `, element("small", {}, grade)),
    ),
  );
  const legend = element("legend", {}, `${title} `, element("span", { className: "soft" }, hint));
  return element("fieldset", {}, legend, element("div", { className: "choices" }, ...choices));
}

addMbtiTypes(byId("join").elements.mbti);
byId("scales").append(...Object.entries(SCALES).map(scale));
byId("join").addEventListener("submit", once(join));
byId("show").addEventListener("click", once(watch));
byId("rate").addEventListener("submit", once(rate));
byId("withdraw").addEventListener("click", once(withdraw));
byId("next-person").addEventListener("click", once(handOver));
once(async () => show(await call("step")))();
