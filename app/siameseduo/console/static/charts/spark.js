// A lane as a small chart, for a row of a list.

import { h, svg } from "../base/dom.js";
import { clock, day, duration, minute } from "../base/format.js";
import { extent, share } from "./sketches.js";

/** What came after `since` is drawn as trouble. */
export function spark({ signal, lines: [{ points }], band, words }, since) {
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const across = share([first, last]);
  const up = share(extent([...points.map(([, each]) => each), ...band.flatMap(([, ...ends]) => ends)]));
  const path = (some) => some.map(([time, each], at) => `${at ? "L" : "M"}${(100 * across(time)).toFixed(1)} ${(92 - 84 * up(each)).toFixed(1)}h0`).join("");
  const began = Math.max(points.findLastIndex(([time]) => 1000 * time < Date.parse(since)), 0);
  const outline = [...band.map(([time, low]) => [time, low]), ...band.map(([time, , high]) => [time, high]).reverse()];
  return h("span", { class: "spark" },
    svg("svg", { class: "line", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
      !words && svg("path", { class: "expected", d: path(outline) }),
      svg("path", { class: "before", d: path(points.slice(0, began + 1)) }),
      svg("path", { class: "after", d: path(points.slice(began)) })),
    h("small", {}, h("bdi", {}, signal), h("span", {}, `${duration(last - first)} to ${day(1000 * last) === day(Date.now()) ? clock(1000 * last, true) : minute(1000 * last)}`)));
}
