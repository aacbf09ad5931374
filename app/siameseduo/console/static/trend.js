// Signals on one time axis, with marks over them, across which a time range can be dragged.

import { extent, offset, share } from "./charts.js";
import { fill, h } from "./dom.js";
import { clock, moment, value } from "./format.js";
import { lanePlot } from "./lane.js";

const LEAST_DRAG = 8; // pixels: anything shorter is a tap

/**
 * `ends` are the axis's, as texts. `bands` maps a signal to its low and high at each point. `choose` hears of each
 * drag, as the first and last of the trend's points that it covers.
 */
export function trendChart(trend, { ends, bands = new Map(), choose, rows = [] } = {}) {
  const times = trend.timestamps.map(Date.parse);
  const axis = ends?.map(Date.parse) ?? extent(times);
  const place = share(axis);
  const places = times.map(place);
  const between = (from, to) => ({ left: offset(Math.max(from, 0)), width: offset(Math.min(to, 1) - Math.max(from, 0)) });
  const group = `${Math.random()}`;

  const lanes = Object.entries(trend.signals).map(([name, values], at, all) => {
    const [low, high] = extent(values);
    const usual = [`${value(low)} to ${value(high)}`,
      h("span", { class: "unseen" }, `, from ${value(values[0])} at first to ${value(values.at(-1))} at last`)];
    const readout = h("small", {}, usual);
    const pointed = (time, each) => fill(readout, time === null ? usual : `${value(each)} at ${clock(time)}`);
    return h("div", { class: "lane" },
      h("div", { class: "about" }, h("bdi", { title: name }, name), readout),
      lanePlot(times, values, { axis, band: bands.get(name), group, pointed, isLast: at === all.length - 1 }));
  });
  const [selection, marks] = [h("div", { class: "selection", hidden: true }), h("div")];
  const surface = h("div", { class: "surface", "aria-hidden": "true" }, marks, selection);
  const box = h("div", { class: `lanes timed ${choose ? "draggable" : ""}`, style: { "--lanes": lanes.length } }, lanes, surface);

  function pointAt({ clientX }) {
    const { left, width } = surface.getBoundingClientRect();
    const gaps = places.map((each) => Math.abs(left + each * width - clientX));
    return gaps.indexOf(Math.min(...gaps));
  }
  let start = null;
  box.addEventListener("pointerdown", (event) => {
    start = event.button || !choose ? null : { point: pointAt(event), x: event.clientX };
    if (start) box.setPointerCapture(event.pointerId);
  });
  box.addEventListener("pointermove", (event) => {
    if (!start || Math.abs(event.clientX - start.x) < LEAST_DRAG) return;
    const chosen = [start.point, pointAt(event)].sort((a, b) => a - b);
    if (times[chosen[0]] < times[chosen[1]]) choose(chosen);
  });
  box.addEventListener("lostpointercapture", ({ target }) => target === box && (start = null));

  /** A mark has `from`, a `text`, and for a stretch `to` and a `colour`. With `href` it is a link. */
  function drawn({ from, to, text, colour, href }, isBar) {
    const [left, right] = [from, to ?? from].map((time) => place(Date.parse(time)));
    if (right < 0 || (to && left > 1)) return null;
    if (!to && !isBar) {
      return h("div", { class: `marker ${left > 0.5 ? "late" : ""}`, style: { left: offset(Math.min(left, 1)) } }, h("span", {}, text));
    }
    const about = isBar && { href, title: `${text}, ${moment(from)}`, tabindex: -1 };
    return h(href && isBar ? "a" : "div",
      { class: isBar ? "bar" : "band", style: { ...between(left, right), "--colour": colour }, ...about }, to && h("bdi", {}, text));
  }
  const tracks = new Map(rows.map((name) => [name, h("div", { class: "track" })]));
  return {
    node: h("div", { class: "trend" },
      [...tracks].map(([name, track]) =>
        h("div", { class: "lane row", "aria-hidden": "true" }, h("div", { class: "about" }, h("small", {}, name)), track)),
      box),
    select(chosen) {
      selection.hidden = !chosen;
      if (chosen) Object.assign(selection.style, between(places[chosen[0]], places[chosen[1]]));
    },
    /** Over the signals, or in one of the `rows` above them. */
    mark: (given, row) => fill(tracks.get(row) ?? marks, given.map((each) => drawn(each, Boolean(row)))),
  };
}
