// What the pages of an event and of a problem share.

import { eventLink, link } from "../base/address.js";
import { code, fill, h, hint, notice } from "../base/dom.js";
import { ago, moment, percent } from "../base/format.js";
import { chartKey, timesOf, trendChart } from "../charts/trend.js";

/** Puts `whole` in `root` and gives true if there is a reply to show. What was shown stays while the worker is out of touch. */
export function isShowable(root, whole, reply, what) {
  if (reply.status === 404 || (reply.error && !whole.at(-1).isConnected)) {
    const title = reply.status === 404 ? `No such ${what}` : `The ${what} cannot be shown`;
    fill(root, h("section", { class: "card wide" }, notice(title, hint(`The cause: ${reply.error}.`), link({ page: `${what}s` }, `All ${what}s`))));
  } else if (!reply.error && !whole.at(-1).isConnected) {
    fill(root, whole);
  }
  return !reply.error;
}

/** Its lanes, with the time that it covers shaded. An open one says how new its last point is. */
export function evidenceChart({ lanes, since, closed_at: closed, severity }, colourOf) {
  if (!lanes.length) return hint("No chart was kept. The setting ", code("trend"), " is the seconds kept before an event.");
  const times = timesOf(lanes);
  const [last, began] = [times.at(-1), Date.parse(since)];
  const chart = trendChart(lanes, { axis: [times[0], Math.max(last, began)], colourOf });
  chart.mark([{ from: since, to: closed ?? Math.max(last, began), colour: `var(--${severity})` }, { from: since, text: "began" }]);
  const isMeans = lanes[0].lines[0].kind === "means";
  return [chart.node, h("ul", { class: "legend" }, chartKey(lanes),
    h("li", { class: "age" }, isMeans ? "Hourly means up to " : "Up to ", moment(last), !closed && [", ", ago(last)]))];
}

/** The address of a source's page, at the time of an event or a problem. An open one's follows live data. */
export function sourceAt(model, source, { since, closed_at: closed }, last = Date.now()) {
  const length = ((closed ? Date.parse(closed) : last) - Date.parse(since)) / 3_600_000;
  const hours = [6, 24, 168, 720, 2160].find((each) => each >= 1.5 * length) ?? 8760;
  return { page: "source", model, source, hours: hours > 6 && hours, to: closed && new Date(Date.parse(closed) + 3_600_000 * hours / 6).toISOString() };
}

export const reviewedBy = (review) => review && [` Marked ${review.what} by `, h("bdi", {}, review.by ?? "someone"), "."];

/** What the model takes an event for, how sure it is, why, and the note of the earlier one that it is like. */
export function guess({ model, label, confidence, why, like, note }) {
  return (why || like) && h("p", { class: "reason" },
    why && ["It looks like ", h("strong", {}, h("bdi", {}, label)), ` (${percent(confidence)} sure): `, h("bdi", {}, why), ". "],
    like && ["It is like ", eventLink({ model, id: like }, "an earlier event"), note ? [": ", h("bdi", {}, note)] : "."]);
}
