// One problem: its sources on one time axis, where it likeliest began, and one response for all its events.

import { asked, link } from "../base/address.js";
import { get } from "../base/api.js";
import { h, hint, latest, redraw, repeat } from "../base/dom.js";
import { ago, count, moment, plural, sourceName, span } from "../base/format.js";
import { evidenceChart, guess, isShowable, reviewedBy, sourceAt } from "../parts/detail.js";
import { patternName } from "../parts/mutes.js";
import { responsesTo } from "../parts/responses.js";
import { sheet } from "../parts/sheet.js";
import { badges, eventList, eventRow } from "../parts/summaries.js";
import { walkBar } from "../parts/walk.js";
import { outcomeOf } from "../saving/outcome.js";

const [ORIGINS, SIGNALS, EVENTS, COLOURS] = [3, 3, 200, 8];

export function problemPage(root, model, signal) {
  const id = asked().id ?? "";
  const [facts, chart, events] = [1, 2, 3].map(() => h("section", { class: "card" }));
  const origins = h("section", { class: "card" });
  const refresh = latest(() => get("problem", { model: model.name, id }), show);
  const outcome = outcomeOf(root, model.name, signal, refresh);
  const responses = responsesTo({ model: model.name, problem: id }, outcome, () => model);
  const whole = [walkBar(id), h("div", { class: "page" }, facts, chart, events),
    h("div", { class: "side" }, sheet("Your response", signal, responses.node, outcome.node), origins)];

  function show(problem) {
    if (!isShowable(root, whole, problem, "problem")) return;
    redraw(facts, { ...problem, lanes: null, origins: null }, () => describe(problem));
    redraw(chart, [problem.lanes, problem.closed_at, problem.sources.length], () => overlay(problem));
    redraw(origins, [problem.origins, problem.has_origin], () => whereItBegan(problem));
    redraw(events, problem.events, (all) => [
      h("h2", {}, "Events", h("small", {}, count(all.length))),
      eventList("Events", all.slice(0, EVENTS).map((each) => eventRow(each, false))),
      all.length > EVENTS && hint(`And ${count(all.length - EVENTS)} more. A response here is for those too.`),
    ]);
    responses.show(problem, {
      called: `the problem's ${plural(problem.event_count, "event")}`, cause: problem.title, source: problem.sources[0],
      reviews: problem.events.map(({ review }) => review).filter(Boolean), names: [],
    });
  }

  repeat(2, signal, refresh);
  return (fresh) => (model = fresh);
}

function describe(problem) {
  const { title, since, closed_at: closed, acknowledged, review, changes, events } = problem;
  const guessed = events.find((each) => each.why && !each.review?.label);
  return [
    h("div", { class: "heading" }, h("h2", {}, h("bdi", {}, title)), h("span", { class: "badges" }, badges(problem))),
    hint("Began ", ago(since), `, at ${moment(since)}. `, closed ? `Closed at ${moment(closed)}.` : "Still open.",
      acknowledged && [" Acknowledged by ", h("bdi", {}, acknowledged.by), "."], reviewedBy(review)),
    review?.note && h("p", { class: "reason" }, h("bdi", {}, review.note)),
    guessed && guess(guessed),
    changes.map(({ source, change_from: from, change_until: until, note }) => h("p", { class: "reason" },
      "A change was announced for ", h("bdi", {}, patternName(source)), `, ${span(from, until, true)}`, note && [": ", h("bdi", {}, note)])),
  ];
}

const colourIn = ({ sources }) => (source) => `--line-${sources.indexOf(source) % COLOURS}`;

const sourceChip = (problem, source) => h("span", { class: "chip", style: { "--colour": `var(${colourIn(problem)(source)})` } },
  link(sourceAt(problem.model, source, problem), h("bdi", {}, sourceName(source))));

function overlay(problem) {
  const drawn = problem.sources.filter((name) => problem.lanes.some(({ lines }) => lines.some(({ source }) => source === name)));
  const more = problem.sources.length - drawn.length;
  return [
    h("div", { class: "titled" }, h("h2", {}, "Signals"), drawn.length > 0 && h("ul", { class: "legend", "aria-label": "Sources drawn" },
      drawn.map((source) => h("li", {}, sourceChip(problem, source))), more > 0 && h("li", {}, `and ${count(more)} not drawn`))),
    evidenceChart(problem, colourIn(problem)),
  ];
}

function whereItBegan(problem) {
  const rows = problem.origins.slice(0, ORIGINS).map(({ source, reason, signals }) =>
    h("li", {}, h("strong", {}, sourceChip(problem, source)), reason && h("p", {}, `I${reason.slice(1)}.`),
      signals.slice(0, SIGNALS).map((text) => h("small", {}, h("bdi", {}, text)))));
  const title = problem.origins.length > 1 ? "Likeliest origin" : "Source";
  return [h("h2", {}, title), !problem.has_origin && hint("No source stands out."), h("ol", { class: "origins", "aria-label": title }, rows)];
}
