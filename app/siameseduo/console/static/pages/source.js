// One source: how it stands, its signals over any time, and its events and labels. A missed incident is named here.

import { address, asked } from "../base/address.js";
import { get } from "../base/api.js";
import { code, fill, h, hint, latest, redraw, repeat, table } from "../base/dom.js";
import { chip, colour, moment, plural, sourceName, span } from "../base/format.js";
import { keyed } from "../base/keys.js";
import { settle } from "../base/settling.js";
import { rangeMark } from "../charts/range.js";
import { classButtons, keysOf, otherClass } from "../labelling/choices.js";
import { showBlindness } from "../parts/blind.js";
import { lastHeard, stateBadge, stateNote, troubleList } from "../parts/health.js";
import { changeButton, changeList, muteButton, muteList } from "../parts/mutes.js";
import { sheet } from "../parts/sheet.js";
import { signalList } from "../parts/signal-list.js";
import { sourceChart } from "../parts/source-chart.js";
import { eventList, eventRow, titleOf } from "../parts/summaries.js";
import { outcomeOf } from "../saving/outcome.js";

export function sourcePage(root, model, signal) {
  const name = asked().source ?? "";
  const [heading, blind, aside, naming] = [h("div"), h("div", { class: "warnings" }), h("div"), h("div", { class: "panel" })];
  const [lists, chosen] = [h("div", { class: "page" }), hint()];
  let known = null;

  const chart = sourceChart(model.name, name, signal, { chose: showNaming, drawn: () => (showMarks(), signals.tick()), moved: () => refresh() });
  // The marks keep to the span that the chart has.
  const refresh = latest(() => get("source", { model: model.name, source: name, ...chart.span() }), show);
  const outcome = outcomeOf(root, model.name, signal, ({ path, of }) => {
    if (path === "ranges" && !of) chart.picker?.clear();
    return Promise.all([refresh(), signals.load()]);
  });
  const signals = signalList(model.name, name, outcome, chart);

  function show(reply) {
    if (reply.error) return known || fill(heading, h("div", { class: "heading" }, h("h2", {}, h("bdi", {}, sourceName(name))), hint(`${reply.error}.`)));
    known = reply;
    redraw(heading, { ...known, past: null, from: null, to: null }, () => describe(known));
    const before = aside.textContent;
    redraw(aside, [known.mutes, known.changes, known.rules], () => [muteList(known.mutes, outcome), changeList(known.changes, outcome),
      known.rules.length > 0 && h("p", { class: "tags" }, "Rules: ", known.rules.map(code))]);
    if (aside.textContent !== before) settle();
    redraw(lists, [known.past, known.ranges, known.labels, known.left_out], () => marksListed(model, known));
    showMarks();
    chart.follow(known.last_reading_at);
  }

  function showMarks() {
    if (!known) return;
    chart.picker?.chart.mark(known.past.map((event) => ({
      from: event.since, to: event.closed_at ?? known.to, text: titleOf(event),
      colour: event.review?.what === "false" ? "var(--faint)" : `var(--${event.severity})`,
      href: address({ page: "event", model: model.name, id: event.id }),
    })), "Events");
    chart.picker?.chart.mark([
      ...known.ranges.map(rangeMark(model)),
      ...known.labels.map(({ timestamp, label }) => ({ from: timestamp, text: label, colour: colour(model, label) })),
    ], "Labels");
  }

  function showNaming() {
    const ends = chart.picker?.ends;
    const choose = (label) => outcome.save(...chart.picker.edit(model.name, name, label, known?.ranges ?? []));
    fill(chosen, ends && span(...ends));
    redraw(naming, Boolean(ends), () => (settle(), ends && [
      h("h2", {}, "What was this time range?"), chosen, chart.picker.sliders,
      h("div", { class: "choices" }, classButtons(model, keysOf(model), {}, choose)), otherClass(model, choose),
      h("div", { class: "actions" }, keyed("Z", "Zoom in", () => chart.showRange(...chart.picker.ends.map((each) => new Date(each)))),
        keyed("Escape", "Cancel", () => chart.picker.clear())),
    ]));
  }

  const actions = h("div", { class: "buttons-row writes" }, muteButton(model.name, () => name, outcome), changeButton(model.name, name, outcome),
    keyed("R", "Name a time range", () => chart.picker?.start(), { title: "Or drag across the chart" }));
  fill(root, blind, h("section", { class: "card wide" }, heading, actions, aside),
    h("div", { class: "page" }, chart.node, lists),
    h("div", { class: "side" }, sheet("Your response", signal, naming, outcome.node), signals.node));
  repeat(3, signal, () => Promise.all([refresh(), signals.load()]));
  return (fresh) => showBlindness(blind, [(model = fresh)]);
}

function describe(source) {
  return [
    h("div", { class: "heading" }, h("h2", {}, h("bdi", {}, sourceName(source.name))),
      h("span", { class: "badges" }, stateBadge(source), h("small", {}, stateNote(source)))),
    troubleList(source),
    source.last_reading_at && hint("Last heard ", lastHeard(source)),
  ];
}

function marksListed(model, { past, ranges, labels, left_out: more }) {
  const rows = [
    ...ranges.map(({ label, from, to }) => [label, span(from, to)]),
    ...labels.map(({ label, timestamp }) => [label, moment(timestamp)]),
  ].map(([label, when]) => h("tr", {}, h("th", { scope: "row" }, chip(model, label)), h("td", {}, when)));
  return [
    h("section", { class: "card" }, h("h2", {}, "Events", h("small", {}, "in this time")),
      past.length ? eventList("Events", past.map((each) => eventRow(each, false))) : hint("None.")),
    h("section", { class: "card" }, h("h2", {}, "Labels", h("small", {}, "in this time")),
      rows.length ? table("Labels", ["Label", "When"], rows) : hint("None. If an incident was missed, drag across the chart and name it."),
      more > 0 && hint(`${plural(more, "older event or label")} left out: choose a shorter time.`)),
  ];
}
