// The Events page: what is open, the unacknowledged first, and then the history. A problem is one row.

import { amend, asked, filled, link } from "./address.js";
import { get } from "./api.js";
import { blindness } from "./blind.js";
import { fill, h, hint, latest, notice, redraw, repeat } from "./dom.js";
import { choiceFilter, pager, pattern, textFilter } from "./filters.js";
import { count } from "./format.js";
import { eventList, eventRow, problemRow, TYPES } from "./summaries.js";

const PAGE = 50;
const FILTERS = ["source", "name", "type", "verdict", "since", "severity"];

export function eventsPage(root, models, signal) {
  const [blind, lists] = [h("div", { class: "warnings" }), h("div", { class: "page" })];
  const load = latest(() => {
    const { model, source, name, type, verdict, since, severity, offset } = asked();
    const fields = { model, source: pattern(source), name, type, verdict, since, severity, offset };
    return get("events", filled({ ...fields, order: "attention", grouped: true, limit: PAGE }));
  }, (reply) => redraw(lists, [reply, asked(), models.map(({ blind: causes }) => causes)], () => draw(reply)));

  function draw({ error, events, matching, open, notices, open_notices: noticed }) {
    if (error) return h("section", { class: "card" }, notice("The events cannot be shown", hint(`The cause: ${error}.`)));
    const [from, isFiltered] = [+(asked().offset ?? 0), FILTERS.some((name) => asked()[name])];
    const card = (title, number, some, none) => (some.length > 0 || !from) && h("section", { class: "card" },
      h("h2", {}, title, h("small", {}, count(number))),
      some.length ? eventList(title, some.map((each) => each.group ? problemRow(each.group, models.length > 1) : eventRow(each, models.length > 1)))
        : hint(number ? "They follow the open ones." : isFiltered ? "None match the filters." : none));
    const isBlind = models.some((each) => each.blind.length);
    return [
      card("Open", open, events.filter((each) => !each.closed_at), isBlind ? "None has been raised, but see above." : "None."),
      noticed > 0 && !from && h("section", { class: "card" },
        h("h2", {}, "Notices", h("small", {}, `${count(noticed)} open; they page nobody`)),
        eventList("Notices", notices.map((each) => eventRow(each, models.length > 1))),
        noticed > notices.length && hint(link({ ...asked(), page: "events", severity: "notice" }, "All notices"))),
      card("History", matching - open, events.filter((each) => each.closed_at), "An event comes here when it closes."),
      pager(from, events.length, matching, PAGE, (offset) => (amend({ offset }), scrollTo(0, 0), load())),
    ];
  }

  fill(root, blind, h("div", { class: "filters", role: "search" },
    textFilter("source", "Source", load), textFilter("name", "Name", load),
    choiceFilter("type", "Type", [["", "Any type"], ...TYPES], load),
    choiceFilter("verdict", "Review", [["", "Any review"], ["none", "Not reviewed"], ["real", "Real"], ["false", "False"]], load),
    choiceFilter("since", "Time", [["", "Any time"], ["1h", "Last hour"], ["1d", "Last day"], ["7d", "Last week"], ["30d", "Last 30 days"]], load),
    choiceFilter("severity", "Severity",
      [["", "Paging"], ["critical", "Critical"], ["warning", "Warning"], ["notice", "Notices"], ["all", "Any severity"]], load)),
  lists);
  repeat(2, signal, load);
  return (fresh) => redraw(blind, (models = fresh).map(({ name, blind: causes }) => [name, causes]), () => blindness(models));
}
