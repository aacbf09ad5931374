// An event or a problem in a few words, and as a row of a list.

import { eventLink, problemLink } from "../base/address.js";
import { h } from "../base/dom.js";
import { ago, duration, minute, percent, sourceName } from "../base/format.js";
import { spark } from "../charts/spark.js";

export const TYPES = new Map([
  ["anomaly", "Unusual"], ["drift", "Drifting"], ["limit", "Limit"], ["silent", "Silent"], ["missing", "Signal missing"],
  ["frozen", "Frozen"], ["fault", "Fault"], ["novel", "Like no known class"],
]);
const SIGNALS_NAMED = 3;

/** A name that nobody gave this event is the model's guess. */
export function titleOf({ type, label, review, confidence }) {
  if (review?.label) return review.label;
  if (!label || label === type) return TYPES.get(type) ?? type;
  return type === "fault" ? `Fault: ${label}` : `Like ${label}${confidence ? ` (${percent(confidence)} sure)` : ""}`;
}

function stateOf({ severity, closed_at: closed, needs_attention: isWaiting, acknowledged, review }) {
  if (closed) return "closed";
  if (severity === "notice") return "open";
  return !isWaiting ? "in hand" : acknowledged || review ? "worse since" : "unacknowledged";
}

export const badge = (text) => h("span", { class: `badge is-${text.replaceAll(" ", "-")}` }, text);

export const badges = (event) =>
  [event.severity, stateOf(event), event.review?.what, event.accepted && "accepted"].filter(Boolean).map(badge);

export const lasted = ({ since, closed_at: closed }) =>
  closed && `lasted ${duration(Math.max(Date.parse(closed) - Date.parse(since), 0) / 1000)}`;

export function causeOf({ type, signals, features }) {
  const measured = signals.filter(({ name }) => !features.includes(name));
  const named = measured.slice(0, SIGNALS_NAMED).map(({ text }) => text);
  if (measured.length > SIGNALS_NAMED) named.push(`and ${measured.length - SIGNALS_NAMED} more`);
  if (features.length) named.push(`${type === "missing" ? "No longer sent" : "Not moving"}: ${features.join(", ")}`);
  return named.join("; ") || (type === "silent" ? "No readings came." : "");
}

/** `detail` takes the place of the cause. */
export const eventRow = (event, showsModel, detail = causeOf(event)) =>
  row(event, eventLink, [h("bdi", {}, sourceName(event.source)), " · ", h("bdi", {}, titleOf(event))], showsModel, detail);

export function problemRow(problem, showsModel) {
  const { sources, origin, has_origin: standsOut, chart, closed_at: closed } = problem;
  const where = sources.length > 1 && h("span", { class: "origin" },
    standsOut ? ["Likeliest origin: ", h("b", {}, h("bdi", {}, sourceName(origin.source))), `; ${origin.reason}`] : "No source stands out");
  return row(problem, problemLink, h("bdi", {}, problem.title), showsModel, origin.signals.slice(0, 2).join("; "), where,
    !closed && (chart ? spark(chart, problem.since) : h("span", { class: "spark" })));
}

function row(each, linkTo, title, showsModel, detail, more, chart) {
  return h("li", { class: `${each.severity} ${stateOf(each).replaceAll(" ", "-")}` }, linkTo(each,
    h("span", { class: "what" }, h("strong", {}, title), more, h("small", {}, showsModel && [h("bdi", { class: "tag" }, each.model), " "], detail)),
    chart,
    h("span", { class: "badges" }, badges(each)),
    h("span", { class: "when" }, minute(each.since), h("small", {}, lasted(each) || ago(each.since)))));
}

export const eventList = (name, rows, kind = "") => h("ul", { class: `rows ${kind}`, "aria-label": name }, rows);
