// What the browser keeps for a participant.
//
// A tab acts only for the person it was opened for, so their token is kept per tab. The browser also remembers who
// joined last, so that someone who closed their tab can be offered their place again.

const TOKEN = "legato-participant";
const DRAFT = "legato-draft";

/** The browser's storage of that name or, where it is blocked, a stand-in that lasts until the page is left. */
function storage(name) {
  try {
    window[name].setItem("legato-check", "");
    window[name].removeItem("legato-check");
    return window[name];
  } catch {
    const items = new Map();
    return { blocked: true, getItem: (key) => items.get(key), setItem: items.set.bind(items), removeItem: items.delete.bind(items) };
  }
}

const [tab, browser] = [storage("sessionStorage"), storage("localStorage")];

export const storageBlocked = Boolean(tab.blocked);
export const tabToken = () => tab.getItem(TOKEN) ?? "";
export const lastToken = () => browser.getItem(TOKEN) ?? "";

export function newToken() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function actFor(token) {
  tab.setItem(TOKEN, token);
  browser.setItem(TOKEN, token);
}

/** Other tabs that act for this person go on doing so. */
export function forget(token) {
  tab.removeItem(TOKEN);
  tab.removeItem(DRAFT);
  if (lastToken() === token) browser.removeItem(TOKEN);
}

export function saveDraft(name, form) {
  tab.setItem(DRAFT, JSON.stringify({ name, values: Object.fromEntries(new FormData(form)) }));
}

/** Fills the form with what was last entered under that name. Any other draft is dropped. */
export function restoreDraft(name, form) {
  form?.reset();
  const draft = JSON.parse(tab.getItem(DRAFT) ?? "{}");
  if (draft.name !== name) return tab.removeItem(DRAFT);
  for (const [field, value] of Object.entries(draft.values)) {
    const input = form.elements[field];
    input[input.type === "checkbox" ? "checked" : "value"] = value;
  }
}
