// One event, which a notification links to: what happened, what it is like, and what to do.

import { asked, eventLink, link, problemLink, sourceLink } from "./address.js";
import { get } from "./api.js";
import { code, fill, h, hint, latest, notice, redraw, repeat, table } from "./dom.js";
import { ago, FEED, moment, percent, plural, sourceName, value } from "./format.js";
import { settle } from "./input.js";
import { ignoreButton, muteControl } from "./mutes.js";
import { outcomeOf } from "./outcome.js";
import { responsesTo } from "./responses.js";
import { badges, causeOf, eventList, eventRow, lasted, titleOf } from "./summaries.js";
import { trendChart } from "./trend.js";

const LEVEL = /:(mean|min|max|\d+)$/; // a window's summaries that are in the signal's own units

export function eventPage(root, model, signal) {
  const about = { model: model.name, id: asked().id ?? "" };
  const [facts, signals, alike, history] = [1, 2, 3, 4].map(() => h("section", { class: "card" }));
  const muting = h("div");
  const refresh = latest(() => get("event", about), show);
  const outcome = outcomeOf(root, model.name, signal, refresh);
  const responses = responsesTo(about, outcome, () => model);
  const respond = h("section", { class: "card answer", "aria-label": "Your response" }, responses.node, muting, outcome.node);
  const whole = [h("div", { class: "page" }, facts, signals, alike, history), respond];
  let event = null;

  function show(reply) {
    if (reply.status === 404 || (reply.error && !event)) {
      event = null;
      const title = reply.status === 404 ? "No such event" : "The event cannot be shown";
      return fill(root, h("section", { class: "card wide" }, notice(title, hint(`The cause: ${reply.error}.`), link({ page: "events" }, "All events"))));
    }
    if (reply.error) return; // the frame says so
    if (!event) fill(root, whole);
    if (`${reply.ignored}` !== `${event?.ignored}`) settle();
    event = reply;
    redraw(facts, { ...event, trend: null, alike: null, actions: null }, () => describe(event));
    redraw(signals, [event.trend, event.signals, event.closed_at, event.ignored], () => evidence(event, outcome));
    redraw(alike, event.alike, earlier);
    redraw(history, event.actions, done);
    responses.show(event, `the event on ${sourceName(event.source)}`, causeOf(event), event.alike.map((each) => each.review.label));
    redraw(muting, event.muted_until, (until) => until
      ? hint(sourceLink(model.name, event.source, "The source is muted"), ` until ${moment(until)}.`)
      : event.source !== FEED && muteControl(model.name, event.source, outcome));
  }

  repeat(1.5, signal, refresh);
  return (fresh) => (model = fresh);
}

function describe(event) {
  const { review, acknowledged, accepted, closed_at: closed, updated_at: updated } = event;
  return [
    h("div", { class: "heading" },
      h("h2", {}, sourceLink(event.model, event.source, h("bdi", {}, sourceName(event.source))), " · ", h("bdi", {}, titleOf(event))),
      h("span", { class: "badges" }, badges(event))),
    h("p", {}, causeOf(event)),
    hint("Began ", ago(event.since), `, at ${moment(event.since)}. `,
      updated && `Last updated at ${moment(updated)}. `,
      closed ? `Closed at ${moment(closed)} (${event.reason}), and ${lasted(event)}.` : "Still open.",
      acknowledged && [" Acknowledged by ", h("bdi", {}, acknowledged.by), "."],
      accepted && [" Accepted by ", h("bdi", {}, accepted.by ?? "someone"), "."],
      event.severity === "notice" && ` It is a notice, which pages nobody${event.held ? `: ${event.held}` : ""}.`),
    event.group && h("p", { class: "reason" }, "It is part of a problem: ", problemLink(event.group, h("bdi", {}, event.group.title)),
      `. Respond there to all ${plural(event.group.event_count, "event")} at once.`),
    review?.note && h("p", { class: "reason" }, h("bdi", {}, review.note)),
    event.like && !review && h("p", { class: "reason" }, "It is like ", eventLink({ ...event, id: event.like }, "an earlier event"),
      event.note ? [": ", h("bdi", {}, event.note)] : "."),
  ];
}

function evidence(event, outcome) {
  const told = new Map([...event.features.map((name) => [name, { name }]), ...event.signals.map((each) => [each.name, each])]);
  const rows = [...told.values()].map((each) =>
    h("tr", {}, h("th", { scope: "row" }, h("bdi", {}, each.name), each.rate && " (a second)"),
      h("td", {}, each.state ? h("bdi", {}, each.state) : value(each.value)), h("td", {}, expectation(each)),
      event.can_ignore.length > 0 && h("td", { class: "buttons" },
        ignoreButton(event.model, event.source, each.name, event.ignored.includes(each.name), outcome))));
  const [trend, bands] = event.trend ? withBands(event) : [];
  const chart = trend && trendChart(trend, { bands });
  chart?.mark([
    { from: event.since, to: event.closed_at ?? trend.timestamps.at(-1), colour: "var(--bad)" },
    { from: event.timestamp, text: "opened" },
  ]);
  return [
    h("h2", {}, "Signals", bands?.size > 0 && h("small", {}, "the grey band is what was expected")),
    chart ? chart.node : hint("No trend was kept. The setting ", code("trend"), " is the seconds kept before an event."),
    rows.length > 0 && table("Signals", ["Signal", "Value", "Expected", ...(event.can_ignore.length ? ["On this source"] : [])],
      rows, { class: event.can_ignore.length ? "offers" : null }),
    hint(link({ page: "source", model: event.model, source: event.source, to: event.closed_at }, "All signals of this source")),
  ];
}

function expectation({ low = null, high, peers, limit = null, reaches_at: reached }) {
  return [
    low !== null && `${value(low)} to ${value(high)}${peers ? `, as in ${peers} like sources` : ""}`,
    limit !== null && (reached ? `reaches ${value(limit)} about ${moment(reached).slice(0, -3)}` : `its limit is ${value(limit)}`),
  ].filter(Boolean).join("; ") || "–";
}

/** A running total is shown as its rise, since that is what its band is of. */
function withBands({ trend, signals, bands: usual }) {
  const [times, shown, bands] = [trend.timestamps.map(Date.parse), [], new Map()];
  const rise = (each, at, all) =>
    at && each !== null && all[at - 1] !== null && each >= all[at - 1] ? 1000 * (each - all[at - 1]) / (times[at] - times[at - 1]) : null;
  for (const [own, values] of Object.entries(trend.signals)) {
    const told = signals.find(({ name }) => name === own || name === own.replace(LEVEL, ""));
    const title = told?.rate ? `${own}, a second` : own;
    shown.push([title, told?.rate ? values.map(rise) : values]);
    if (told && usual[told.name].length) bands.set(title, usual[told.name]);
  }
  return [{ ...trend, signals: Object.fromEntries(shown) }, bands];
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
    h("tr", {}, [moment(at), by ?? "unsigned", [what, label, note].filter(Boolean).join(" · ")].map((text) => h("td", {}, h("bdi", {}, text)))));
  return [h("h2", {}, "What was done"), rows.length ? table("What was done", ["When", "Who", "What"], rows) : hint("Nothing yet.")];
}
