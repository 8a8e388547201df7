import { readAnswer } from "./stream.js";
import { offerThumbs, sendFeedback } from "./feedback.js";

const [log, form, prompt, send, stop, newChat, template] = ["log", "ask", "prompt", "send", "stop", "new", "answer"].map(
  (id) => document.getElementById(id),
);
let conversationId = crypto.randomUUID();
// Aborts the answer that is coming, if there is one.
let request = null;

/** What is on screen is what the model gets. */
function messages() {
  const turns = [];
  for (const node of log.querySelectorAll(".question, .answer .text")) {
    const [role, content] = [node.matches(".question") ? "user" : "assistant", node.textContent];
    // Many chat templates refuse an empty turn, or two of the user's in a row.
    if (!content.trim()) continue;
    if (turns.at(-1)?.role === role) turns.at(-1).content += `\n\n${content}`;
    else turns.push({ role, content });
  }
  return turns;
}

/** Follows the text down, unless the reader has scrolled away. It forces a layout. */
function keepingInView(change) {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  change();
  if (atEnd) log.scrollTop = log.scrollHeight;
}

/** Gathers events and draws them once for each frame of the screen, however fast they come. */
function painter(answer) {
  const pending = { text: "", reasoning: "", thinking: false };
  let frame = null;
  function paint() {
    cancelAnimationFrame(frame);
    keepingInView(() => {
      if (pending.text) answer.querySelector(".text").append(pending.text);
      if (pending.reasoning) answer.querySelector(".reasoning p").append(pending.reasoning);
      answer.querySelector(".reasoning").hidden &&= !pending.reasoning;
      answer.querySelector(".thinking").hidden = !pending.thinking;
    });
    [pending.text, pending.reasoning, frame] = ["", "", null];
  }
  return {
    add(event, data) {
      if (event === "thinking") pending.thinking = data.on;
      else pending[event] += data.text;
      frame ??= requestAnimationFrame(paint);
    },
    finish() {
      pending.thinking = false;
      paint();
    },
  };
}

function describe({ outcome, problem }, hasText) {
  if (outcome === "stopped") return "Stopped.";
  if (problem) return problem;
  if (!hasText) return "The model sent no answer.";
  if (outcome === "cut_off") return "The answer was cut off: it met a length limit or a filter, or ended early.";
  return outcome === "complete" ? "" : "The model reported an error, so this answer is not whole.";
}

async function answerLastQuestion() {
  for (const button of log.querySelectorAll(".retry")) button.remove();
  const answer = template.content.firstElementChild.cloneNode(true);
  const body = { conversation_id: conversationId, messages: messages() };
  log.append(answer);
  log.scrollTop = log.scrollHeight;

  const screen = painter(answer);
  request = new AbortController();
  [send.hidden, stop.hidden] = [true, false];
  const ending = await readAnswer(body, request.signal, screen.add);
  request = null;
  [send.hidden, stop.hidden] = [false, true];

  screen.finish();
  const note = describe(ending, Boolean(answer.querySelector(".text").textContent.trim()));
  keepingInView(() => {
    answer.ariaBusy = "false";
    answer.querySelector(".ending").hidden = !note;
    answer.querySelector(".ending span").textContent = note;
    if (ending.answerId) offerThumbs(answer.querySelector("footer"), ending.answerId, keepingInView);
  });
  answer.querySelector(".retry").onclick = () => {
    // Only a signal for the model, so a failure to send it is not worth the user's attention.
    if (ending.answerId) sendFeedback(ending.answerId, { regenerated: true }).catch(console.warn);
    answer.remove();
    answerLastQuestion();
  };
  prompt.focus();
}

form.onsubmit = (submit) => {
  submit.preventDefault();
  const content = prompt.value.trim();
  if (!content || request) return;
  log.append(Object.assign(document.createElement("p"), { className: "question", dir: "auto", textContent: content }));
  prompt.value = "";
  answerLastQuestion();
};

// Send and Stop take each other's place, so the second half of a double click lands on the other one.
send.onclick = (click) => click.detail < 2;
stop.onclick = (click) => {
  if (click.detail < 2) request?.abort();
};

newChat.onclick = () => {
  request?.abort();
  conversationId = crypto.randomUUID();
  log.replaceChildren();
  prompt.focus();
};

prompt.onkeydown = (key) => {
  if (key.key === "Enter" && !key.shiftKey && !key.isComposing) {
    key.preventDefault();
    form.requestSubmit();
  }
};
