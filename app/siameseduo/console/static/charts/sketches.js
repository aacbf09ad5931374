// Small drawings. Each stretches to its box, and its text is ordinary text beside it.

import { h, svg } from "../base/dom.js";

export function extent(values) {
  const known = values.filter((each) => each !== null);
  return known.length ? [known.reduce((a, b) => Math.min(a, b)), known.reduce((a, b) => Math.max(a, b))] : [null, null];
}

/** From a value to its share of the way between two ends. Halved, lest the difference overflow. */
export const share = ([low, high]) => (each) =>
  high > low ? (each / 2 - low / 2) / (high / 2 - low / 2) : 0.5;

export const offset = (part) => `${(100 * part).toFixed(2)}%`;

/** `places` run from 0 to 1. A missing value leaves a gap. */
export function line(values, places = values.map((_, at) => at / (values.length - 1)), ends = extent(values)) {
  const height = share(ends);
  const steps = values.map((each, at) => {
    if (each === null) return "";
    const point = `${(100 * places[at]).toFixed(2)} ${(92 - 84 * height(each)).toFixed(1)}`;
    return at && values[at - 1] !== null ? `L${point}` : `M${point}h0`;
  });
  const box = { class: "line", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" };
  return svg("svg", box, svg("path", { d: steps.join("") }));
}

export const meter = (part, colour) =>
  h("span", { class: "meter", style: { "--part": offset(part), "--colour": colour } });
