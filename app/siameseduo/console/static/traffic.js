// Lag and dead letters, which belong to the deployment and to no one model.

import { get } from "./api.js";
import { code, fill, h, hint, redraw, repeat, table } from "./dom.js";
import { count, plural } from "./format.js";

const ROLES = [["readings", "Readings to score"], ["labels", "Labels to check"], ["journal", "Records to learn from"]];

export function trafficCards(signal) {
  const [lag, letters] = [h("div"), h("div")].map((body) => fill(body, hint("Asking Kafka…")));
  repeat(5, signal, async () => {
    const reply = await get("traffic").catch((error) => ({ error: error.message }));
    const failed = () => hint(`Not known: ${reply.error}. Run `, code("siameseduo check"), " to find out why.");
    redraw(lag, reply.error ?? reply.lag, reply.error ? failed : lagList);
    redraw(letters, { ...reply, lag: null }, reply.error ? failed : causes);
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

function causes({ dead_letters: groups, more_dead_letters: more, causes: all, counted }) {
  if (!groups.length) return hint("None. Messages that cannot be used would be counted here, by cause.");
  const rows = groups.map(({ cause, count: number, first, varies }) =>
    h("tr", {}, h("td", {}, cause, varies && ", and the like", h("small", {}, `first at ${first}`)), h("td", { class: "figure" }, count(number))));
  return [
    table("Dead letters by cause", ["Cause", "Messages"], rows, { class: "counted" }),
    hint(`${plural(counted, "message")} with ${plural(all, "cause")}`,
      all > groups.length ? `, of which the ${groups.length} most frequent are listed. ` : ". ", more && "Only the newest are counted. ", "Put the cause right, then run ",
      code("siameseduo dead-letters resend"), "."),
  ];
}
