// Numbers, times and classes, as people read them.

import { h } from "./dom.js";

const COLOURS = 10;
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

export const count = (number) => number.toLocaleString();

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share, digits = 0) =>
  share.toLocaleString(undefined, { style: "percent", maximumFractionDigits: digits });

export function value(number) {
  if (number === null || number === undefined) return "–";
  const size = Math.abs(number);
  if (size >= 1e9 || (size && size < 1e-4)) return number.toExponential(2);
  const digits = size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return number.toLocaleString(undefined, digits);
}

export const clock = (time, timeStyle = "medium") =>
  new Date(time).toLocaleTimeString(undefined, { timeStyle });

export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function span(from, to) {
  const sameDay = new Date(from).toDateString() === new Date(to).toDateString();
  return `${moment(from)} to ${sameDay ? clock(to) : moment(to)}`;
}

export function ago(time) {
  const seconds = (new Date(time) - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  return unit ? new Intl.RelativeTimeFormat("en").format(Math.trunc(seconds / size), unit) : "just now";
}

export const sourceName = (source) => source || "no source";

/** As [name, value] pairs. A list's values have the model's names for them. */
export const named = (features) =>
  Array.isArray(features) ? features.map((each, at) => [`x${at}`, each]) : Object.entries(features);

/** A class keeps its colour. Calm colours go to the normal ones. */
export function colour(model, name) {
  const calm = model.normal.indexOf(name);
  if (calm >= 0) return `var(--calm-${calm % 3})`;
  const place = model.classes.filter((each) => !model.normal.includes(each)).indexOf(name);
  return place < 0 ? "var(--faint)" : `var(--class-${place % COLOURS})`;
}

export const chip = (model, name) =>
  h("span", { class: "chip", style: { "--colour": colour(model, name) } }, h("bdi", {}, name));
