// What all pages share. Text reaches a page only as text nodes: the site's policy forbids setting HTML.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function notify(message = "") {
  const notice = byId("notice");
  if (notice.textContent !== message) notice.textContent = message;
  notice.hidden = !message;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function addMbtiTypes(select) {
  const types = ["EI", "NS", "FT", "JP"].reduce((starts, pair) => starts.flatMap((s) => [s + pair[0], s + pair[1]]), [""]);
  select.append(...types.map((type) => new Option(type)));
}

/** Returns a function to call as `scroller` grows. It keeps the end in view, except while the reader has scrolled up. */
export function follower(scroller) {
  let [following, top, height] = [true, scroller.scrollTop, scroller.scrollHeight];
  return () => {
    if (scroller.scrollTop + scroller.clientHeight >= Math.min(height, scroller.scrollHeight) - 2) following = true;
    else if (scroller.scrollTop < top) following = false;
    if (following) scroller.scrollTop = scroller.scrollHeight;
    [top, height] = [scroller.scrollTop, scroller.scrollHeight];
  };
}

/** The site answered that it cannot do this now. */
class Failure extends Error {}

/** The site understood the request and said no, so asking again would not help. */
export class Refusal extends Error {}

/** A POST if there is a body, which goes as JSON unless it is a file. */
export async function request(path, secret, body, signal) {
  const response = await fetch(path, {
    method: body === undefined ? "GET" : "POST",
    headers: { Authorization: `Bearer ${secret}` },
    body: body instanceof Blob ? body : JSON.stringify(body),
    signal,
  });
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const { error = `The site failed, with status ${response.status}.` } = await response.json().catch(() => ({}));
  throw response.status >= 500 || [408, 429].includes(response.status) ? new Failure(error) : new Refusal(error);
}

export function explain(error) {
  return error instanceof Refusal || error instanceof Failure ? error.message : "The connection to the site was lost.";
}
