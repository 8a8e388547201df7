import { post } from "./post.js";

export async function sendFeedback(answerId, feedback) {
  const response = await post("feedback", { answer_id: answerId, ...feedback }, AbortSignal.timeout(15_000));
  if (!response.ok) throw new Error(`feedback: ${response.status}`);
}

/** The choice that follows a press of a thumb or a reason. Pressing a pressed one takes it back. */
function pressed({ verdict, reasons }, { verdict: thumb, reason }) {
  if (thumb) return { verdict: thumb === verdict ? null : thumb, reasons: [] };
  return { verdict, reasons: reasons.includes(reason) ? reasons.filter((other) => other !== reason) : [...reasons, reason] };
}

export function offerThumbs(footer, answerId, keepingInView) {
  let saved = { verdict: null, reasons: [] };
  let shown = saved;
  let saving = Promise.resolve();

  function show(choice, note) {
    shown = choice;
    for (const button of footer.querySelectorAll("button")) {
      button.ariaPressed = String(button.dataset.verdict === choice.verdict || choice.reasons.includes(button.dataset.reason));
    }
    footer.querySelector(".note").textContent = note;
    keepingInView(() => (footer.querySelector(".reasons").hidden = choice.verdict !== "dislike"));
  }

  async function save(choice) {
    try {
      await sendFeedback(answerId, { ...choice, withdraw: !choice.verdict });
      saved = choice;
      if (shown === choice) show(choice, choice.verdict ? "Saved." : "Withdrawn.");
    } catch {
      // The buttons go back to what is saved, so that the same press tries again.
      if (shown === choice) show(saved, "Not saved. Try again.");
    }
  }

  footer.hidden = false;
  footer.onclick = ({ target }) => {
    const button = target.closest("button");
    if (!button) return;
    const choice = pressed(shown, button.dataset);
    show(choice, "");
    // One at a time, so that the last click is the one that counts.
    saving = saving.then(() => save(choice));
  };
}
