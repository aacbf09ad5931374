// The History page: who changed what, when, and what it was before.

import { asked, eventLink, filled, link, problemLink } from "../base/address.js";
import { get } from "../base/api.js";
import { code, fill, h, hint, latest, notice, redraw, repeat, table } from "../base/dom.js";
import { inZone, moment, sourceName, span } from "../base/format.js";
import { sourceAt } from "../parts/detail.js";
import { addressPager, choiceFilter, filterBar, searchFilter, textFilter } from "../parts/filters.js";
import { patternName } from "../parts/mutes.js";
import { periodFilter } from "../parts/period.js";

const PAGE = 50;
const KINDS = ["label", "pin", "range", "review", "acknowledgement", "acceptance", "move", "mute", "change", "ignoring",
  "source", "command", "version"];

export function historyPage(root, model, signal) {
  const list = h("div");
  const load = latest(() => {
    const { by, kind, since, until, search, offset } = asked();
    return get("history", filled({ model: model.name, by, kind, since, until, search, offset, limit: PAGE }));
  }, (reply) => redraw(list, [reply, asked()], () => draw(reply)));

  /** What an entry is about, as a link to it where there is one. */
  function subjectOf({ kind, subject, events, source, about: [from, to] }) {
    const about = { model: model.name, id: subject };
    if (events) return problemLink(about, `a problem's ${events} events`);
    if (source === null) return h("bdi", {}, ["mute", "change"].includes(kind) ? patternName(subject) : subject);
    const words = [h("bdi", { title: subject }, sourceName(source)), `, ${to ? span(from, to) : moment(from)}`];
    if (!["label", "pin", "range"].includes(kind)) return eventLink(about, words);
    return link(sourceAt(model.name, source, { since: from, closed_at: to ?? from }), words);
  }

  function row(entry) {
    const { at, by, kind, value: now, before, before_by: earlier, of, undone } = entry;
    return h("tr", {},
      h("th", { scope: "row" }, moment(at), h("small", {}, h("bdi", {}, by ?? "unsigned"))),
      h("td", {}, of ? `undo of ${kind}` : kind, h("small", {}, subjectOf(entry))),
      h("td", {}, h(undone ? "s" : "span", { dir: "auto" }, inZone(now ?? (["label", "range"].includes(kind) ? "no label" : "none"))),
        before && h("small", {}, "was ", h("bdi", {}, inZone(before)), earlier && [", by ", h("bdi", {}, earlier)]),
        undone && h("small", {}, "undone")));
  }

  function draw({ error, entries, matching, more }) {
    if (error) return notice("The history cannot be shown", hint(`The cause: ${error}.`));
    return [
      matching ? table("History", ["When and who", "What", "Value"], entries.map(row)) : hint("Nothing matches."),
      addressPager(list, entries.length, matching, PAGE, load),
      hint(more && ["Older entries are in ", code("siameseduo model history"), ". "],
        code("siameseduo model undo"), " takes a person's changes back."),
    ];
  }

  fill(root, h("section", { class: "card wide" },
    filterBar(searchFilter(load, "sources, values and people"), textFilter("by", "Person", load, "A person's whole name"),
      choiceFilter("kind", "Kind", [["", "Any kind"], ...KINDS.map((kind) => [kind, kind])], load), periodFilter(load)),
    list));
  repeat(5, signal, load);
}
