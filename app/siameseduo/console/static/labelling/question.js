// One query: its evidence, and the panel that answers it or labels a range of its trend.

import { get } from "../base/api.js";
import { code, fill, h, hint, redraw } from "../base/dom.js";
import { clock, percent, sourceName, span } from "../base/format.js";
import { keyed } from "../base/keys.js";
import { settle } from "../base/settling.js";
import { rangeMark, rangePicker } from "../charts/range.js";
import { lanesOf } from "../charts/trend.js";
import { classButtons, keysOf, otherClass } from "./choices.js";
import { allValues, comparison, heading, relativeNote, waveforms, wavesOf } from "./evidence.js";

const TITLES = new Map([["notice", "Does this matter?"], ["name", "What is this event?"]]);

/** Of an event, "it was nothing" is always an answer. */
function withNormal(model, { event }) {
  if (!event || model.normal.length) return model;
  return { ...model, normal: ["normal"], classes: [...new Set(["normal", ...model.classes])] };
}

/** `answer` takes what the outbox's `save` does. */
export function question(given, query, { answer, skip }) {
  const lanes = query.trend ? lanesOf(query.trend, query.source, query.words) : [];
  const picker = lanes.length ? rangePicker(lanes, draw, { texts: query.trend.timestamps }) : null;
  let [model, ranges] = [withNormal(given, query), []];
  let keys = keysOf(model, query.probabilities);

  function choose(label) {
    if (picker?.ends) return answer(...picker.edit(model.name, query.source, label, ranges));
    const what = `${sourceName(query.source)} at ${clock(query.timestamp)} as ${label ?? "“cannot tell”"}`;
    return answer("labels", { model: model.name, id: query.id, label, if_version: "none" }, what);
  }

  const [title, lead] = [h("h2", { tabindex: -1 }), hint()];
  const [choices, other] = [h("div", { class: "choices" }), h("div", { hidden: true })];
  const actions = h("div", { class: "actions" });

  function toggleOther() {
    other.hidden = !other.hidden;
    fill(other, otherClass(model, choose));
    draw();
    settle();
    (other.hidden ? title : other.querySelector("input")).focus({ preventScroll: other.hidden });
  }

  async function showRanges() {
    const asked = { model: model.name, search: query.source, limit: 100 };
    const found = await get("ranges", asked).catch(() => ({ ranges })); // a write over one unseen is refused
    ranges = found.ranges.filter((each) => each.source === query.source).reverse();
    picker.chart.mark([...ranges.map(rangeMark(model)), { from: query.timestamp, text: "this reading" }]);
  }

  function draw() {
    const ends = picker?.ends;
    const guess = query.predicted === null
      ? "The model had no guess when it asked."
      : ["The model says ", h("strong", {}, h("bdi", {}, query.predicted)),
         ` (${percent(query.probabilities[query.predicted])}).`];
    fill(title, ends ? "What was this time range?" : TITLES.get(query.kind) ?? "What is this?");
    fill(lead, ends ? span(...ends) : guess);
    redraw(choices, [keys, model.classes, Boolean(ends)], () =>
      classButtons(model, keys, ends ? {} : query.probabilities, choose));
    const isNew = !model.classes_declared && keys.length === model.classes.length;
    redraw(actions, [Boolean(ends), other.hidden, isNew], () => {
      if (!other.hidden) return keyed("Escape", "Cancel", toggleOther);
      const add = keyed("N", isNew ? "New class" : "Other class", toggleOther, { class: keys.length ? null : "primary", "data-takes-text": true });
      if (ends) return [add, keyed("Escape", "Cancel", () => (picker.clear(), settle(), title.focus()))];
      return [keyed("C", "Cannot tell", () => choose(null)), keyed("S", "Skip", skip), add,
        picker && keyed("R", "Time range", () => (picker.start(), settle()))];
    });
  }

  const nearest = h("div", { class: "nearest" }, hint("Looking…"));
  if (!query.event) { // an event is compared with others on its own page
    get("nearest", { model: model.name, id: query.id }).then(
      (found) => fill(nearest, comparison(model, query, found)),
      (error) => fill(nearest, hint(`They cannot be shown: ${error.message}.`)));
  }
  if (picker) showRanges();
  const hasWaves = wavesOf(query.features).length > 0;
  draw();
  return {
    query,
    title,
    evidence: [
      heading(model, query),
      waveforms(query.features),
      picker && [h("h3", {}, "Trend", h("small", {}, "Drag across it to label a time range")), picker.chart.node],
      !picker && !hasWaves && [h("h3", {}, "Trend"),
        hint("Too little is known of this source yet. The setting ", code("trend"), " is the seconds shown.")],
      !query.event && [h("h3", {}, "The nearest example of each class"), relativeNote(model), nearest],
      allValues(model, query.features, !picker && !hasWaves),
    ],
    panel: [title, lead, picker?.sliders, choices, other, actions],
    update(fresh) {
      model = withNormal(fresh, query);
      const before = JSON.stringify(keys);
      keys = keysOf(model, query.probabilities);
      if (JSON.stringify(keys) !== before) settle();
      draw();
    },
    rangeChanged(edit) {
      if (!picker || (edit.of ?? edit).message.source !== query.source) return;
      if (!edit.of && !other.hidden) toggleOther();
      if (!edit.of) picker.clear();
      return showRanges().then(settle);
    },
  };
}
