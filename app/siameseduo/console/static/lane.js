// One signal over time, drawn by uPlot.

import { h } from "./dom.js";
import { clock, day, value } from "./format.js";

const [VALUES_WIDTH, TIMES_HEIGHT] = [48, 24]; // pixels, as in console.css
const GAP = 10; // usual steps between readings, past which the line breaks
const FONT = "11px Inter, system-ui, sans-serif";

const themed = (name) => () => getComputedStyle(document.body).getPropertyValue(name);

/** Missing values are left out, since a source may send its signals in turn. Long silences are gaps. */
function withGaps(times, values, band) {
  const known = times.map((time, at) => [time, values[at], ...(band?.[at] ?? [])]).filter(([, each]) => each !== null);
  const steps = known.slice(1).map(([time], at) => time - known[at][0]).sort((a, b) => a - b);
  const longest = GAP * steps[Math.floor(steps.length * 0.75)];
  const points = known.flatMap((point, at) =>
    at && point[0] - known[at - 1][0] > longest ? [[point[0] - 1, null], point] : [point]);
  return (band ? [0, 1, 2, 3] : [0, 1]).map((part) => points.map((point) => point[part] ?? null));
}

const short = (number) => Math.abs(number) >= 1e4 && Math.abs(number) < 1e15
  ? number.toLocaleString(undefined, { notation: "compact", maximumSignificantDigits: 4 })
  : value(number);

function timeTicks(plot, ticks, axis, space, step) {
  return ticks.map((time) => new Date(time).setHours(0, 0, 0, 0) === time ? day(time) : clock(time, step >= 60_000));
}

/** Plots of one `group` share a cursor. `pointed` hears its time and value. */
export function lanePlot(times, values, { axis, band, group, pointed, isLast }) {
  const data = withGaps(times, values, band);
  const look = { stroke: themed("--muted"), font: FONT, ticks: { show: false }, gap: 4 };
  const grid = { stroke: themed("--edge"), width: 1 };
  const options = {
    ms: 1,
    padding: [6, 0, 6, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, sync: { key: group } },
    scales: { x: { range: axis } },
    axes: [
      { ...look, grid, space: 70, size: isLast ? TIMES_HEIGHT : 0, values: isLast ? timeTicks : () => [] },
      { ...look, grid: { show: false }, space: 20, size: VALUES_WIDTH, values: (plot, ticks) => ticks.map(short) },
    ],
    series: [{}, { stroke: themed("--accent"), width: 1.6, points: { show: data[0].length < 3 } },
      ...data.slice(2).map(() => ({ stroke: themed("--control"), width: 1, points: { show: false } }))],
    bands: band ? [{ series: [3, 2], fill: themed("--expected") }] : [],
    hooks: { setCursor: [({ cursor: { idx } }) => pointed(data[0][idx] ?? null, data[1][idx])] },
  };
  const node = h("div", { class: `plot ${isLast ? "last" : ""} ${band ? "banded" : ""}`, "aria-hidden": "true" });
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
