// What the pages that need the key share: the key itself, and the calls that carry it.

import { request } from "./common.js";

const KEY = "legato-key";

/** The key comes in the link's fragment, which no server log sees, and is kept for this tab alone. */
function takeKey() {
  const given = encodeURIComponent(location.hash.slice(1));
  try {
    if (given) sessionStorage.setItem(KEY, given);
    history.replaceState(null, "", location.pathname + location.search);
    return { key: sessionStorage.getItem(KEY) ?? "", fragment: "" };
  } catch {
    // The browser blocks site storage, so the key has to stay in the links.
    return { key: given, fragment: location.hash };
  }
}

const { key, fragment } = takeKey();

export const withKey = (path, body, signal) => request(`/api/private/${path}`, key, body, signal);

addEventListener("hashchange", () => location.reload());
if (fragment) for (const link of document.querySelectorAll("nav a")) link.hash = fragment;
