// An event in a few words, and as a row of a list.

import { eventLink } from "./address.js";
import { h } from "./dom.js";
import { ago, duration, sourceName, value } from "./format.js";

export const TYPES = new Map([
  ["anomaly", "Unusual"], ["fault", "Fault"], ["novel", "Like no known class"], ["silent", "Silent"], ["frozen", "Frozen"],
]);
const SIGNALS_NAMED = 3;

/** A name that nobody gave this event is the model's guess. */
export function titleOf({ type, label, review }) {
  if (review?.label) return review.label;
  if (!label || label === type) return TYPES.get(type) ?? type;
  return type === "fault" ? `Fault: ${label}` : `Like ${label}`;
}

export function stateOf({ status, closed_at: closed, acknowledged, review }) {
  if (status !== "raised") return status;
  return closed ? "closed" : acknowledged || review ? "in hand" : "unacknowledged";
}

export const badge = (text) => h("span", { class: `badge ${text.replaceAll(" ", "-")}` }, text);

export const badges = (event) => [badge(stateOf(event)), event.review && badge(event.review.what)];

export const lasted = ({ since, closed_at: closed }) =>
  closed && `lasted ${duration(Math.max(Date.parse(closed) - Date.parse(since), 0) / 1000)}`;

export function causeOf({ type, signals, features }) {
  const named = signals.slice(0, SIGNALS_NAMED).map(({ name, value: seen, low, high, rate, state }) =>
    state ? `${name} ${state}` : `${name} ${value(seen)}${rate ? " a second" : ""}${low === null ? "" : `, usually ${value(low)} to ${value(high)}`}`);
  if (signals.length > SIGNALS_NAMED) named.push(`and ${signals.length - SIGNALS_NAMED} more`);
  if (features.length) named.push(`Not moving: ${features.join(", ")}`);
  return named.join("; ") || (type === "silent" ? "No readings came." : "");
}

/** `detail` takes the place of the cause. */
export function eventRow(event, showsModel, detail = causeOf(event)) {
  return h("li", { class: stateOf(event).replaceAll(" ", "-") }, eventLink(event,
    h("span", { class: "what" },
      h("strong", {}, h("bdi", {}, sourceName(event.source)), " · ", h("bdi", {}, titleOf(event))),
      h("small", {}, showsModel && [h("bdi", { class: "tag" }, event.model), " "], detail)),
    h("span", { class: "badges" }, badges(event)),
    h("span", { class: "when" }, ago(event.since), h("small", {}, lasted(event)))));
}

export const eventList = (name, rows) => h("ul", { class: "rows", "aria-label": name }, rows);
