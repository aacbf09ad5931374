// One event, which a notification links to: what happened, what it is like, and what to do.

import { asked, link, problemLink } from "../base/address.js";
import { get } from "../base/api.js";
import { fill, h, hint, latest, redraw, repeat, table } from "../base/dom.js";
import { ago, between, inZone, minute, moment, percent, plural, sourceName, value } from "../base/format.js";
import { settle } from "../base/settling.js";
import { mayWrite } from "../frame/person.js";
import { evidenceChart, guess, isShowable, reviewedBy, sourceAt } from "../parts/detail.js";
import { ignoreButton } from "../parts/mutes.js";
import { responsesTo } from "../parts/responses.js";
import { sheet } from "../parts/sheet.js";
import { badges, causeOf, eventList, eventRow, lasted, titleOf } from "../parts/summaries.js";
import { outcomeOf } from "../saving/outcome.js";

export function eventPage(root, model, signal) {
  const about = { model: model.name, id: asked().id ?? "" };
  const [facts, signals, alike, history] = [1, 2, 3, 4].map(() => h("section", { class: "card" }));
  const [chart, figures] = [h("div"), h("div")];
  const refresh = latest(() => get("event", about), show);
  const outcome = outcomeOf(root, model.name, signal, refresh);
  const responses = responsesTo(about, outcome, () => model);
  const whole = [h("div", { class: "page" }, facts, fill(signals, h("h2", {}, "Signals"), chart, figures), alike, history),
    h("div", { class: "side" }, sheet("Your response", signal, responses.node, outcome.node))];
  let ignored = "";

  function show(event) {
    if (!isShowable(root, whole, event, "event")) return;
    if (`${event.ignored}` !== ignored) settle();
    ignored = `${event.ignored}`;
    redraw(facts, { ...event, lanes: null, trend: null, bands: null, alike: null, actions: null }, () => describe(event));
    redraw(chart, [event.lanes, event.closed_at, event.severity], () => evidenceChart(event));
    redraw(figures, [event.signals, event.features, event.closed_at, event.ignored], () => signalTable(event, outcome));
    redraw(alike, event.alike, earlier);
    redraw(history, event.actions, done);
    responses.show(event, {
      called: `the event on ${sourceName(event.source)}`, cause: causeOf(event),
      reviews: event.review ? [event.review] : [], names: event.alike.map((each) => each.review.label),
    });
  }

  repeat(2, signal, refresh);
  return (fresh) => (model = fresh);
}

function describe(event) {
  const { review, acknowledged, accepted, closed_at: closed, updated_at: updated, muted_until: muted } = event;
  return [
    h("div", { class: "heading" },
      h("h2", {}, link(sourceAt(event.model, event.source, event), h("bdi", {}, sourceName(event.source))), " · ", h("bdi", {}, titleOf(event))),
      h("span", { class: "badges" }, badges(event))),
    h("p", {}, causeOf(event)),
    hint("Began ", ago(event.since), `, at ${moment(event.since)}. `,
      updated && `Last updated at ${moment(updated)}. `,
      closed ? `Closed at ${moment(closed)} (${event.reason}), and ${lasted(event)}.` : "Still open.",
      acknowledged && [" Acknowledged by ", h("bdi", {}, acknowledged.by), "."], reviewedBy(review),
      accepted && [" Accepted by ", h("bdi", {}, accepted.by ?? "someone"), "."],
      muted && ` The source is muted until ${minute(muted)}.`,
      event.severity === "notice" && ` It is a notice, which pages nobody${event.held ? `: ${event.held}` : ""}.`),
    event.group && h("p", { class: "reason" }, "It is part of a problem: ", problemLink(event.group, h("bdi", {}, event.group.title)),
      `. Respond there to all ${plural(event.group.event_count, "event")} at once.`),
    review?.note && h("p", { class: "reason" }, h("bdi", {}, review.note)),
    !review?.label && guess(event),
  ];
}

function signalTable(event, outcome) {
  const told = new Map([...event.features.map((name) => [name, { name }]), ...event.signals.map((each) => [each.name, each])]);
  const offers = event.can_ignore.length > 0 && mayWrite();
  const rows = [...told.values()].map((each) =>
    h("tr", {}, h("th", { scope: "row" }, h("bdi", {}, each.name), each.rate && " (a second)"),
      h("td", {}, each.state ? h("bdi", {}, each.state) : value(each.value)), h("td", {}, expectation(each)),
      offers && h("td", { class: "buttons" }, ignoreButton(event.model, event.source, each.name, event.ignored.includes(each.name), outcome))));
  return [
    rows.length > 0 && table("Signals", ["Signal", "Value", "Expected", ...(offers ? ["On this source"] : [])], rows, { class: offers ? "offers" : null }),
    hint(link(sourceAt(event.model, event.source, event), "All signals of this source")),
  ];
}

function expectation({ low = null, high, peers, limit = null, reaches_at: reached }) {
  return [
    low !== null && `${between(low, high)}${peers ? `, as in ${peers} like sources` : ""}`,
    limit !== null && (reached ? `reaches ${value(limit)} about ${minute(reached)}` : `its limit is ${value(limit)}`),
  ].filter(Boolean).join("; ") || "–";
}

function earlier(events) {
  const detail = ({ likeness, review }) =>
    [likeness !== null && `${percent(likeness)} alike`, review.by, review.note].filter(Boolean).join(" · ");
  return [
    h("h2", {}, "Earlier events most like it"),
    events.length ? eventList("Earlier events", events.map((each) => eventRow(each, false, detail(each))))
      : hint("None that was reviewed. Name this one, and the next like it will show it here."),
  ];
}

function done(actions) {
  const rows = actions.toReversed().map(({ at, by, what, label, note }) =>
    h("tr", {}, [moment(at), by ?? "unsigned", inZone([what, label, note].filter(Boolean).join(" · "))].map((text) => h("td", {}, h("bdi", {}, text)))));
  return [h("h2", {}, "What was done"), rows.length ? table("What was done", ["When", "Who", "What"], rows) : hint("Nothing yet.")];
}
