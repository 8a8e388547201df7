// The result of the holdout experiment, overall and for the chosen backend.

import { byId, element } from "./common.js";

const row = (tag) => (cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));

function table({ columns, rows, by_backend }, backend) {
  const body = rows.map(row("td"));
  const own = new Map(by_backend).get(backend?.name);
  if (own) body.push(element("tr", {}, element("th", { colSpan: columns.length }, `On ${backend.title}`)), ...own.map(row("td")));
  return element("table", {}, element("thead", {}, row("th")(columns)), element("tbody", {}, ...body));
}

function withoutResult(lift, holdout_share) {
  if (!lift.as_of_unix_s) return "The service is reading the experiment.";
  if (holdout_share) return "A holdout is set. Its results appear once the mode is on and answers name their users.";
  return "To measure it on your own users, leave some unpaced: start the service or the proxy with LEGATO_HOLDOUT_SHARE=0.5.";
}

export function showLift(lift, holdout_share, backend) {
  byId("lift").hidden = false;
  const time = lift.rows && new Date(1000 * lift.as_of_unix_s).toLocaleTimeString("en", { hourCycle: "h23" });
  byId("lift-time").textContent = time ? `Measured on users over the whole experiment, as of ${time}` : "";
  Object.assign(byId("lift-warning"), { textContent: lift.warning ?? "", hidden: !lift.warning });
  byId("findings").replaceChildren(...(lift.findings ?? []).map((line) => element("p", {}, line)));
  byId("findings").hidden = byId("lift-table").hidden = !lift.rows;
  if (lift.rows) byId("lift-table").replaceChildren(table(lift, backend));
  byId("lift-notes").textContent = lift.notes?.join(" ") ?? withoutResult(lift, holdout_share);
}
