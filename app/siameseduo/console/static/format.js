// Numbers, times and classes, as people read them.

import { h } from "./dom.js";

const COLOURS = 10;
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

export const FEED = "*"; // the source of the one event that a stopped feed raises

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

// One form in every language, so that a search finds a time as it is shown.
const local = (time) => new Date(+new Date(time) - 60_000 * new Date(time).getTimezoneOffset()).toISOString();

export const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const day = (time) => local(time).slice(0, 10);

export const clock = (time, isShort = false) => local(time).slice(11, isShort ? 16 : 19);

export const moment = (time) => `${day(time)} ${clock(time)}`;

export const span = (from, to) => `${moment(from)} to ${day(from) === day(to) ? clock(to) : moment(to)}`;

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  return plural(Math.floor(seconds / size), unit);
}

function since(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  return seconds < -5 ? `in ${duration(-seconds)}` : seconds < 5 ? "just now" : `${duration(seconds)} ago`;
}

/** It keeps itself up to date. */
export const ago = (time) => h("time", { datetime: time, title: moment(time) }, since(time));

setInterval(() => {
  for (const node of document.querySelectorAll("time")) {
    if (node.textContent !== since(node.dateTime)) node.textContent = since(node.dateTime);
  }
}, 1000);

export const sourceName = (source) => (source === FEED ? "the whole feed" : source || "no source");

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
