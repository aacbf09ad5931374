// The Model page: how a model is doing, and whether it can raise events.

import { link } from "../base/address.js";
import { get } from "../base/api.js";
import { code, fill, h, hint, redraw, repeat } from "../base/dom.js";
import { ago, count, moment, percent, plural, sourceName } from "../base/format.js";
import { memoryPlot, mixPlot } from "../charts/plots.js";
import { offset } from "../charts/sketches.js";
import { blindness } from "../parts/blind.js";
import { trafficCards } from "../parts/traffic.js";

const FEATURES_NAMED = 40;
const COUNTS = {
  late: "late readings", repeated: "repeated readings", ahead: "readings from the future",
  no_value: "values of bad quality, or a word for none", unreadable: "values that could not be read",
  repeated_ids: "readings whose id another had",
  set_back: "clocks set back", forgotten: "sources gone and forgotten",
  forgotten_at_limit: "sources forgotten for want of room",
  signals_forgotten: "signals gone and forgotten", signals_at_limit: "values of signals past the limit",
  free_text: "states dropped as free text", unclassified: "readings with none of the classifier's features",
  held_back: "anomalies held back, as like false ones", events_dropped: "old events no longer kept",
};

export function modelPage(root, model, signal) {
  const [tiles, events, mix, map, about] = [h("div", { class: "tiles wide" }), h("div"), h("div"), h("div"), h("div")];
  const card = (kind, title, note, body) =>
    h("section", { class: `card ${kind}` }, h("h2", {}, title, h("small", {}, note)), body);
  fill(root, tiles,
    card("wide", "Events", "and what limits them", events),
    card("broad", "Predicted classes", "by minute", mix),
    card("narrow", "Memory", "the examples that it holds", fill(map, hint("Reading the memory…"))),
    trafficCards(signal),
    card("wide", "Features", "what the model reads", about));

  let taught = null;
  repeat(4, signal, async () => {
    taught = await get("classes", { model: model.name }).catch(() => null);
    const reply = await get("memory", { model: model.name }).catch((error) => ({ error: error.message }));
    redraw(map, [reply, model.classes], () =>
      reply.error ? hint(`It cannot be shown: ${reply.error}.`) : memoryPlot(model, reply.points));
  });

  return (fresh) => {
    model = fresh;
    redraw(tiles, [{ ...model, mix: null }, taught], () => tileRow(model, taught));
    redraw(events, [model.open_events, model.blind, model.warming_up, model.counts], () => [
      blindness([model]), warmingUp(model),
      h("p", {}, link({ page: "events", model: model.name }, plural(model.open_events, "open event"))),
      irregular(model),
    ]);
    redraw(mix, [model.mix, model.classes, model.last_alarm_at], () => mixPlot(model));
    redraw(about, [model.features, model.left_out], () => features(model));
  };
}

function tileRow(model, taught) {
  const { accuracy, drift_alarms: alarms, last_alarm_at: alarmAt, trained_at: trainedAt } = model;
  const tile = (title, figure, ...notes) =>
    h("section", { class: "card tile" }, h("h2", {}, title), h("p", { class: "big" }, figure), notes);
  const interval = accuracy && h("div", { class: "interval" },
    h("i", { style: { left: offset(accuracy.low), width: offset(accuracy.high - accuracy.low) } }),
    h("b", { style: { left: offset(accuracy.estimate) } }));
  const unknown = model.method === "adaptive"
    ? "Keep answering: some questions are random checks, which measure it."
    : "Only the adaptive method estimates it.";
  const asked = model.readings ? percent(model.queries / model.readings, 2) : "none";
  const balance = model.tokens < 0
    ? `${count(Math.ceil(-model.tokens))} borrowed to get started`
    : `${count(Math.floor(model.tokens))} in hand`;
  const labels = taught && Object.values(taught.examples).reduce((sum, each) => sum + each, 0);
  return [
    accuracy
      ? tile("Estimated accuracy", percent(accuracy.estimate), interval,
          hint(`95% interval: ${percent(accuracy.low)} to ${percent(accuracy.high)}`))
      : tile("Estimated accuracy", "Not known", hint(unknown)),
    tile("Open questions", count(model.open_queries),
      hint(`Asked about ${asked} of ${plural(model.readings, "reading")}. The budget is ${percent(model.budget, 3)}, with ${balance}.`)),
    tile("Labels", taught ? `${count(labels)}${taught.more ? "+" : ""}` : "…",
      hint(trainedAt ? ["It last learned ", ago(trainedAt), `. The method is ${model.method}.`] : "Answer a question to start it off.")),
    tile("Drift alarms", count(alarms),
      hint(alarmAt && ["The last was ", ago(alarmAt), ". "],
        alarms ? "Fresh labels help most after one." : "No change in the readings has been flagged.")),
  ];
}

function warmingUp({ warming_up: { sources, until } }) {
  const named = Object.entries(until).map(([source, time]) => `${sourceName(source)} until ${moment(time)}`);
  const more = sources > named.length ? `; and ${count(sources - named.length)} more, sooner` : "";
  return sources > 0 && h("p", { class: "blind off" },
    h("strong", {}, "Warming up, and so raising no anomaly yet: "), `${named.join("; ")}${more}.`);
}

function irregular({ counts }) {
  const found = Object.entries(COUNTS).filter(([key]) => counts[key]);
  return found.length > 0 && hint(`So far: ${found.map(([key, what]) => `${what}, ${count(counts[key])}`).join("; ")}.`);
}

function features({ features: names, left_out: leftOut }) {
  const more = names.length - FEATURES_NAMED;
  const others = Object.entries(leftOut).map(([name, why]) => `${name} (${why})`);
  return [
    h("p", { class: "tags" }, names.slice(0, FEATURES_NAMED).map(code), more > 0 && `and ${count(more)} more`),
    others.length > 0 && hint(`Left out: ${others.join(", ")}.`),
  ];
}
