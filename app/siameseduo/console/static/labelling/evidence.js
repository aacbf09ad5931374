// What a person needs to answer a query.

import { eventLink } from "../base/address.js";
import { h, hint, table } from "../base/dom.js";
import { ago, between, chip, count, moment, named, sourceName, value } from "../base/format.js";
import { extent, line } from "../charts/sketches.js";

const WAVE = 24; // so many numbered values in a row are drawn, not listed
const REASONS = new Map([
  ["uncertain", "The model was less sure of it than of most readings."],
  ["novel", "This looks like no class that the model knows."],
  ["unfamiliar", "The model has few labels near this reading."],
  ["representative", "Many recent readings look like this one."],
  ["drift", "The readings have changed, so the model is checking what it knew."],
  ["audit", "A random check, which keeps the accuracy estimate honest."],
  ["cold-start", "The model had no labels when it asked."],
]);

export const reasonOf = (query) => REASONS.get(query.reason) ?? `${query.reason[0].toUpperCase()}${query.reason.slice(1)}.`;

/** A long list, or a raw window's `field:0`, `field:1`..., as [name, values] pairs. */
export function wavesOf(features) {
  const waves = new Map(Array.isArray(features) ? [["values", features]] : []);
  for (const [name, each] of named(features)) {
    const [, field] = name.match(/^(.+):\d+$/) ?? [];
    if (field) (waves.get(field) ?? waves.set(field, []).get(field)).push(each);
  }
  return [...waves].filter(([, values]) => values.length >= WAVE);
}

export const heading = (model, query) =>
  h("div", { class: "heading", "data-query": query.id },
    h("div", {},
      h("h2", {}, h("bdi", {}, sourceName(query.source))),
      hint(moment(query.timestamp), " · ", ago(query.timestamp), query.event && [" · ", eventLink({ model: model.name, id: query.event }, "its event")])),
    h("p", { class: "reason" }, h("strong", {}, "Why ask? "), reasonOf(query)));

export function waveforms(features) {
  const lanes = wavesOf(features).slice(0, 8).map(([name, values]) => {
    const [low, high] = extent(values);
    return h("div", { class: "waveform" },
      h("div", { class: "about" }, h("bdi", {}, name), h("small", {}, between(low, high))),
      line(values));
  });
  return lanes.length > 0 && [h("h3", {}, "Waveform"), h("div", { class: "lanes" }, lanes)];
}

const RELATIVE = { difference: "changes from", share: "changes as shares of" };

export const relativeNote = (model) => model.baseline_as &&
  hint(h("strong", {}, "Not raw values: "), `these are ${RELATIVE[model.baseline_as]} the source's baseline.`);

export function allValues(model, features, open = false) {
  const pairs = named(features);
  const list = h("dl", { class: "values" });
  const draw = () => list.hasChildNodes() || list.append(...pairs.map(([name, each]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, value(each)))));
  const summary = h("summary", {}, `This reading's values (${count(pairs.length)})`);
  return h("details", { open, ontoggle: draw }, summary, relativeNote(model), list);
}

/** The query above each class's nearest example, with the closest value in each column marked. */
export function comparison(model, query, { examples, telling }) {
  if (!examples.length) return hint("There are no labels to compare it with yet.");
  const rows = [query, ...examples];
  const waves = rows.map(({ features }) => wavesOf(features)[0]?.[1]);
  const values = rows.map(({ features }) => new Map(named(features)));
  const ends = waves[0] && extent(waves.flatMap(extent));
  const gap = (row, name) => Math.abs((values[row].get(name) ?? NaN) - (values[0].get(name) ?? NaN));

  function cells(row) {
    if (waves[0]) return h("td", { class: "wave" }, line(waves[row], undefined, ends));
    return telling.map((name) => {
      const beaten = examples.some((_, other) => gap(other + 1, name) < gap(row, name));
      const closest = row > 0 && examples.length > 1 && gap(row, name) >= 0 && !beaten;
      return h("td", {}, h(closest ? "mark" : "span", {}, value(values[row].get(name))));
    });
  }
  const body = rows.map((each, row) =>
    h("tr", { class: row ? null : "asked" },
      h("th", { scope: "row" }, row
        ? [chip(model, each.label), h("small", {}, each.source && `${each.source}, `, ago(each.timestamp))]
        : "This reading"),
      cells(row),
      h("td", {}, row ? each.distance.toFixed(2) : "")));
  const headings = ["Class", ...(waves[0] ? ["Waveform"] : telling), "Distance"];
  return table("Nearest examples", headings, body, { class: "numbers" });
}
