// Lanes on one time axis, with marks over them, across which a time range can be dragged.

import { newId } from "../base/api.js";
import { fill, h } from "../base/dom.js";
import { between, moment, plural, sourceName, value } from "../base/format.js";
import { lanePlot } from "./lane.js";
import { extent, offset, share } from "./sketches.js";

const LEAST_DRAG = 8; // pixels: anything shorter is a tap

const ownLines = ({ lines }) => lines.filter(({ kind }) => kind !== "peer");

/** The times of the lanes' points in milliseconds, each once and in order. */
export const timesOf = (lanes) =>
  [...new Set(lanes.flatMap(ownLines).flatMap(({ points }) => points.map(([time]) => 1000 * time)))].sort((a, b) => a - b);

/** A question's trend as lanes. `words` has, for each state, its values and their words. */
export function lanesOf({ timestamps, signals }, source, words) {
  const lanes = Object.entries(signals).map(([signal, values]) => ({
    signal, words: new Map(Object.entries(words)).get(signal) ?? null, band: [], limit: null, reference: null,
    lines: [{ source, kind: "readings", points: values.map((each, at) => [Date.parse(timestamps[at]) / 1000, each]).filter(([, each]) => each !== null) }],
  }));
  return lanes.filter(({ lines }) => lines[0].points.length);
}

const valueIn = ({ words }, number) => words?.find(([each]) => Math.abs(each - number) < 1e-4)?.[1] ?? value(number, 7);

/** What a lane shows, in words: for its heading, and for those who cannot see it. */
function summary(lane) {
  const valuesOf = (lines) => lines.flatMap(({ points }) => points.map(([, each]) => each));
  const [own, peers] = [ownLines(lane), lane.lines.filter(({ kind }) => kind === "peer")];
  const [, last] = own[0].points.at(-1);
  return [
    lane.words ? [...new Set(valuesOf(own).map((each) => valueIn(lane, each)))].join(", ") : between(...extent(valuesOf(own))),
    peers.length > 0 && `; ${plural(peers.length, "peer")} ${between(...extent(valuesOf(peers)))}`,
    lane.limit !== null && `; limit ${value(lane.limit)}`,
    h("span", { class: "unseen" }, `, and ${valueIn(lane, last)} at last`),
  ];
}

function laneRow(lane, options) {
  const [usual, hasMany] = [summary(lane), new Set(lane.lines.map(({ source }) => source)).size > 1];
  const readout = h("small", {}, usual);
  const pointed = (found) => fill(readout, found
    ? [hasMany && `${sourceName(found.source)}: `, `${valueIn(lane, found.point[1])} at ${moment(1000 * found.point[0])}`] : usual);
  return h("div", { class: `lane ${lane.words ? "worded" : ""}`, style: { "--words": lane.words?.length ?? 0 } },
    h("div", { class: "about" }, h("bdi", { title: lane.signal }, lane.signal, lane.rate && ", a second"), readout),
    lanePlot(lane, { ...options, pointed }));
}

/** What the kinds of line and shade in these lanes mean. */
export function chartKey(lanes) {
  const has = (kind) => lanes.some(({ lines }) => lines.some((each) => each.kind === kind));
  const entries = [
    lanes.some(({ band }) => band.length) && ["expected", "expected"], has("peer") && ["peer", "peers' means"],
    lanes.some(({ reference }) => reference !== null) && ["reference", "level that drift is measured from"],
    lanes.some(({ limit }) => limit !== null) && ["limit", "limit"],
  ];
  return entries.filter(Boolean).map(([kind, text]) => h("li", { class: `key ${kind}` }, text));
}

/**
 * `axis` is its two ends in milliseconds. `colourOf` gives the name of a source's colour. `choose` hears of each drag,
 * as its two times. `rows` name tracks for marks above the lanes.
 */
export function trendChart(lanes, { axis = extent(timesOf(lanes)), colourOf = () => "--accent", choose, rows = [] } = {}) {
  if (axis[0] === axis[1]) axis = [axis[0] - 60_000, axis[1] + 60_000];
  const [place, group] = [share(axis), newId()];
  const stretch = (from, to) => ({ left: offset(Math.max(from, 0)), width: offset(Math.min(to, 1) - Math.max(from, 0)) });
  const [selection, marks] = [h("div", { class: "selection", hidden: true }), h("div")];
  const surface = h("div", { class: "surface", "aria-hidden": "true" }, marks, selection);
  const box = h("div", { class: `lanes timed ${choose ? "draggable" : ""}`, style: { "--lanes": lanes.length } },
    lanes.map((lane, at) => laneRow(lane, { axis, group, colourOf, isLast: at === lanes.length - 1 })), surface);

  function timeAt({ clientX }) {
    const { left, width } = surface.getBoundingClientRect();
    return axis[0] + (axis[1] - axis[0]) * (clientX - left) / width;
  }
  let start = null;
  box.addEventListener("pointerdown", (event) => {
    start = event.button || !choose ? null : { time: timeAt(event), x: event.clientX, lane: event.target.closest(".lane") };
    if (start) box.setPointerCapture(event.pointerId);
  });
  box.addEventListener("pointermove", (event) => {
    if (start && Math.abs(event.clientX - start.x) >= LEAST_DRAG) choose([start.time, timeAt(event)].sort((a, b) => a - b));
  });
  box.addEventListener("lostpointercapture", ({ target }) => {
    if (target !== box) return;
    if (!selection.hidden) start?.lane?.scrollIntoView({ block: "nearest" }); // from under a phone's panel
    start = null;
  });

  /** A mark has `from`, a `text`, and for a stretch `to` and a `colour`. With `href` it is a link. */
  function drawn({ from, to, text, colour, href }, isBar) {
    const [left, right] = [from, to ?? from].map((time) => place(+new Date(time)));
    if (right < 0 || (to && left > 1)) return null;
    if (!to && !isBar) {
      return h("div", { class: `marker ${left > 0.5 ? "late" : ""}`, style: { left: offset(Math.min(left, 1)) } }, h("span", {}, text));
    }
    const about = isBar && { href, title: `${text}, ${moment(from)}`, tabindex: -1 };
    return h(href && isBar ? "a" : "div",
      { class: isBar ? "bar" : "band", style: { ...stretch(left, right), "--colour": colour }, ...about }, to && text && h("bdi", {}, text));
  }
  const tracks = new Map(rows.map((name) => [name, h("div", { class: "track" })]));
  return {
    node: h("div", { class: "trend" },
      [...tracks].map(([name, track]) => h("div", { class: "row", "aria-hidden": "true" }, h("small", {}, name), track)), box),
    get isDragged() { return Boolean(start); },
    select(times) {
      selection.hidden = !times;
      if (times) Object.assign(selection.style, stretch(...times.map(place)));
    },
    /** Over the lanes, or in one of the `rows` above them. */
    mark: (given, row) => fill(tracks.get(row) ?? marks, given.map((each) => drawn(each, Boolean(row)))),
  };
}
