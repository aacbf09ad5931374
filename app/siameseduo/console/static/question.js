// One query: its evidence, and the panel that answers it or labels a range of its trend.

import { get } from "./api.js";
import { classButtons, keyed, keysFor, otherClass } from "./choices.js";
import { code, fill, h, hint, redraw } from "./dom.js";
import { allValues, comparison, heading, waveforms, wavesOf } from "./evidence.js";
import { clock, percent, sourceName, span } from "./format.js";
import { trendChart } from "./trend.js";

/** `answer` takes a message and its description. */
export function question(model, query, { answer, skip }) {
  const source = sourceName(query.source);
  const times = query.trend?.timestamps;
  const trend = query.trend && trendChart(query, setRange);
  let ends = null; // of the chosen range, among the trend's points
  let ranges = [];
  let keys = keysFor(model.classes, query.probabilities);

  function choose(label) {
    const about = { model: model.name, label };
    if (!ends) return answer({ ...about, id: query.id }, `${source} at ${clock(query.timestamp)}`);
    const [from, to] = ends.map((point) => times[point]);
    return answer({ ...about, source: query.source, from, to }, `${source}, ${span(from, to)},`);
  }

  const [title, lead] = [h("h2", { tabindex: -1 }), hint()];
  const [choices, other] = [h("div", { class: "choices" }), h("div", { hidden: true })];
  const sliders = ["From", "To"].map((name) => {
    const oninput = () => setRange(sliders.map(({ control }) => +control.value).sort((a, b) => a - b));
    return h("label", {}, name, h("input", { type: "range", max: (times?.length ?? 1) - 1, oninput }));
  });
  const rangeTools = h("div", { class: "sliders" }, sliders);
  const actions = h("div", { class: "actions" });

  function toggleOther() {
    other.hidden = !other.hidden;
    fill(other, otherClass(model, choose));
    draw();
    (other.hidden ? title : other.querySelector("input")).focus({ preventScroll: other.hidden });
  }

  function setRange(chosen) {
    ends = chosen;
    trend.select(ends);
    ends?.forEach((point, at) =>
      Object.assign(sliders[at].control, { value: point, ariaValueText: clock(times[point]) }));
    draw();
  }

  function startRange() {
    setRange([Math.floor((times.length - 1) / 2), times.length - 1]);
    sliders[0].control.focus();
  }

  function draw() {
    const guess = query.predicted === null
      ? "The model cannot predict yet."
      : ["The model says ", h("strong", {}, h("bdi", {}, query.predicted)),
         ` (${percent(query.probabilities[query.predicted])}).`];
    fill(title, ends ? "What was this time range?" : "What is this?");
    fill(lead, ends ? span(times[ends[0]], times[ends[1]]) : guess);
    rangeTools.hidden = !ends;
    redraw(choices, [keys, model.classes, Boolean(ends)], () =>
      classButtons(model, keys, ends ? {} : query.probabilities, choose));
    const isNew = !model.classes_declared && keys.length === model.classes.length;
    redraw(actions, [Boolean(ends), other.hidden, isNew], () => {
      if (!other.hidden) return keyed("Escape", "Cancel", toggleOther);
      const add = keyed("N", isNew ? "New class" : "Other class", toggleOther, { class: keys.length ? null : "primary" });
      if (ends) return [add, keyed("Escape", "Cancel", () => (setRange(null), title.focus()))];
      return [keyed("C", "Cannot tell", () => choose(null)), keyed("S", "Skip", skip), add,
        trend && keyed("R", "Time range", startRange)];
    });
  }

  const nearest = h("div", { class: "nearest" }, hint("Looking…"));
  get("nearest", { model: model.name, id: query.id }).then(
    (found) => fill(nearest, comparison(model, query, found)),
    (error) => fill(nearest, hint(`They cannot be shown: ${error.message}.`)));
  if (trend) {
    get("ranges", { model: model.name, search: query.source }).then((found) => {
      ranges = [...found.ranges.filter((each) => each.source === query.source).reverse(), ...ranges];
      trend.showRanges(model, ranges);
    }, () => {}); // the bands are only a reminder
  }
  const hasWaves = wavesOf(query.features).length > 0;
  draw();
  return {
    query,
    title,
    evidence: [
      heading(query),
      waveforms(query.features),
      trend && [h("h3", {}, "Trend", h("small", {}, "Drag across it to label a time range")), trend.node],
      !trend && !hasWaves && [h("h3", {}, "Trend"),
        hint("Too little is known of this source yet. The setting ", code("trend"), " is the seconds shown.")],
      h("h3", {}, "The nearest example of each class"),
      nearest,
      allValues(query.features, !trend && !hasWaves),
    ],
    panel: [title, lead, rangeTools, choices, other, actions],
    update(fresh) {
      model = fresh;
      keys = keysFor(model.classes, query.probabilities, keys); // none changes under a finger
      draw();
    },
    rangeSaved(range) {
      if (!trend || range.source !== query.source) return;
      ranges = ranges.filter(({ from, to }) => from !== range.from || to !== range.to);
      if (range.label !== null) ranges.push(range);
      trend.showRanges(model, ranges);
      if (!other.hidden) toggleOther();
      setRange(null);
    },
  };
}
