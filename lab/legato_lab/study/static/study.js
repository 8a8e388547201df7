// The participant's page. The site says which step comes next, so a reload lands where it left off.

import { Refusal, addMbtiTypes, byId, counted, element, explain, notify, request } from "./common.js";
import * as memory from "./memory.js";
import { playCues } from "./player.js";

const RETRY_MS = 1000;
// The five grades of absolute category rating (ITU-T P.910).
const GRADES = ["Bad", "Poor", "Fair", "Good", "Excellent"];
const SCALES = {
  overall: ["Overall impression", "How was it, all in all?"],
  content: ["Content", "How good was what it said?"],
  responsiveness: ["Responsiveness", "How well did it keep the text coming?"],
};

const FORMS = { consent: byId("join"), rate: byId("rate") };

let current;
let busy = false;

/** Every call is safe to repeat, so one that gets no answer is repeated until it does. */
async function call(name, body, token = memory.tabToken()) {
  // What is being sent cannot be changed any more, and the forms must not suggest otherwise.
  const inputs = document.querySelectorAll("form :is(input, select, textarea, button)");
  for (const input of inputs) input.disabled = true;
  try {
    for (;;) {
      try {
        const reply = await (await request(`/api/study/${name}`, token, body)).json();
        notify();
        return reply;
      } catch (error) {
        if (error instanceof Refusal) throw error;
        notify(`${explain(error)} Keep this page open: it will carry on by itself.`);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  } finally {
    for (const input of inputs) input.disabled = false;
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

const draftName = () => `${current.step} ${current.code} ${current.trial}`;

function show(step) {
  const justWatched = current?.step === "watch" && step.step === "rate" && current.trial === step.trial;
  current = step;
  const section = byId(step.trial ? "trial" : step.step);
  for (const other of document.querySelectorAll("main > section")) other.hidden = other !== section;
  byId("own").hidden = !step.code;
  byId("start-own").hidden = step.step === "done";
  for (const code of document.querySelectorAll(".code")) code.textContent = step.code ?? "";
  if (step.step === "consent") {
    byId("how-many").textContent = counted(step.trials, "question");
    byId("note").textContent = step.note;
  } else if (step.step === "done") {
    byId("saved").textContent = step.rated
      ? `Your ${counted(step.rated, "rating")} ${step.rated === 1 ? "is" : "are"} saved, and you can close this tab.`
      : "No ratings were saved, because this tab was out of view during every answer.";
  } else if (step.trial) {
    byId("question").textContent = step.question;
    byId("answer").textContent = step.answer ?? "";
    byId("answer").classList.toggle("monospace", step.monospace);
    byId("show").hidden = step.step !== "watch";
    byId("reply").hidden = byId("rate").hidden = step.step !== "rate";
  }
  byId("rate").reset();
  memory.restoreDraft(draftName(), FORMS[step.step]);
  // After an answer, the reader may not have caught up with it, so the page stays where it is.
  if (justWatched) return;
  scrollTo(0, 0);
  // Not the button: a second press of Enter would start the answer before the question is read.
  section.querySelector("h1").focus({ preventScroll: true });
}

async function start() {
  const earlier = !memory.tabToken() && memory.lastToken();
  const step = await call("step", undefined, earlier || memory.tabToken());
  if (earlier && step.code) return show({ step: "resume", earlier });
  show(earlier ? await call("step") : step);
}

async function resume() {
  memory.actFor(current.earlier);
  show(await call("step"));
}

async function join() {
  const form = new FormData(byId("join"));
  memory.actFor(memory.tabToken() || memory.newToken());
  show(await call("join", { consent: form.has("consent"), mbti: form.get("mbti"), patience: form.get("patience") }));
}

async function watch() {
  const { trial } = current;
  const { cues } = await call("play", { trial });
  if (!cues) return show(await call("step"));
  byId("show").hidden = byId("own").hidden = true;
  byId("reply").hidden = false;
  byId("reply").focus({ preventScroll: true });
  const shown_s = await playCues(cues, { text: byId("answer"), indicator: byId("indicator") });
  // At once: any wait for the site would look like one more pause.
  byId("rate").hidden = !shown_s;
  show(await call("watched", { trial, hidden: !shown_s, shown_s: shown_s ?? [] }));
  if (!shown_s) notify("This tab was out of view during the last answer, so we skipped it. Please keep it in view.");
}

async function rate() {
  const form = new FormData(byId("rate"));
  const rating = Object.fromEntries(Object.keys(SCALES).map((name) => [name, Number(form.get(name))]));
  show(await call("rate", { trial: current.trial, rating: { ...rating, comment: form.get("comment").trim() } }));
  if (current.already_rated) notify("That answer was already rated in another tab, and the first rating stands.");
}

async function withdraw() {
  if (confirm("Leave the study, and erase all your ratings?")) show(await call("withdraw", {}));
}

async function handOver() {
  const warning = `To have these ratings erased later, the person who gave them will need this code: ${current.code}`;
  if (current.code && !confirm(`Start the study for someone else?\n\n${warning}`)) return;
  memory.forget(memory.tabToken());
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
byId("carry-on").addEventListener("click", once(resume));
for (const button of document.querySelectorAll(".hand-over")) button.addEventListener("click", once(handOver));
for (const form of Object.values(FORMS)) form.addEventListener("input", () => memory.saveDraft(draftName(), form));
// A long answer ends with the form off screen, where its end would look like one more pause.
const formInView = new IntersectionObserver(
  (entries) => (byId("ended").hidden = entries.at(-1).isIntersecting),
  { rootMargin: "100% 0px -110px 0px" },
);
formInView.observe(byId("rate"));
byId("ended").addEventListener("click", () => byId("rate").scrollIntoView());
byId("no-storage").hidden = !memory.storageBlocked;
once(start)();
