// The Model page's two plots.

import { h, hint } from "../base/dom.js";
import { chip, clock, colour, percent, plural, sourceName } from "../base/format.js";
import { extent, offset, share } from "./sketches.js";

const MINUTE = 60_000;
const [FEWEST_MINUTES, MOST_MINUTES] = [12, 60];

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

const legend = (model, pairs) =>
  h("ul", { class: "legend" }, pairs.map(([name, text]) => h("li", {}, chip(model, name), h("small", {}, text))));

/** Each minute's predictions as a stack of shares. A minute without readings is a gap. */
export function mixPlot(model) {
  if (!model.mix.length) return hint("Nothing has been predicted yet. Answer a few questions first.");
  const minutes = new Map(model.mix.map(({ start, predicted }) =>
    [Date.parse(start), new Map(Object.entries(predicted))]));
  const [first, last] = extent([...minutes.keys()]);
  const length = Math.min(Math.max((last - first) / MINUTE + 1, FEWEST_MINUTES), MOST_MINUTES);
  const starts = Array.from({ length }, (_, at) => last - (length - 1 - at) * MINUTE);
  const counts = (start) => model.classes.map((name) => minutes.get(start)?.get(name) ?? 0);
  const alarm = Date.parse(model.last_alarm_at);

  const stacks = starts.map((start) => {
    const [own, isAlarmed] = [counts(start), alarm >= start && alarm < start + MINUTE];
    const parts = model.classes.map((name, at) => [name, own[at] / sum(own)]).filter(([, part]) => part > 0);
    const title = [`${clock(start, true)}: ${plural(sum(own), "prediction")}`,
      ...parts.map(([name, part]) => `${name} ${percent(part, 1)}`)].join("\n");
    return h("div", { class: `stack ${isAlarmed ? "alarmed" : ""}`, title },
      parts.map(([name, part]) => h("i", { style: { height: offset(part), background: colour(model, name) } })));
  });
  const totals = model.classes.map((_, at) => sum(starts.map((start) => counts(start)[at])));
  const ticks = [starts[0], starts[Math.floor(length / 2)], last];
  return [
    h("div", { class: "mix", role: "img", "aria-label": `Classes predicted in each of ${length} minutes` }, stacks),
    h("div", { class: "axis" }, ticks.map((time) => h("span", {}, clock(time, true)))),
    legend(model, model.classes.map((name, at) => [name, percent(totals[at] / sum(totals), 1)])),
  ];
}

export function memoryPlot(model, points) {
  if (!points.length) return hint("The memory is empty. Each label that you give becomes a point here.");
  const [across, up] = ["x", "y"].map((axis) => share(extent(points.map((point) => point[axis]))));
  const dots = points.map(({ label, source, pinned, x, y }) =>
    h("i", {
      class: pinned ? "pinned" : null,
      title: `${label}, ${sourceName(source)}${pinned ? ", pinned" : ""}`,
      style: { left: offset(across(x)), bottom: offset(up(y)), background: colour(model, label) },
    }));
  const sizes = model.classes.map((name) => [name, points.filter(({ label }) => label === name).length]);
  return [
    h("div", { class: "map", role: "img", "aria-label": `A map of ${plural(points.length, "example")}` }, h("div", {}, dots)),
    legend(model, sizes.filter(([, size]) => size)),
    hint("Near points look alike to the model; squares are pinned. Classes that mingle need more labels, or better features."),
  ];
}
