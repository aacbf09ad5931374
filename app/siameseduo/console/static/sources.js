// The Sources page: the fleet at a glance, and a list of it.

import { address, amend, asked, eventLink, filled, sourceLink } from "./address.js";
import { get } from "./api.js";
import { blindness } from "./blind.js";
import { button, fill, h, hint, latest, notice, redraw, repeat, table } from "./dom.js";
import { pager, pattern, textFilter } from "./filters.js";
import { fleetMap } from "./fleet.js";
import { count, sourceName } from "./format.js";
import { settle } from "./input.js";
import { changeList, muteList } from "./mutes.js";
import { outcomeOf } from "./outcome.js";
import { badge, stateNote } from "./summaries.js";

const PAGE = 50;

export function sourcesPage(root, models, signal) {
  const [blind, states, list, mutes] = [h("div", { class: "warnings" }), h("div", { class: "states" }), h("div"), h("div")];
  const chosen = () => ({ model: asked().model, source: pattern(asked().source) });
  const load = latest(
    () => get("sources", filled({ ...chosen(), state: asked().state, offset: asked().offset, limit: PAGE, glance: true })), show);
  const outcome = outcomeOf(root, null, signal, load);
  const map = fleetMap(signal,
    async (offset) => (await get("sources", filled({ ...chosen(), order: "name", offset, limit: 1 }))).sources[0],
    ({ model, name }) => (location.hash = address({ page: "source", model, source: name })));
  const muted = h("section", { class: "card muting" }, mutes, outcome.node);

  function show(reply) {
    map.show(reply.glance ?? "");
    redraw(states, [reply.states, asked().state], () => Object.entries(reply.states ?? {}).map(([state, number]) =>
      button([h("span", { class: "big" }, count(number)), h("span", { class: "chip", style: { "--colour": `var(--state-${state[0]})` } }, state)],
        () => (amend({ state: asked().state !== state && state, offset: null }), load()),
        { "aria-pressed": String(asked().state === state) })));
    redraw(list, [reply.error, reply.sources, reply.matching, asked()], () => rows(reply));
    const before = mutes.textContent;
    redraw(mutes, [reply.mutes ?? [], reply.changes ?? []], ([muted, changes]) => [muteList(muted, outcome), changeList(changes, outcome)]);
    if (mutes.textContent !== before) settle();
  }

  function rows({ error, sources, matching }) {
    if (error) return notice("The sources cannot be shown", hint(`The cause: ${error}.`));
    if (!matching) return hint(asked().source || asked().state ? "None match the filters." : "None. A model that raises events lists each source from its first reading.");
    const body = sources.map(({ model, name, state, since, until, events }) => h("tr", {},
      h("th", { scope: "row" }, sourceLink(model, name, h("bdi", {}, sourceName(name))), models.length > 1 && h("small", {}, h("bdi", {}, model))),
      h("td", {}, badge(state), h("small", {}, stateNote({ state, since, until }))),
      h("td", {}, events.map((id, at) => [at > 0 && ", ", eventLink({ model, id }, events.length > 1 ? `event ${at + 1}` : "event")]))));
    return [
      table("Sources", ["Source", "State", "Open"], body),
      pager(+(asked().offset ?? 0), sources.length, matching, PAGE, (offset) => (amend({ offset }), load())),
    ];
  }

  fill(root, blind, states, muted, h("section", { class: "card" },
    h("div", { class: "filters", role: "search" }, textFilter("source", "Source", load, "Part of a name, or a pattern with *")), map.node, list));
  repeat(3, signal, load);
  return (fresh) => redraw(blind, (models = fresh).map(({ name, blind: causes }) => [name, causes]), () => blindness(models));
}
