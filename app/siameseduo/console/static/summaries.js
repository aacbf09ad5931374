// An event in a few words, and as a row of a list.

import { eventLink, problemLink } from "./address.js";
import { h } from "./dom.js";
import { ago, duration, moment, plural, sourceName } from "./format.js";

export const TYPES = new Map([
  ["anomaly", "Unusual"], ["drift", "Drifting"], ["limit", "Limit"], ["silent", "Silent"], ["missing", "Signal missing"],
  ["frozen", "Frozen"], ["fault", "Fault"], ["novel", "Like no known class"],
]);
const SIGNALS_NAMED = 3;

/** A name that nobody gave this event is the model's guess. */
export function titleOf({ type, label, review }) {
  if (review?.label) return review.label;
  if (!label || label === type) return TYPES.get(type) ?? type;
  return type === "fault" ? `Fault: ${label}` : `Like ${label}`;
}

export function stateOf({ severity, closed_at: closed, needs_attention: isWaiting, acknowledged, review }) {
  if (closed) return "closed";
  if (severity === "notice") return "open";
  return !isWaiting ? "in hand" : acknowledged || review ? "worse since" : "unacknowledged";
}

export const badge = (text) => h("span", { class: `badge is-${text.replaceAll(" ", "-")}` }, text);

const STATES = { unchecked: "no worker checks it", notice: "something small, which pages nobody" };

/** What a source's state means, and its times. */
export const stateNote = ({ state, since, until }) =>
  [STATES[state], since && `since ${moment(since)}`, until && `until ${moment(until)}`].filter(Boolean).join(", ");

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
  const origin = problem.sources.length > 1 && problem.has_origin && ["; likeliest from ", h("bdi", {}, sourceName(problem.sources[0]))];
  return row(problem, problemLink, h("bdi", {}, problem.title), showsModel, [plural(problem.event_count, "event"), origin]);
}

function row(each, linkTo, title, showsModel, detail) {
  return h("li", { class: stateOf(each).replaceAll(" ", "-") }, linkTo(each,
    h("span", { class: "what" }, h("strong", {}, title), h("small", {}, showsModel && [h("bdi", { class: "tag" }, each.model), " "], detail)),
    h("span", { class: "badges" }, badges(each)),
    h("span", { class: "when" }, ago(each.since), h("small", {}, lasted(each)))));
}

export const eventList = (name, rows) => h("ul", { class: "rows", "aria-label": name }, rows);
