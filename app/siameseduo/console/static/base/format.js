// Numbers, times and classes, as people read them.

import { h } from "./dom.js";

const COLOURS = 10;
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

export const FEED = "*"; // the source of the one event that a stopped feed raises

export const count = (number) => number.toLocaleString();

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share, digits = 0) =>
  share.toLocaleString(undefined, { style: "percent", maximumFractionDigits: digits });

/** With so many significant `digits`, but never fewer than its whole part has. */
export function value(number, digits = 4) {
  if (number === null || number === undefined) return "–";
  const size = Math.abs(number);
  if (size >= 1e15 || (size && size < 1e-4)) return number.toExponential(digits - 2);
  return number.toLocaleString(undefined, size >= 10 ** (digits - 1) ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits });
}

/** With enough digits to tell the two apart. */
export function between(low, high) {
  const digits = [4, 6, 8, 10, 12].find((each) => value(low, each) !== value(high, each));
  return digits ? `${value(low, digits)} to ${value(high, digits)}` : value(low);
}

// One form in every language, so that a search finds a time as it is shown.
const local = (time) => new Date(+new Date(time) - 60_000 * new Date(time).getTimezoneOffset()).toISOString();

export const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const zoneName = zone.replaceAll("_", " ");

export const day = (time) => local(time).slice(0, 10);

export const clock = (time, isShort = false) => local(time).slice(11, isShort ? 16 : 19);

export const moment = (time) => `${day(time)} ${clock(time)}`;

export const minute = (time) => moment(time).slice(0, -3);

export function span(from, to, isShort = false) {
  const [first, last] = [from, to].map((time) => `${day(time)} ${clock(time, isShort)}`);
  return `${first} to ${day(from) === day(to) ? clock(to, isShort) : last}`;
}

/** A text from the worker, with its UTC times as all others are shown. */
export const inZone = (text) => text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => (Date.parse(time) ? moment(time) : time));

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  return plural(Math.floor(seconds / size), unit);
}

function since(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  return seconds < -5 ? `in ${duration(-seconds)}` : seconds < 5 ? "just now" : `${duration(seconds)} ago`;
}

/** It keeps itself up to date. */
export const ago = (time) => h("time", { datetime: new Date(time).toISOString(), title: moment(time) }, since(time));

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
