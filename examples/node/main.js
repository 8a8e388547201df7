// Gets a plan, paces a simulated stream in the terminal, and records the answer.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import { pace } from "./pace.js";
import { connect } from "./service.js";
import { toTimeline } from "./timeline.js";

const TIMEOUT_S = 10; // Generous, as the demo waits for its plan. A product would start on a fallback plan.
const INDICATOR = "\x1b7\x1b[2m [thinking]\x1b8"; // Dim, and the cursor stays before it.
const ERASE = "\x1b[K";

// The simulated backend, and what the service is told of it.
const PARTS = ["The river rose all night.\nBy morning the bridge was gone. Nobody in", " town had seen it higher."];
const LATENCY = { first_token_s: 0.8, tokens_per_s: 15, stalls_per_minute: 15, stall_s: 2, tokens: 25 };

async function* stallingSource() {
  for (const [i, part] of PARTS.entries()) {
    await sleep(1000 * (i === 0 ? LATENCY.first_token_s : LATENCY.stall_s));
    for (const word of part.match(/\s*\S+/g)) {
      yield word;
      await sleep((1000 * word.length) / 4 / LATENCY.tokens_per_s);
    }
  }
}

/** Draws the indicator after the text, and leaves it out of a pipe. */
function terminal(out) {
  let on = false;
  return ({ text = "", thinking = on }) => {
    out.write(out.isTTY ? `${on ? ERASE : ""}${text}${thinking ? INDICATOR : ""}` : text);
    on = thinking;
  };
}

async function answer(service) {
  const ids = { user_id: "node-example", backend: "node-example" };
  const { plan, reasons = [], mode } = await service.recommendPacing({ ...ids, latency: LATENCY });
  console.log(`${reasons.join("\n")}\n`);

  const started_unix_s = Date.now() / 1000;
  const startedMs = performance.now();
  const now = () => (performance.now() - startedMs) / 1000;
  const { arrived, shown, error } = await pace(stallingSource(), plan, now, terminal(process.stdout));
  console.log("\n");

  if (mode === "MODE_OFF") return;
  const answer_id = randomUUID();
  const { paced, unpaced } = await service.recordAnswer({
    ...ids,
    answer_id,
    started_unix_s,
    plan,
    arrived: toTimeline(arrived),
    shown: toTimeline(shown),
    outcome: error ? "OUTCOME_FAILED" : "OUTCOME_COMPLETE",
  });
  if (error) throw error;
  console.log(`Recorded answer ${answer_id}.`);
  console.log(`Predicted rating: ${paced.overall.toFixed(2)} paced, ${unpaced.overall.toFixed(2)} unpaced.`);
}

const target = process.env.LEGATO_TARGET ?? "localhost:50051";
const service = connect(target, TIMEOUT_S);
try {
  await answer(service);
} catch (error) {
  console.error(`Legato at ${target}: ${error.message}`);
  process.exitCode = 1;
} finally {
  service.close();
}
