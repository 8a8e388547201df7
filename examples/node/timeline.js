// Turns timed `{ text }` and `{ thinking }` events into the Timeline message of answer.proto.

import { boundaryFinder } from "./boundaries.js";
import { countTokens } from "./tokens.js";

const SPACE = countTokens(" ");

export function toTimeline(events) {
  const wholeText = events.map(({ text = "" }) => text).join("");
  const boundaries = new Set(boundaryFinder()(`${wholeText} `).map(({ position }) => position));
  const timeline = { times_s: [], tokens: [], at_boundary: [], indicator_s: [] };
  let position = 0;
  let indicatorOn = false;
  let indicatorS = 0;
  let previousS = 0;
  for (const { atS, text, thinking } of events) {
    if (indicatorOn) indicatorS += atS - previousS;
    previousS = atS;
    indicatorOn = thinking ?? indicatorOn;
    if (!text) continue;
    position += countTokens(text);
    timeline.times_s.push(atS);
    timeline.tokens.push(countTokens(text));
    timeline.at_boundary.push(boundaries.has(position) || (text.endsWith(" ") && boundaries.has(position - SPACE)));
    timeline.indicator_s.push(indicatorS);
    indicatorS = 0;
  }
  return timeline;
}
