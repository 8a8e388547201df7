import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { boundaryFinder } from "./boundaries.js";
import { Pacer } from "./pacer.js";
import { countTokens } from "./tokens.js";

const TOLERANCE_S = 0.06;

function vectors(name) {
  const lines = readFileSync(new URL(`../../protos/conformance/${name}`, import.meta.url), "utf8");
  return lines.trim().split("\n").map((line) => JSON.parse(line));
}

/** Hands a vector's boundaries over as a finder would: once text beyond them has arrived. */
function given(boundaries) {
  let received = 0;
  return (chunk) => {
    const before = received;
    received += countTokens(chunk);
    return boundaries.filter(({ position }) => before <= position && position < received);
  };
}

/** Runs a vector on a virtual clock. */
function play({ plan, arrivals, end_s, boundaries }) {
  const pacer = new Pacer(plan, given(boundaries));
  const inputs = [...arrivals, { at_s: end_s, end: true }];
  const releases = [];
  let nowS = 0;
  while (!pacer.finished) {
    nowS = Math.max(nowS, Math.min(pacer.wakeS, inputs[0]?.at_s ?? Infinity));
    if (inputs[0]?.at_s <= nowS) {
      const { text, end } = inputs.shift();
      if (end) pacer.end(nowS);
      else pacer.push(text, nowS);
    }
    for (const event of pacer.advance(nowS)) releases.push({ at_s: nowS, ...event });
  }
  return releases;
}

const codePoints = (events) => events.flatMap(({ at_s, text = "" }) => [...text].map((value) => ({ at_s, value })));
const switches = (events) => events.filter((e) => "thinking" in e).map((e) => ({ at_s: e.at_s, value: e.thinking }));

function assertClose(actual, expected) {
  assert.deepEqual(actual.map((e) => e.value), expected.map((e) => e.value));
  actual.forEach(({ at_s, value }, i) => {
    const wantedS = expected[i].at_s;
    assert.ok(Math.abs(at_s - wantedS) <= TOLERANCE_S, `${i} (${value}) came at ${at_s} s, not ${wantedS} s`);
  });
}

for (const vector of vectors("pacing.jsonl")) {
  test(`pacing: ${vector.name}`, () => {
    const releases = play(vector);
    const shown = codePoints(releases);
    assertClose(shown, codePoints(vector.releases));
    assertClose(switches(releases), switches(vector.releases));
    codePoints(vector.arrivals).forEach(({ at_s }, i) => assert.ok(shown[i].at_s >= at_s, `${i} came too soon`));
  });
}

const UNCLAIMED = /[`*\p{Script=Thai}]/u;

for (const { text, boundaries } of vectors("boundaries.jsonl").filter(({ text }) => !UNCLAIMED.test(text))) {
  test(`boundaries: ${JSON.stringify(text)}`, () => {
    assert.deepEqual(boundaryFinder()(`${text} `), boundaries);
    assert.deepEqual([...`${text} `].flatMap(boundaryFinder()), boundaries, "one code point at a time");
  });
}
