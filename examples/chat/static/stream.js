import { post } from "./post.js";

// Legato sends a keep-alive after 15 s of silence, so three missed ones mean that the connection is dead.
const SILENCE_MS = 45_000;

/** EventSource cannot POST. Each of Legato's frames is an `event` line and a `data` line of JSON, or a comment. */
async function* frames(response, onBytes) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done; ) {
    onBytes();
    const whole = (rest + read.value).split("\n\n");
    rest = whole.pop();
    for (const frame of whole) {
      const [, event, data] = frame.match(/^event: (.*)\ndata: (.*)$/) ?? [];
      if (event) yield [event, JSON.parse(data)];
    }
  }
}

/** Gives `onEvent` the text, reasoning and indicator as they come. Resolves to {answerId, outcome, problem}. */
export async function readAnswer(body, stopped, onEvent) {
  const ending = {};
  const silent = new AbortController();
  let timer;
  const restartTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(() => silent.abort(), SILENCE_MS);
  };
  try {
    restartTimer();
    const response = await post("chat", body, AbortSignal.any([stopped, silent.signal]));
    if (!response.ok) return { outcome: "failed", problem: `The chat server refused the question (${response.status}).` };
    ending.answerId = response.headers.get("X-Answer-Id");
    for await (const [event, data] of frames(response, restartTimer)) {
      if (event === "done") ending.outcome = data.outcome;
      else if (event === "problem") ending.problem = data.text;
      else onEvent(event, data);
    }
  } catch (error) {
    if (!stopped.aborted) console.warn(error);
  } finally {
    clearTimeout(timer);
  }
  if (ending.outcome) return ending;
  // Only the `done` frame says that an answer has ended.
  const problem = ending.answerId ? "The connection to the chat server was lost." : "The chat server could not be reached.";
  return { ...ending, ...(stopped.aborted ? { outcome: "stopped" } : { outcome: "failed", problem }) };
}
