// One problem: where it likeliest began, its events, and one response for them all.

import { asked, link, sourceLink } from "./address.js";
import { get } from "./api.js";
import { fill, h, hint, latest, notice, redraw, repeat, table } from "./dom.js";
import { ago, count, moment, plural, sourceName, span } from "./format.js";
import { outcomeOf } from "./outcome.js";
import { responsesTo } from "./responses.js";
import { badges, eventList, eventRow } from "./summaries.js";

const [ORIGINS, SIGNALS, EVENTS] = [3, 3, 200];

export function problemPage(root, model, signal) {
  const id = asked().id ?? "";
  const [facts, origins, events] = [1, 2, 3].map(() => h("section", { class: "card" }));
  const refresh = latest(() => get("problem", { model: model.name, id }), show);
  const outcome = outcomeOf(root, model.name, signal, refresh);
  const responses = responsesTo({ model: model.name, problem: id }, outcome, () => model);
  const whole = [h("div", { class: "page" }, facts, origins, events),
    h("section", { class: "card answer", "aria-label": "Your response" }, responses.node, outcome.node)];

  function show(problem) {
    if (problem.status === 404 || (problem.error && !facts.isConnected)) {
      const title = problem.status === 404 ? "No such problem" : "The problem cannot be shown";
      return fill(root, h("section", { class: "card wide" }, notice(title, hint(`The cause: ${problem.error}.`), link({ page: "events" }, "All events"))));
    }
    if (problem.error) return; // the frame says so
    if (!facts.isConnected) fill(root, whole);
    redraw(facts, { ...problem, origins: null, events: null }, describe);
    redraw(origins, [problem.origins, problem.has_origin], () => whereItBegan(problem));
    redraw(events, problem.events, (all) => [
      h("h2", {}, "Events", h("small", {}, count(all.length))),
      eventList("Events", all.slice(0, EVENTS).map((each) => eventRow(each, false))),
      all.length > EVENTS && hint(`And ${count(all.length - EVENTS)} more. A response here is for those too.`),
    ]);
    responses.show(problem, `the problem's ${plural(problem.event_count, "event")}`, problem.title, []);
  }

  repeat(1.5, signal, refresh);
  return (fresh) => (model = fresh);
}

function describe(problem) {
  const { title, since, closed_at: closed, acknowledged, review, changes } = problem;
  return [
    h("div", { class: "heading" }, h("h2", {}, h("bdi", {}, title)), h("span", { class: "badges" }, badges(problem))),
    hint("Began ", ago(since), `, at ${moment(since)}. `, closed ? `Closed at ${moment(closed)}.` : "Still open.",
      acknowledged && [" Acknowledged by ", h("bdi", {}, acknowledged.by), "."]),
    review?.note && h("p", { class: "reason" }, h("bdi", {}, review.note)),
    changes.map(({ source, change_from: from, change_until: until, note }) => h("p", { class: "reason" },
      "A change was announced for ", h("bdi", {}, source), `, ${span(from, until)}`, note && [": ", h("bdi", {}, note)])),
  ];
}

function whereItBegan({ model, origins, has_origin: standsOut }) {
  const rows = origins.slice(0, ORIGINS).map(({ source, reason, signals }) => h("tr", {},
    h("th", { scope: "row" }, sourceLink(model, source, h("bdi", {}, sourceName(source)))),
    h("td", { class: "long" }, signals.slice(0, SIGNALS).join("; "), h("small", {}, reason))));
  return [h("h2", {}, "Likeliest origin"), standsOut ? table("Likeliest origin", ["Source", "What it did"], rows) : hint("No source stands out.")];
}
