// One event, which a notification links to.

import { call, get } from "./api.js";
import { announce, button, fill, h, hint, notice, redraw, repeat, table } from "./dom.js";
import { moment, sourceName, value } from "./format.js";
import { trendChart } from "./trend.js";

export const eventLink = (model, id, ...text) =>
  h("a", { href: `#${new URLSearchParams({ page: "event", model, id })}` }, text);

export function eventPage(root, model, signal, id) {
  const about = { model: model.name, id: id ?? "" };
  const [facts, history, outcome] = [h("div"), h("div"), h("p", { role: "alert" })];
  const [label, note] = [h("input", { maxlength: 256 }), h("input", { maxlength: 2000 })];
  const person = () => document.getElementById("person").value.trim() || "console";
  let filled = false;

  async function refresh() {
    try {
      const event = await get("event", about);
      if (!filled) [label.value, note.value] = [event.review?.label ?? "", event.review?.note ?? ""];
      filled = true;
      actions.hidden = false;
      redraw(facts, { ...event, actions: null }, () => describe(event));
      redraw(history, event.actions, done);
    } catch (error) {
      if (error.status !== 404) return;
      actions.hidden = true;
      redraw(facts, null, () => notice("No such event", hint(`${error.message}.`)));
    }
  }
  async function send(path, fields) {
    try {
      await call("POST", path, { ...about, ...fields });
      fill(outcome);
      announce("Saved");
    } catch (error) {
      fill(outcome, `Not saved: ${error.message}.`);
    }
  }
  const review = (verdict) => () => send("reviews", {
    verdict, labelled_by: person(),
    ...(verdict && { label: label.value.trim() || null, note: note.value.trim() || null }),
  });
  const actions = h("section", { class: "card wide", hidden: true },
    h("h2", {}, "Was it real?"),
    h("div", { class: "filters" }, h("label", {}, "Name ", label), h("label", {}, "Note ", note)),
    h("div", { class: "actions" },
      button("Real", review("real")), button("False", review("false")), button("Take back", review(null)),
      button("Acknowledge", () => send("acknowledgements", { acknowledged_by: person() }))),
    outcome, history);
  fill(root, h("section", { class: "card wide" }, facts), actions);
  repeat(1.5, signal, refresh);
}

function describe(event) {
  const name = event.label && event.label !== event.type ? `: ${event.label}` : "";
  const end = event.closed_at ? `Closed ${moment(event.closed_at)}: ${event.reason}.` : "Still open.";
  const rows = event.signals.map((each) =>
    h("tr", {}, h("th", { scope: "row" }, h("bdi", {}, each.name), each.rate && " (a second)"),
      h("td", {}, value(each.value)), h("td", {}, `${value(each.low)} to ${value(each.high)}`)));
  return [
    h("h2", {}, h("bdi", {}, sourceName(event.source)), ` · ${event.type}`, h("bdi", {}, name)),
    hint(`Since ${moment(event.since)}. ${end}`, event.status !== "raised" && ` Not raised: ${event.status}.`),
    event.like && h("p", {}, "It is like ", eventLink(event.model, event.like, "an earlier event"),
      event.note ? [": ", h("bdi", {}, event.note)] : "."),
    event.trend && trendChart(event, () => {}, "opened").node,
    rows.length > 0 && table("Signals", ["Signal", "When it opened", "Expected"], rows),
    event.features.length > 0 && hint(`Not moving: ${event.features.join(", ")}.`),
  ];
}

function done(actions) {
  const rows = actions.map(({ at, by, what, label, note }) =>
    h("tr", {}, [moment(at), by, what, label, note].map((text) => h("td", {}, h("bdi", {}, text)))));
  return rows.length > 0 && table("What was done", ["When", "Who", "What", "Name", "Note"], rows);
}
