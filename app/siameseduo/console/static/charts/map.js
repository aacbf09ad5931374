// Sources against time. Trouble that many share shows as a stripe down the map.

import { address } from "../base/address.js";
import { h } from "../base/dom.js";
import { clock, count, day, sourceName, span } from "../base/format.js";
import { offset } from "./sketches.js";

const CELLS = new Map([["c", "critical"], ["w", "warning"], ["s", "silent"], ["n", "notice"], ["m", "muted"], [".", "quiet"]]);
const TICKS = 4;
const HOUR = 3_600_000;

export function fleetMap({ from, to, rows, others, worst_of_others: worst }, showsModel) {
  const [start, length] = [Date.parse(from), Date.parse(to) - Date.parse(from)];

  /** Each run of like cells is one piece. With a source, one of trouble opens that at its time. */
  function strip(cells, about) {
    const pieces = [...cells.matchAll(/(\S)\1*/g)].map(({ 0: run, 1: letter, index }) => {
      const [first, last] = [index, index + run.length].map((at) => start + length * at / cells.length);
      const room = Math.max((last - first) / 2, HOUR);
      const time = { hours: +((last - first + 2 * room) / HOUR).toFixed(2), to: new Date(last + room).toISOString() };
      const href = about && letter !== "." && address({ page: "source", ...about, ...time });
      return h(href ? "a" : "i", {
        href, tabindex: href && -1, class: CELLS.get(letter), title: `${CELLS.get(letter)}, about ${span(first, last, true)}`,
        style: { left: offset(index / cells.length), width: offset(run.length / cells.length) },
      });
    });
    const had = [...CELLS].filter(([letter]) => cells.includes(letter)).map(([, word]) => word);
    return [h("div", { class: "strip", "aria-hidden": "true" }, pieces), h("span", { class: "unseen" }, had.join(", "))];
  }

  const ticks = Array.from({ length: TICKS + 1 }, (_, at) => start + length * at / TICKS);
  return [
    h("ul", { class: "fleet-map", "aria-label": "Sources against time" },
      rows.map(({ model, source, cells }) => h("li", {},
        h("bdi", { title: showsModel ? `${source}, in ${model}` : source }, sourceName(source)), strip(cells, { model, source }))),
      others > 0 && h("li", { class: "others" }, h("span", {}, `worst of ${count(others)} more`), strip(worst))),
    h("div", { class: "axis fleet-axis" }, ticks.map((time) => h("span", {}, clock(time, true), h("small", {}, day(time))))),
    h("ul", { class: "legend" }, [...CELLS.values()].map((word) => h("li", { class: `key ${word}` }, word === "quiet" ? "no event" : word))),
  ];
}
