// Finds where a pause reads naturally, in plain prose. It knows nothing of Markdown, code or Thai.

import { countTokens } from "./tokens.js";

const CLOSERS = `["')\\]”’»」』）]*`;
const SPACED = new RegExp(`([.!?…,;:])${CLOSERS}$`, "u"); // Counts only if white space follows.
const UNSPACED = new RegExp(`([。！？؟।，、；：،؛])${CLOSERS}$`, "u");
const CONTINUES = /["')\]”’»」』）。！？]/u;
const CLAUSE = /[,;:，、；：،؛]/u;
const NOT_AN_END = /(?:^|[^\p{L}.])(?:\p{L}|(?:\p{L}\.)+\p{L}|Mr|Mrs|Ms|Dr|Prof|St|vs|etc)\.$|^\s*\d+\.$/u;
const CONTEXT = 32; // Characters of the line to keep: more than the longest abbreviation or list number.

/** Returns a function from each chunk to the `{ position, sentence }` that it brings to light. */
export function boundaryFinder() {
  let line = "";
  let position = 0;
  return (chunk) => {
    const found = [];
    for (const next of chunk) {
      const mark = (/\s/u.test(next) && SPACED.exec(line)) || (!CONTINUES.test(next) && UNSPACED.exec(line));
      if (mark && !NOT_AN_END.test(line)) found.push({ position, sentence: !CLAUSE.test(mark[1]) });
      position += countTokens(next);
      if (next === "\n") found.push({ position, sentence: true });
      line = next === "\n" ? "" : (line + next).slice(-CONTEXT);
    }
    return found;
  };
}
