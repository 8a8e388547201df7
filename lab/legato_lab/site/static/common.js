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
  if (response.status >= 500) throw new Error(response.statusText);
  if (!response.ok) throw new Refusal((await response.json()).error);
  return response;
}

export const explain = (error) => (error instanceof Refusal ? error.message : "The site is not answering.");
