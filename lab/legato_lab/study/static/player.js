// Shows cues on time. Each is due at a time from the start, so one late frame never delays those after it.

import { follower } from "./common.js";

// Half a frame at 60 Hz: a cue goes in the frame nearest to its time.
const EARLY_S = 0.008;

/** Resolves to the time at which each cue was really drawn, or to null if the tab was hidden meanwhile. */
export function playCues(cues, { text, indicator }) {
  return new Promise((resolve) => {
    const shown_s = [];
    const follow = follower(document.scrollingElement);
    let startedMs;
    let hidden = document.hidden;
    // Acted on in the next frame, which a page that is being reloaded never has: a reload is not a hidden tab.
    const onVisibility = () => (hidden ||= document.hidden);
    document.addEventListener("visibilitychange", onVisibility);

    function frame() {
      // Not the frame's own timestamp, which is from before whatever made this frame late.
      const nowMs = performance.now();
      const now_s = (nowMs - (startedMs ??= nowMs)) / 1000;
      const before = shown_s.length;
      while (!hidden && cues[shown_s.length]?.at_s <= now_s + EARLY_S) {
        const cue = cues[shown_s.length];
        if (cue.text) text.append(cue.text);
        indicator.hidden = Boolean(cue.text);
        shown_s.push(now_s);
      }
      if (shown_s.length > before) follow();
      if (!hidden && shown_s.length < cues.length) {
        requestAnimationFrame(frame);
        return;
      }
      document.removeEventListener("visibilitychange", onVisibility);
      indicator.hidden = true;
      resolve(hidden ? null : shown_s);
    }
    // The first frame lays out the empty box; the clock starts in the next.
    requestAnimationFrame(() => requestAnimationFrame(frame));
  });
}
