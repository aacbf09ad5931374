// The Events page: each source's events one by one, with the notices that page nobody.

import { asked, filled, link } from "../base/address.js";
import { get } from "../base/api.js";
import { fill, h, hint, latest, notice, redraw, repeat } from "../base/dom.js";
import { count } from "../base/format.js";
import { showBlindness } from "../parts/blind.js";
import { addressPager, choiceFilter, filterBar, REVIEWS, searchFilter, searchFromOldAddress } from "../parts/filters.js";
import { periodFilter } from "../parts/period.js";
import { eventList, eventRow, TYPES } from "../parts/summaries.js";

const PAGE = 50;
const FILTERS = ["search", "type", "verdict", "since", "severity"];

export function eventsPage(root, models, signal) {
  searchFromOldAddress();
  const [blind, lists] = [h("div", { class: "warnings" }), h("div", { class: "page" })];
  const load = latest(() => {
    const { model, search, type, verdict, since, until, severity, offset } = asked();
    return get("events", filled({ model, search, type, verdict, since, until, severity, offset, order: "attention", limit: PAGE }));
  }, (reply) => redraw(lists, [reply, asked()], () => draw(reply)));

  function draw({ error, events, matching, open, notices, open_notices: noticed }) {
    if (error) return h("section", { class: "card" }, notice("The events cannot be shown", hint(`The cause: ${error}.`)));
    const [isFirst, isFiltered] = [!+(asked().offset ?? 0), FILTERS.some((name) => asked()[name])];
    const rows = (some) => some.map((each) => eventRow(each, models.length > 1));
    const card = (title, number, some, none) => (some.length > 0 || isFirst) && h("section", { class: "card" },
      h("h2", {}, title, h("small", {}, count(number))),
      some.length ? eventList(title, rows(some)) : hint(number ? "They follow the open ones." : isFiltered ? "None match the filters." : none));
    return [
      card("Open", open, events.filter((each) => !each.closed_at),
        ["None has been raised. ", link({ page: "problems", model: asked().model }, "Problems"), " says how much is being watched."]),
      noticed > 0 && isFirst && h("section", { class: "card" },
        h("h2", {}, "Notices", h("small", {}, `${count(noticed)} open; they page nobody`)),
        eventList("Notices", rows(notices)),
        noticed > notices.length && hint(link({ ...asked(), page: "events", severity: "notice" }, "All notices"))),
      card("Closed", matching - open, events.filter((each) => each.closed_at), "An event comes here when it closes."),
      addressPager(lists, events.length, matching, PAGE, load),
    ];
  }

  fill(root, blind, filterBar(searchFilter(load, "sources, signals and names"), periodFilter(load),
    choiceFilter("type", "Type", [["", "Any type"], ...TYPES], load), choiceFilter("verdict", "Review", REVIEWS, load),
    choiceFilter("severity", "Severity",
      [["", "Paging"], ["critical", "Critical"], ["warning", "Warning"], ["notice", "Notices"], ["all", "Any severity"]], load)),
  lists);
  repeat(2, signal, load);
  return (fresh) => showBlindness(blind, (models = fresh));
}
