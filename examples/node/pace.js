// Runs a Pacer on the real clock.

import { boundaryFinder } from "./boundaries.js";
import { Pacer } from "./pacer.js";

/**
 * Reads `source`, an async iterable of text, and calls `show` with each `{ text }` or `{ thinking }` when it is due.
 * `now()` gives the seconds since the request. Returns the events that `arrived` and were `shown`, each with its `atS`,
 * and the source's `error` if it failed; the text that came before the failure is still shown.
 */
export async function pace(source, plan, now, show) {
  const pacer = new Pacer(plan, boundaryFinder());
  const run = { arrived: [], shown: [] };
  let timer;
  let finish;
  const finished = new Promise((resolve) => (finish = resolve));

  function advance() {
    clearTimeout(timer);
    const atS = now();
    for (const event of pacer.advance(atS)) {
      run.shown.push({ atS, ...event });
      show(event);
    }
    if (pacer.finished) finish();
    else if (pacer.wakeS < Infinity) timer = setTimeout(advance, Math.ceil((pacer.wakeS - now()) * 1000));
  }

  advance();
  try {
    for await (const text of source) {
      const atS = now();
      run.arrived.push({ atS, text });
      pacer.push(text, atS);
      advance();
    }
  } catch (error) {
    run.error = error;
  }
  pacer.end(now());
  advance();
  await finished;
  return run;
}
