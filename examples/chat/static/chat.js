const [log, form, prompt, send, stop, template] = ["log", "ask", "prompt", "send", "stop", "answer"].map((id) =>
  document.getElementById(id),
);
const userId = (localStorage.legatoUser ??= crypto.randomUUID());
const conversationId = crypto.randomUUID();
const messages = [];

async function post(path, body, signal) {
  const response = await fetch(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ user_id: userId, ...body }),
    signal,
  });
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response;
}

// EventSource cannot POST. Each of Legato's frames is an `event` line and a `data` line of JSON.
async function* frames(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done; ) {
    const whole = (rest + read.value).split("\n\n");
    rest = whole.pop();
    for (const frame of whole) {
      const [, event, data] = frame.match(/^event: (.*)\ndata: (.*)$/);
      yield [event, JSON.parse(data)];
    }
  }
}

// Follows the text down, unless the reader has scrolled away.
function keepingInView(change) {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  change();
  if (atEnd) log.scrollTop = log.scrollHeight;
}

function show(answer, event, data) {
  if (event === "text") answer.querySelector(".text").append(data.text);
  if (event === "thinking") answer.querySelector(".thinking").hidden = !data.on;
  if (event === "reasoning") {
    answer.querySelector(".reasoning").hidden = false;
    answer.querySelector(".reasoning p").append(data.text);
  }
}

async function stream(answer, signal) {
  let outcome = "failed";
  try {
    const response = await post("chat", { conversation_id: conversationId, messages }, signal);
    answer.dataset.id = response.headers.get("X-Answer-Id");
    for await (const [event, data] of frames(response)) {
      keepingInView(() => show(answer, event, data));
      if (event === "done") outcome = data.outcome;
    }
  } catch {
    if (signal.aborted) outcome = "stopped";
  }
  return outcome;
}

function offerThumbs(answer) {
  const footer = answer.querySelector("footer");
  const pressed = (selector) => [...footer.querySelectorAll(`${selector}[aria-pressed="true"]`)];
  let saving = Promise.resolve();
  footer.hidden = false;
  footer.onclick = ({ target }) => {
    const button = target.closest("button");
    if (!button) return;
    const wasPressed = button.ariaPressed === "true";
    if (button.dataset.verdict) pressed("button").forEach((other) => (other.ariaPressed = "false"));
    button.ariaPressed = String(!wasPressed);
    const verdict = pressed("[data-verdict]")[0]?.dataset.verdict ?? null;
    const reasons = pressed("[data-reason]").map((reason) => reason.dataset.reason);
    keepingInView(() => (footer.querySelector(".reasons").hidden = verdict !== "dislike"));
    // One at a time, so that the last click is the one that counts.
    saving = saving
      .then(() => post("feedback", { answer_id: answer.dataset.id, verdict, reasons }))
      .then(() => (verdict ? "Saved." : "Withdrawn."), () => "Not saved. Try again.")
      .then((note) => (footer.querySelector(".note").textContent = note));
  };
}

form.onsubmit = async (submit) => {
  submit.preventDefault();
  const content = prompt.value.trim();
  if (!content || send.hidden) return;
  const question = Object.assign(document.createElement("p"), { className: "question", dir: "auto", textContent: content });
  const answer = template.content.firstElementChild.cloneNode(true);
  log.append(question, answer);
  log.scrollTop = log.scrollHeight;
  prompt.value = "";
  messages.push({ role: "user", content });

  const request = new AbortController();
  stop.onclick = () => request.abort();
  [send.hidden, stop.hidden] = [true, false];
  const outcome = await stream(answer, request.signal);
  [send.hidden, stop.hidden] = [false, true];

  // Many chat templates refuse an empty turn, or two of the user's in a row.
  const text = answer.querySelector(".text").textContent;
  if (text) messages.push({ role: "assistant", content: text });
  else messages.pop();
  keepingInView(() => {
    answer.ariaBusy = "false";
    answer.querySelector(".thinking").hidden = true;
    answer.querySelector(".note").textContent = { stopped: "Stopped.", failed: "The answer failed." }[outcome] ?? "";
    offerThumbs(answer);
  });
  prompt.focus();
};

prompt.onkeydown = (key) => {
  if (key.key === "Enter" && !key.shiftKey && !key.isComposing) {
    key.preventDefault();
    form.requestSubmit();
  }
};
