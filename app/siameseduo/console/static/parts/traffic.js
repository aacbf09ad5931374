// Lag and dead letters, which belong to the deployment and to no one model.

import { get } from "../base/api.js";
import { code, failure, fill, h, hint, redraw, repeat, table } from "../base/dom.js";
import { ago, count, plural } from "../base/format.js";

const ROLES = [["readings", "Readings to score"], ["labels", "Labels to check"], ["journal", "Records to learn from"]];

/** `heard` hears of each reply. */
export function trafficCards(signal, heard = () => {}) {
  const [lag, letters] = [h("div"), h("div")].map((body) => fill(body, hint("Asking Kafka…")));
  repeat(5, signal, async () => {
    const reply = await get("traffic").catch(failure);
    heard(reply);
    const failed = () => hint(`Not known: ${reply.error}. Run `, code("siameseduo check"), " to find out why.");
    redraw(lag, reply.error ?? reply.lag, reply.error ? failed : lagList);
    redraw(letters, { ...reply, lag: null, readings: null }, reply.error ? failed : causes);
  });
  const card = (title, body, kind) =>
    h("section", { class: `card ${kind}` }, h("h2", {}, title, h("small", {}, "of all models")), body);
  return [card("Dead letters", letters, "broad"), card("Lag", lag, "narrow")];
}

const lagList = (lag) => [
  h("dl", { class: "facts" }, ROLES.map(([role, name]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, count(lag[role]))))),
  hint("Workers report every 5 seconds, so some lag is usual. If it keeps growing, add a worker."),
];

function causes({ dead_letters: groups, causes: all, counted, uncounted, last_refused_at: last }) {
  if (!groups.length) return hint("None. Messages that cannot be used would be counted here, by cause.");
  const rows = groups.map(({ cause, count: number, first, varies }) =>
    h("tr", {}, h("td", {}, cause, varies && ", and the like", h("small", {}, `first at ${first}`)), h("td", { class: "figure" }, count(number))));
  return [
    table("Dead letters by cause", ["Cause", "Messages"], rows, { class: "counted" }),
    hint(`${plural(counted, "message")} with ${plural(all, "cause")}`,
      all > groups.length ? `, of which the ${groups.length} most frequent are listed. ` : ". ", uncounted > 0 && `${count(uncounted)} older ones are still being counted. `,
      last && ["The last came ", ago(last), ". "], "Put the cause right, then run ",
      code("siameseduo dead-letters resend"), "."),
  ];
}
