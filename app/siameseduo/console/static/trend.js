// A source's recent signals, across which a time range can be dragged.

import { extent, line, offset, share } from "./charts.js";
import { fill, h } from "./dom.js";
import { clock, colour, value } from "./format.js";

const LEAST_DRAG = 8; // pixels: anything shorter is a tap

/** `choose` hears of each drag, as the first and last of the trend's points that it covers. */
export function trendChart(query, choose, marked = "this reading") {
  const times = query.trend.timestamps.map(Date.parse);
  const place = share(extent(times));
  const places = times.map(place);
  const between = (from, to) => ({ left: offset(from), width: offset(to - from) });

  const lanes = Object.entries(query.trend.signals).map(([name, values]) => {
    const [low, high] = extent(values);
    const course = `, from ${value(values[0])} at first to ${value(values.at(-1))} at last`;
    return h("div", { class: "lane" },
      h("div", { class: "about" }, h("bdi", { title: name }, name),
        h("small", {}, `${value(low)} to ${value(high)}`, h("span", { class: "unseen" }, course))),
      line(values, places));
  });
  const at = place(Date.parse(query.timestamp));
  const marker = at >= 0 && h("div",
    { class: `marker ${at > 0.5 ? "late" : ""}`, style: { left: offset(Math.min(at, 1)) } },
    h("span", {}, marked));
  const [selection, bands] = [h("div", { class: "selection", hidden: true }), h("div")];
  const surface = h("div", { class: "surface", "aria-hidden": "true" }, bands, selection, marker);

  function pointAt({ clientX }) {
    const { left, width } = surface.getBoundingClientRect();
    const gaps = places.map((each) => Math.abs(left + each * width - clientX));
    return gaps.indexOf(Math.min(...gaps));
  }
  let start = null;
  surface.addEventListener("pointerdown", (event) => {
    start = event.button ? null : { point: pointAt(event), x: event.clientX };
    surface.setPointerCapture(event.pointerId);
  });
  surface.addEventListener("pointermove", (event) => {
    if (!start || Math.abs(event.clientX - start.x) < LEAST_DRAG) return;
    const ends = [start.point, pointAt(event)].sort((a, b) => a - b);
    if (ends[0] < ends[1]) choose(ends);
  });
  surface.addEventListener("lostpointercapture", () => (start = null));

  const ticks = [times[0], (times[0] + times.at(-1)) / 2, times.at(-1)];
  return {
    node: h("div", { class: "trend" },
      h("div", { class: "lanes" }, lanes, surface),
      h("div", { class: "axis" }, ticks.map((time) => h("span", {}, clock(time))))),
    select(ends) {
      selection.hidden = !ends;
      if (ends) Object.assign(selection.style, between(places[ends[0]], places[ends[1]]));
    },
    showRanges(model, ranges) {
      fill(bands, ranges.map(({ from, to, label }) => {
        const [left, right] = [from, to].map((time) => place(Date.parse(time)));
        const style = { ...between(Math.max(left, 0), Math.min(right, 1)), "--colour": colour(model, label) };
        return right > 0 && left < 1 && h("div", { class: "band", style }, h("bdi", {}, label));
      }));
    },
  };
}
