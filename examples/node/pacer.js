// Carries out one Plan, by the rule in pacing.proto and protos/conformance/README.md, which give every constant here.
// It has no clock and does no I/O: tell it what arrived, then call advance(), and call that again at wakeS.
// Times are seconds from the request; sizes are tokens.

import { Indicator } from "./indicator.js";
import { countTokens } from "./tokens.js";

const FRAME_S = 0.025;
const SLACK_S = 0.01;
const LONGEST_STRETCH = 3;
const WORD_TOKENS = 1.5;
const EPSILON = 1e-9;
const graphemes = new Intl.Segmenter("und", { granularity: "grapheme" });

export class Pacer {
  #plan;
  #findBoundaries;
  #indicator;

  #received = 0;
  #position = 0;
  #waiting = []; // Chunks with text not yet shown: { atS, end }.
  #stops = []; // Positions of the boundaries that the plan may stop at, from #position on.
  #endsInSentenceMark = false;
  #blank = true; // Only white space has been shown.
  #firstArrivalS = null;
  #latestArrivalS = null;
  #endS = Infinity;

  #frameEndS = 0;
  #flowing = false; // The last frame left text that could move.

  #shown = 0;
  #unshownText = "";
  #lastCluster = ""; // Already shown, but the next chunk may continue it.

  /** `findBoundaries(chunk)` returns the `{ position, sentence }` that each new chunk brings to light. */
  constructor(plan, findBoundaries = () => []) {
    this.#plan = {
      max_lag_s: 0,
      drain_s: 0,
      ...plan,
      speed: { reserve_tokens: 0, spread_s: 0, ...plan.speed },
      pauses: { first_hold_s: 0, earliest_text_s: 0, guard_tokens: 0, ...plan.pauses },
    };
    this.#findBoundaries = findBoundaries;
    this.#indicator = new Indicator(plan.indicator);
  }

  push(text, nowS) {
    if (!text) return;
    this.#unshownText += text;
    this.#received += countTokens(text);
    this.#waiting.push({ atS: nowS, end: this.#received });
    this.#firstArrivalS ??= nowS;
    this.#latestArrivalS = nowS;
    this.#endsInSentenceMark = /[.!?…。！？]$/.test(text);
    const stopAt = this.#plan.pauses.stop_at;
    for (const { position, sentence } of this.#findBoundaries(text)) {
      const counts = stopAt === "BOUNDARY_CLAUSE" || (stopAt === "BOUNDARY_SENTENCE" && sentence);
      if (counts && position >= this.#position) this.#stops.push(position);
    }
  }

  end(nowS) {
    this.#endS = nowS;
  }

  get #ended() {
    return this.#endS < Infinity;
  }

  get finished() {
    return this.#ended && !this.#unshownText;
  }

  /** When to call advance() next, if nothing arrives first. */
  get wakeS() {
    return this.finished ? Infinity : Math.min(this.#nextFrameS(), this.#indicator.wakeS);
  }

  /** Returns what the reader gets at `nowS`: `{ thinking }` and `{ text }` events. */
  advance(nowS) {
    if (this.#plan.passthrough) this.#moveTo(this.#received);
    if (this.#nextFrameS() <= nowS + EPSILON) this.#runFrame(nowS);
    const text = this.#takeText();
    this.#blank &&= !text.trim();
    const switches = this.#indicator.advance(nowS, this.#blank ? 0 : countTokens(text), this.finished);
    return text ? [...switches, { text }] : switches;
  }

  #nextFrameS() {
    if (this.#position === this.#received) return Infinity;
    const oldestS = this.#waiting[0]?.atS ?? Infinity;
    const limitS = Math.min(oldestS + this.#plan.max_lag_s, this.#endS + this.#plan.drain_s);
    if (!this.#flowing && this.#stop() <= this.#position) return limitS - FRAME_S;
    return Math.min(limitS - SLACK_S, Math.max(this.#frameEndS, Math.min(this.#heldUntilS(), limitS - FRAME_S)));
  }

  #heldUntilS() {
    if (this.#position > 0 || this.#ended) return 0;
    const { speed, pauses } = this.#plan;
    const holdS = this.#received < speed.reserve_tokens ? pauses.first_hold_s : 0;
    return Math.max(pauses.earliest_text_s, this.#firstArrivalS + holdS);
  }

  #stop() {
    if (this.#ended || this.#endsInSentenceMark) return this.#received;
    const last = this.#stops.at(-1);
    return this.#received - last < this.#plan.pauses.guard_tokens ? last : this.#received;
  }

  #speed(startS, spanS) {
    const { floor_tokens_per_s: floor, ceiling_tokens_per_s: ceiling, reserve_tokens, spread_s } = this.#plan.speed;
    const backlog = this.#received - this.#position;
    const spread = (tokens, untilS) => Math.max(floor, tokens / Math.max(untilS - startS, spanS));
    if (this.#ended) return spread(backlog, this.#endS + this.#plan.drain_s - SLACK_S);
    return Math.min(ceiling, spread(backlog - reserve_tokens, this.#latestArrivalS + spread_s));
  }

  #runFrame(nowS) {
    const startS = this.#flowing ? Math.min(this.#frameEndS, nowS) : nowS;
    const spanS = nowS + FRAME_S - startS;
    const speed = this.#speed(startS, spanS);
    const room = this.#stop() - this.#position;
    let moved = Math.min(speed * spanS, room);
    const chunkEnd = this.#waiting.find(({ end }) => end >= this.#position + moved - EPSILON)?.end ?? this.#received;
    const word = chunkEnd - this.#position;
    if (!this.#flowing && room <= 2 * moved) moved = room;
    else if (word <= Math.min(LONGEST_STRETCH * moved, WORD_TOKENS) + EPSILON) moved = Math.min(word, room);
    this.#frameEndS = startS + moved / speed;

    const dueS = nowS + FRAME_S + SLACK_S - this.#plan.max_lag_s + EPSILON;
    const overdue = this.#waiting.findLast(({ atS }) => atS <= dueS)?.end ?? 0;
    this.#moveTo(Math.max(this.#position + moved, overdue));
    this.#flowing = this.#position < this.#stop();
  }

  #moveTo(position) {
    // Sizes are whole quarters, and rounding must not carry the position a hair past a stop or short of it.
    const quarter = Math.round(position * 4) / 4;
    this.#position = Math.abs(position - quarter) < EPSILON ? quarter : position;
    while (this.#stops[0] < this.#position) this.#stops.shift();
  }

  #takeText() {
    const text = this.#lastCluster + this.#unshownText;
    const from = this.#lastCluster.length;
    let to = from;
    for (const { segment, index } of graphemes.segment(text)) {
      if (index >= from && this.#shown >= this.#position) break;
      this.#shown += countTokens(text.slice(to, index + segment.length));
      this.#lastCluster = segment;
      to = index + segment.length;
    }
    this.#unshownText = text.slice(to);
    while (this.#waiting[0]?.end <= this.#shown) this.#waiting.shift();
    return text.slice(from, to);
  }
}
