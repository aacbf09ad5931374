// The first page: what is open and how much can be seen, then each open problem, and then those that have closed.

import { asked, filled } from "../base/address.js";
import { get } from "../base/api.js";
import { failure, fill, h, hint, latest, notice, redraw, repeat } from "../base/dom.js";
import { count } from "../base/format.js";
import { showBlindness } from "../parts/blind.js";
import { coverageCard } from "../parts/coverage.js";
import { addressPager, choiceFilter, filterBar, REVIEWS, searchFilter } from "../parts/filters.js";
import { periodFilter } from "../parts/period.js";
import { eventList, problemRow } from "../parts/summaries.js";
import { problemQuery, startWalk } from "../parts/walk.js";

const PAGE = 25;

export function problemsPage(root, models, signal) {
  const [head, blind, lists] = [h("div"), h("div", { class: "warnings" }), h("div", { class: "page" })];
  let [coverage, traffic, unready] = [null, null, []];
  const showHead = () => coverage && redraw(head, [coverage, traffic, unready, models.map(({ blind: causes }) => causes)],
    () => coverageCard(coverage, traffic, models, unready));

  const load = latest(() => {
    startWalk(asked());
    return Promise.all([
      get("problems", filled({ ...problemQuery(asked()), offset: asked().offset, limit: PAGE, charts: true })).catch(failure),
      get("coverage", filled({ model: asked().model })).catch(failure),
    ]);
  }, ([reply, fresh]) => {
    coverage = fresh;
    showHead();
    redraw(lists, [reply, asked()], () => draw(reply));
  });

  function draw({ error, problems, matching, open }) {
    if (error) return h("section", { class: "card" }, notice("The problems cannot be shown", hint(`The cause: ${error}.`)));
    const isFiltered = ["search", "since", "severity", "verdict"].some((name) => asked()[name]);
    const card = (title, number, some, kind) => some.length > 0 && h("section", { class: "card" },
      h("h2", {}, title, h("small", {}, count(number), isFiltered && " that match")),
      eventList(title, some.map((each) => problemRow(each, models.length > 1)), kind));
    return [
      card("Open", open, problems.filter((each) => !each.closed_at), "charted"),
      card("Closed", matching - open, problems.filter((each) => each.closed_at)),
      !matching && h("section", { class: "card" }, hint(isFiltered ? "No problem matches the filters." : "No problem has been raised.")),
      addressPager(lists, problems.length, matching, PAGE, load),
    ];
  }

  fill(root, head, blind, filterBar(searchFilter(load, "sources, signals and names"), periodFilter(load),
    choiceFilter("severity", "Severity", [["", "Any severity"], ["critical", "Critical"], ["warning", "Warning"]], load),
    choiceFilter("verdict", "Review", REVIEWS, load)), lists);
  repeat(3, signal, load);
  repeat(10, signal, async () => ((traffic = await get("traffic").catch(failure)), showHead()));
  return (fresh, deployment) => {
    [models, unready] = [fresh, deployment.unready];
    showBlindness(blind, models);
    showHead();
  };
}
