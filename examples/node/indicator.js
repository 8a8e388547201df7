// When the "thinking" indicator shows: the Indicator message of pacing.proto. No clock.

const EARLY_TOKENS = 8; // From Indicator.early_after_s.

export class Indicator {
  #settings;
  #shownTokens = 0;
  #lastTextS = null;
  #startedS = null; // Null while it is off.
  #stopS = Infinity;

  /** Without `settings` it never shows. */
  constructor(settings) {
    this.#settings = settings && { first_after_s: 0, early_after_s: 0, after_s: 0, min_s: 0, ...settings };
  }

  /** When it next switches, unless text is shown first. */
  get wakeS() {
    if (!this.#settings) return Infinity;
    if (this.#startedS !== null) return this.#stopS;
    const { first_after_s, early_after_s, after_s } = this.#settings;
    if (this.#lastTextS === null) return first_after_s;
    return this.#lastTextS + (this.#shownTokens < EARLY_TOKENS ? early_after_s : after_s);
  }

  /** Takes the tokens shown at `nowS`, and returns the switch to make, if any. */
  advance(nowS, tokens, finished) {
    const on = this.#startedS !== null;
    if (tokens > 0) {
      this.#shownTokens += tokens;
      this.#lastTextS = nowS;
      if (on) this.#stopS = this.#startedS + this.#settings.min_s;
    }
    const switches = finished ? on : nowS >= this.wakeS && (on || tokens === 0);
    if (!switches) return [];
    this.#startedS = on ? null : nowS;
    this.#stopS = Infinity;
    return [{ thinking: !on }];
  }
}
