// One source: its signals, events and labels on one time axis, where a range can be named.

import { address, amend, asked, filled } from "./address.js";
import { get } from "./api.js";
import { blindness } from "./blind.js";
import { classButtons, keysFor, otherClass } from "./choices.js";
import { button, code, fill, h, hint, latest, notice, redraw, repeat, table } from "./dom.js";
import { choiceFilter, textFilter } from "./filters.js";
import { chip, colour, moment, plural, sourceName, span } from "./format.js";
import { keyed, settle } from "./input.js";
import { changeControl, changeList, ignoredList, muteControl, muteList } from "./mutes.js";
import { outcomeOf } from "./outcome.js";
import { rangeMark, rangePicker } from "./range.js";
import { badge, eventList, eventRow, stateNote, titleOf } from "./summaries.js";

const HOURS = [["6", "6 hours"], ["1", "1 hour"], ["24", "1 day"], ["168", "1 week"]];

export function sourcePage(root, model, signal) {
  const name = asked().source ?? "";
  const about = () => filled({ page: "source", model: model.name, source: name, hours: asked().hours, to: asked().to });
  const ask = (path, more) => get(path, (({ page, ...fields }) => fields)({ ...about(), ...more }));
  const [heading, blind, chart, panel, mutes] = [1, 2, 3, 4, 5].map(() => h("div"));
  const lists = h("div", { class: "page" });
  let [known, signals, picker] = [null, null, null];

  // The marks keep to the span that the signals were read for.
  const refresh = latest(() => ask("source", signals?.to && { to: signals.to }), show);
  const read = latest(() => {
    fill(chart, notice("Reading its signals from Kafka…"));
    [signals, picker] = [null, null];
    drawPanel();
    return ask("signals", asked().signal && { signal: asked().signal });
  }, (reply) => ((signals = reply), drawChart(), refresh()));
  const outcome = outcomeOf(root, model.name, signal, ({ path, of }) => (path === "ranges" && !of && picker?.clear(), refresh()));

  function show(reply) {
    redraw(heading, [reply.error, reply.state, reply.since, reply.until], () => h("div", { class: "heading" },
      h("h2", {}, h("bdi", {}, sourceName(name))),
      reply.error ? hint(`${reply.error}.`) : h("span", { class: "badges" }, badge(reply.state), h("small", {}, stateNote(reply)))));
    if (reply.error) return;
    known = reply;
    redraw(mutes, [known.mutes, known.changes, known.ignored], ([muted, changes, ignored]) => (settle(), [
      muteList(muted, outcome) || muteControl(model.name, name, outcome),
      changeList(changes, outcome) || changeControl(model.name, name, outcome),
      ignoredList(model.name, name, ignored, outcome),
    ]));
    redraw(lists, [known.past, known.ranges, known.labels, known.left_out], () => marksListed(model, known));
    picker?.chart.mark(known.past.map((event) => ({
      from: event.since, to: event.closed_at ?? known.to, text: titleOf(event),
      colour: event.severity !== "notice" && event.review?.what !== "false" ? "var(--state-i)" : "var(--faint)",
      href: address({ page: "event", model: model.name, id: event.id }),
    })), "Events");
    picker?.chart.mark([
      ...known.ranges.map(rangeMark(model)),
      ...known.labels.map(({ timestamp, label }) => ({ from: timestamp, text: label, colour: colour(model, label) })),
    ], "Labels");
  }

  function drawChart() {
    const { error, trend, from, to, sampled, more_signals: more } = signals;
    picker = trend && rangePicker(trend, drawPanel, { ends: [from, to], rows: ["Events", "Labels"] });
    drawPanel();
    if (error) return fill(chart, notice("The signals cannot be shown", hint(`The cause: ${error}.`), button("Try again", read)));
    fill(chart, picker?.chart.node ?? notice("No readings", hint("Kafka has none of these signals in this time: they have expired, or never came. ",
      code("siameseduo teach"), " takes ranges from a file.")),
    hint(`${span(from, to)}. `, sampled && "The topic is large, so only stretches of it were read: a shorter time shows more. ",
      more > 0 && `${plural(more, "more signal")} can be found by name.`));
  }

  const chosen = hint();
  function drawPanel() {
    const choose = (label) => outcome.save(...picker.edit(model.name, name, label, known?.ranges ?? []));
    fill(chosen, picker?.ends && span(...picker.ends));
    redraw(panel, [Boolean(picker), Boolean(picker?.ends)], ([canChoose, hasChosen]) => (settle(), hasChosen
      ? [h("h2", {}, "What was this time range?"), chosen, picker.sliders,
         h("div", { class: "choices" }, classButtons(model, keysFor(model.classes), {}, choose)), otherClass(model, choose),
         keyed("Escape", "Cancel", picker.clear)]
      : canChoose && [hint("An incident was missed? Drag across it, and name it."), keyed("R", "Time range", picker.start)]));
  }

  function move(steps) {
    if (!signals?.from) return;
    const [from, to] = [signals.from, signals.to].map(Date.parse);
    amend({ to: new Date(to + steps * (to - from)).toISOString() });
    read();
  }

  fill(root,
    h("div", { class: "page" },
      h("section", { class: "card" }, heading, blind, h("div", { class: "filters" },
        choiceFilter("hours", "Time shown", HOURS, read),
        button("Earlier", () => move(-0.5)), button("Later", () => move(0.5)), button("Latest", () => (amend({ to: null }), read())),
        textFilter("signal", "Signal", read)), chart),
      lists),
    h("section", { class: "card answer", "aria-label": "Your response" }, panel, mutes, outcome.node));
  read();
  repeat(3, signal, refresh);
  return (fresh) => redraw(blind, (model = fresh).blind, () => blindness([model]));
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
      rows.length ? table("Labels", ["Label", "When"], rows) : hint("None."),
      more > 0 && hint(`${plural(more, "older event or label")} left out: choose a shorter time.`)),
  ];
}
