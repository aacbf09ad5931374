// The texts along a chart's axes.

import { clock, day } from "../base/format.js";

const WIDEST = 8; // characters that fit beside a plot

/** No two are alike: each has as many digits as the step between them needs. */
export function valueTicks(ticks, step) {
  const decimals = Math.min(String(+step.toPrecision(3)).split(".")[1]?.length ?? (step < 1 ? 12 : 0), 12);
  const forms = [
    (each) => each.toLocaleString(undefined, { maximumFractionDigits: decimals }),
    (each) => each.toLocaleString(undefined, { notation: "compact", maximumSignificantDigits: 5 }),
    (each) => each.toExponential(2),
  ];
  const fits = (texts) => new Set(texts).size === texts.length && texts.every(({ length }) => length <= WIDEST);
  // Failing those, the digits that they share are left out. The lane's heading has the whole figures.
  return forms.map((written) => ticks.map(written)).find(fits) ?? ticks.map((each) => `…${forms[0](each).slice(2 - WIDEST)}`);
}

/** The first tick and each midnight have the date. One that would be cut off has no text. */
export function timeTicks(ticks, step, fits) {
  return ticks.map((time, at) => {
    if (!fits(time)) return "";
    if (new Date(time).setHours(0, 0, 0, 0) === time) return day(time);
    return clock(time, step >= 60_000) + (at ? "" : `\n${day(time)}`);
  });
}

export const wordTicks = (words) => words.map((word) => (word.length > WIDEST ? `${word.slice(0, WIDEST - 1)}…` : word));
