// The Fleet page: the sources against time, and ranked by how much they need attention.

import { amend, asked, filled, sourceLink } from "../base/address.js";
import { get } from "../base/api.js";
import { button, fill, h, hint, latest, notice, redraw, repeat, table } from "../base/dom.js";
import { count, sourceName } from "../base/format.js";
import { fleetMap } from "../charts/map.js";
import { showBlindness } from "../parts/blind.js";
import { addressPager, filterBar, searchFilter, searchFromOldAddress } from "../parts/filters.js";
import { lastHeard, stateBadge, stateNote, timeLeft, troubleList } from "../parts/health.js";
import { periodFilter, RECENT } from "../parts/period.js";

const PAGE = 50;

export function fleetPage(root, models, signal) {
  searchFromOldAddress();
  const [blind, states, map, list] = [h("div", { class: "warnings" }), h("div", { class: "states" }), h("div"), h("div")];
  const chosen = () => ({ model: asked().model, search: asked().search, state: asked().state });
  const loadList = latest(() => get("sources", filled({ ...chosen(), offset: asked().offset, limit: PAGE })), showList);
  const loadMap = latest(() => get("map", filled({ ...chosen(), since: asked().since, until: asked().until })), showMap);
  const load = () => Promise.all([loadList(), loadMap()]);

  function showList(reply) {
    redraw(states, [reply.states, asked().state], () => Object.entries(reply.states ?? {}).map(([state, number]) =>
      button([h("span", { class: "big" }, count(number)), h("span", { class: "chip", style: { "--colour": `var(--state-${state[0]})` } }, state)],
        () => (amend({ state: asked().state !== state && state, offset: null }), load()),
        { "aria-pressed": String(asked().state === state), "data-key": state, class: number ? null : "none" })));
    redraw(list, [reply.error, reply.sources, reply.matching, asked()], () => ranking(reply));
  }

  function showMap(reply) {
    redraw(map, reply, () => (reply.error ? hint(`It cannot be shown: ${reply.error}.`) : reply.rows.length ? fleetMap(reply, models.length > 1) : hint("No source.")));
  }

  function ranking({ error, sources, matching }) {
    if (error) return notice("The sources cannot be shown", hint(`The cause: ${error}.`));
    if (!matching) return hint(asked().search || asked().state ? "None match the filters." : "None. A model that raises events lists each source from its first reading.");
    const rows = sources.map((each) => h("tr", {},
      h("th", { scope: "row" }, sourceLink(each.model, each.name, h("bdi", {}, sourceName(each.name))), models.length > 1 && h("small", {}, h("bdi", {}, each.model))),
      h("td", {}, stateBadge(each)),
      h("td", { class: "long" }, troubleList(each), !["in an event", "notice", "silent"].includes(each.state) && h("small", {}, stateNote(each))),
      h("td", { class: "left" }, timeLeft(each)),
      h("td", { class: "heard" }, lastHeard(each))));
    return [
      table("Sources", ["Source", "State", "What is wrong", "Time left", "Last heard"], rows, { class: "records ranking" }),
      addressPager(list, sources.length, matching, PAGE, loadList),
    ];
  }

  fill(root, blind, states, filterBar(searchFilter(load, "sources")),
    h("section", { class: "card" }, h("div", { class: "titled" }, h("h2", {}, "Over time", h("small", {}, "the sources with most trouble")),
      periodFilter(loadMap, [["", "Last day"], ...RECENT.filter(([since]) => since !== "1d")])), map),
    h("section", { class: "card" }, h("h2", {}, "By health", h("small", {}, "the worst first")), list));
  repeat(4, signal, loadList);
  repeat(15, signal, loadMap);
  return (fresh) => showBlindness(blind, (models = fresh));
}
