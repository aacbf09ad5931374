// One signal over time, drawn by uPlot. A lane is as the API gives it, with times in epoch seconds.

import { h } from "../base/dom.js";
import { timeTicks, valueTicks, wordTicks } from "./numbers.js";
import { extent } from "./sketches.js";

const [VALUES_WIDTH, TIMES_HEIGHT] = [58, 34]; // pixels, as in charts.css
const TICK_ROOM = 28; // pixels, for half of a date
const GAP = 10; // usual steps between readings, past which the line breaks
const MEANS_GAP = 2 * 86_400; // seconds; the same for means, which are hourly or daily
const FONT = "11px Inter, system-ui, sans-serif";

const themed = (name) => () => getComputedStyle(document.body).getPropertyValue(name);

/** As uPlot's times and values. Long silences are gaps. */
function withGaps(points, kind) {
  const steps = points.slice(1).map(([time], at) => time - points[at][0]).sort((a, b) => a - b);
  const longest = kind === "readings" ? GAP * steps[Math.floor(steps.length * 0.75)] : MEANS_GAP;
  return columns(points.flatMap((point, at) => (at && point[0] - points[at - 1][0] > longest ? [[point[0] - 0.001, null], point] : [point])));
}

const columns = (points) => [points.map(([time]) => 1000 * time), points.map(([, each]) => each)];

/** A state is drawn at its word's place among them. */
function placed({ words }, points) {
  return words ? points.map(([time, each]) => [time, words.findIndex(([number]) => Math.abs(number - each) < 1e-4)]) : points;
}

/** All that is drawn is in view, but for a limit so far off that the lines would lie flat. */
function valueRange(lane) {
  if (lane.words) return [-0.4, lane.words.length - 0.6];
  const known = [...lane.lines.flatMap(({ points }) => points.map(([, each]) => each)), ...lane.band.flatMap(([, ...ends]) => ends), lane.reference];
  let [low, high] = extent(known);
  const isNear = lane.limit !== null && Math.max(lane.limit - high, low - lane.limit) <= 2 * (high - low);
  if (isNear) [low, high] = extent([low, high, lane.limit]);
  const room = (high - low) / 12 || Math.abs(high) / 100 || 1;
  return [low - room, high + room];
}

/** Each is its data and its look, from the back to the front. */
function seriesOf(lane, axis, colourOf) {
  const level = (at, stroke) => at !== null && [[axis, [at, at]], { stroke: themed(stroke), width: 1.2, dash: [5, 4] }];
  const edge = (side) => lane.band.length > 0 && [columns(lane.band.map((point) => [point[0], point[side]])), { stroke: themed("--expected"), width: 1 }];
  const lines = lane.lines.map(({ source, kind, points }, at) => [
    withGaps(placed(lane, points), kind),
    {
      stroke: themed(kind === "peer" ? "--peer" : colourOf(source)),
      width: kind === "peer" ? 1 : at ? 1.4 : 1.9,
      points: { show: kind !== "peer" && points.length < 3, size: 7 },
      ...(lane.words && { paths: uPlot.paths.stepped({ align: 1 }) }),
    },
  ]);
  return [edge(1), edge(2), level(lane.reference, "--muted"), level(lane.limit, "--critical"), ...lines.reverse()].filter(Boolean);
}

/** The point nearest to a time, on the line that is nearest to a value, if one is given. */
function nearestPoint(lane, time, height) {
  const least = (items, distance) => items.reduce((best, each) => (distance(each) < distance(best) ? each : best));
  const found = lane.lines.map((each) => ({ ...each, point: least(each.points, ([at]) => Math.abs(at - time)) }));
  const own = least(found.filter(({ source }) => source === found[0].source), ({ point }) => Math.abs(point[0] - time));
  if (height === null) return own;
  return least([own, ...found.filter(({ source }) => source !== own.source)], ({ point }) => Math.abs(point[1] - height));
}

const fitsOn = (plot, time) => plot.valToPos(time, "x") < plot.bbox.width / uPlot.pxRatio - TICK_ROOM;

/** Plots of one `group` share a cursor. `pointed` hears of the line and point under it, or of null. */
export function lanePlot(lane, { axis, group, colourOf, pointed, isLast }) {
  const series = seriesOf(lane, axis, colourOf);
  const look = { stroke: themed("--muted"), font: FONT, ticks: { show: false }, gap: 4 };
  const grid = { stroke: themed("--grid"), width: 1 };
  const values = lane.words
    ? { splits: () => lane.words.map((_, at) => at), values: () => wordTicks(lane.words.map(([, word]) => word)) }
    : { space: 18, values: (plot, ticks, which, space, step) => valueTicks(ticks, step) };
  const node = h("div", { class: `plot ${isLast ? "last" : ""} ${lane.band.length ? "banded" : ""}`, "aria-hidden": "true" });

  function setCursor(plot) {
    const { left, top } = plot.cursor;
    const height = node.matches(":hover") && !lane.words ? plot.posToVal(top, "y") : null;
    pointed(left >= 0 ? nearestPoint(lane, plot.posToVal(left, "x") / 1000, height) : null);
  }
  const options = {
    ms: 1,
    padding: [4, 0, 4, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false }, sync: { key: group } },
    scales: { x: { range: axis }, y: { range: valueRange(lane) } },
    axes: [
      { ...look, grid, space: 80, size: isLast ? TIMES_HEIGHT : 0, values: (plot, ticks, which, space, step) => (isLast ? timeTicks(ticks, step, (time) => fitsOn(plot, time)) : []) },
      { ...look, grid, size: VALUES_WIDTH, ...values },
    ],
    series: [{}, ...series.map(([, own]) => ({ points: { show: false }, ...own }))],
    bands: lane.band.length ? [{ series: [2, 1], fill: themed("--expected") }] : [],
    hooks: { setCursor: [setCursor] },
  };
  return sized(node, options, uPlot.join(series.map(([data]) => data)));
}

/** The plot is made once its node has a size, and goes when the node does. */
function sized(node, options, data) {
  const [scheme, gone] = [matchMedia("(prefers-color-scheme: dark)"), new AbortController()];
  let plot = null;
  const sizes = new ResizeObserver(() => {
    const size = { width: node.clientWidth, height: node.clientHeight };
    if (!node.isConnected) return plot && (plot.destroy(), sizes.disconnect(), gone.abort());
    if (plot) return plot.setSize(size);
    plot = new uPlot({ ...options, ...size }, data, node);
    scheme.addEventListener("change", () => plot.redraw(), { signal: gone.signal });
  });
  sizes.observe(node);
  return node;
}
