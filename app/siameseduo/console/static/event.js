// One event, which a notification links to: what happened, what it is like, and what to do.

import { asked, eventLink, link, sourceLink } from "./address.js";
import { get } from "./api.js";
import { code, fill, h, hint, latest, notice, redraw, repeat, table } from "./dom.js";
import { ago, FEED, moment, percent, sourceName, value } from "./format.js";
import { keyed, settle, showDialog } from "./input.js";
import { ignoreButton, muteControl } from "./mutes.js";
import { outcomeOf } from "./outcome.js";
import { badges, causeOf, eventList, eventRow, lasted, titleOf } from "./summaries.js";
import { trendChart } from "./trend.js";

const LEVEL = /:(mean|min|max|\d+)$/; // a window's summaries that are in the signal's own units

export function eventPage(root, model, signal) {
  const about = { model: model.name, id: asked().id ?? "" };
  const [facts, signals, alike, history] = [1, 2, 3, 4].map(() => h("section", { class: "card" }));
  const [buttons, accepting, muting] = [h("div", { class: "verdicts" }), h("div"), h("div")];
  const refresh = latest(() => get("event", about), show);
  const outcome = outcomeOf(root, model.name, signal, refresh);
  const respond = h("section", { class: "card answer", "aria-label": "Your response" }, buttons, accepting, muting, outcome.node);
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
    if (reply.version !== event?.version || reply.can_accept !== event.can_accept || `${reply.ignored}` !== `${event.ignored}`) settle();
    event = reply;
    redraw(facts, { ...event, trend: null, alike: null, actions: null }, () => describe(event));
    redraw(signals, [event.trend, event.signals, event.closed_at, event.ignored], () => evidence(event, outcome));
    redraw(alike, event.alike, earlier);
    redraw(history, event.actions, done);
    redraw(buttons, [event.review, Boolean(event.acknowledged) && !event.needs_attention], responses);
    redraw(accepting, event.can_accept, (can) => can && h("span", { class: "mute" }, keyed("C", "Accept as usual", accept)));
    redraw(muting, event.muted_until, (until) => until
      ? hint(sourceLink(model.name, event.source, "The source is muted"), ` until ${moment(until)}.`)
      : event.source !== FEED && muteControl(model.name, event.source, outcome));
  }

  function review(seen, verdict, label, note) {
    const message = { ...about, verdict, label, note, if_version: seen.version };
    const what = verdict ? `as ${verdict}${label ? `, named ${label}` : ""}` : "as not reviewed";
    outcome.save("reviews", message, `the event on ${sourceName(seen.source)} ${what}`);
  }

  function name() {
    const seen = event;
    const names = new Set([...seen.alike.map((each) => each.review.label), ...model.classes].filter(Boolean));
    const label = h("input", { maxlength: 256, list: "names", autocomplete: "off", autofocus: true, value: seen.review?.label });
    const note = h("input", { maxlength: 2000, autocomplete: "off", value: seen.review?.note });
    const verdict = seen.review?.what ?? "real";
    function onsubmit(sent) {
      sent.preventDefault();
      close();
      review(seen, verdict, label.value.trim() || null, note.value.trim() || null);
    }
    const close = showDialog("Name this event", hint("Later events that are like it carry its name and note."),
      h("form", { class: "naming", onsubmit },
        h("label", {}, "Name", label), h("datalist", { id: "names" }, [...names].map((each) => h("option", { value: each }))),
        h("label", {}, "Note", note),
        h("div", { class: "actions" }, h("button", { class: "primary" }, `Save as ${verdict}`), keyed("Escape", "Cancel", () => close()))));
  }

  function accept() {
    const what = `the event on ${sourceName(event.source)} as accepted`;
    const close = showDialog("Accept this as usual?", h("p", {}, causeOf(event)),
      hint("The event closes, and what these signals now do raises nothing from here on. Accept a change that was meant, and never a fault."),
      h("div", { class: "actions" },
        keyed("Y", "Accept", () => (close(), outcome.save("acceptances", about, what)), { class: "primary" }),
        keyed("Escape", "Cancel", () => close())));
  }

  function responses([given, isAcknowledged]) {
    const verdict = (key, text, what) => keyed(key, text, () =>
      given?.what === what || review(event, what, null, given?.note), { "aria-pressed": String(given?.what === what) });
    const acknowledge = () => isAcknowledged || outcome.save("acknowledgements", about, `the event on ${sourceName(event.source)} as acknowledged`);
    return [
      keyed("A", isAcknowledged ? "Acknowledged" : "Acknowledge", acknowledge, { class: isAcknowledged ? "ack" : "ack primary", "aria-pressed": String(isAcknowledged) }),
      verdict("R", "Real", "real"), verdict("F", "False", "false"), keyed("N", "Name", name),
      keyed("T", "Take back", () => review(event, null), { disabled: !given, title: "Take the review back" }),
    ];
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
    rows.length > 0 && table("Signals", ["Signal", "Value", "Expected", ...(event.can_ignore.length ? ["On this source"] : [])], rows),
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
