// The History page: who changed what, when, and what it was before.

import { amend, asked, eventLink, filled, problemLink } from "./address.js";
import { get } from "./api.js";
import { code, fill, h, hint, latest, notice, redraw, repeat, table } from "./dom.js";
import { choiceFilter, pager, textFilter } from "./filters.js";
import { moment } from "./format.js";

const PAGE = 50;
const KINDS = ["label", "pin", "range", "review", "acknowledgement", "acceptance", "move", "mute", "change", "ignoring",
  "source", "command", "version"];
const TIMES = [["", "Any time"], ["1h", "Last hour"], ["1d", "Last day"], ["7d", "Last week"], ["30d", "Last 30 days"]];

export function historyPage(root, model, signal) {
  const list = h("div");
  const load = latest(() => {
    const { by, kind, since, search, offset } = asked();
    return get("history", filled({ model: model.name, by, kind, since, search, offset, limit: PAGE }));
  }, (reply) => redraw(list, [reply, asked()], () => draw(reply)));

  function row({ at, by, kind, subject, events, value, before, before_by: earlier, of, undone }) {
    const [name, about] = [h("bdi", {}, subject), { model: model.name, id: subject }];
    const isEvent = ["review", "acknowledgement", "acceptance", "move"].includes(kind);
    return h("tr", {},
      h("th", { scope: "row" }, moment(at), h("small", {}, h("bdi", {}, by ?? "unsigned"))),
      h("td", {}, kind, h("small", {}, events ? problemLink(about, `a problem's ${events} events`) : isEvent ? eventLink(about, name) : name)),
      h("td", {}, h("span", { dir: "auto" }, value ?? "none"),
        before && h("small", {}, "was ", h("bdi", {}, before), earlier && [", by ", h("bdi", {}, earlier)]),
        (undone || of) && h("small", {}, undone ? "undone" : "put back")));
  }

  function draw({ error, entries, matching, more }) {
    if (error) return notice("The history cannot be shown", hint(`The cause: ${error}.`));
    return [
      matching ? table("History", ["When and who", "What", "Value"], entries.map(row)) : hint("Nothing matches."),
      pager(+(asked().offset ?? 0), entries.length, matching, PAGE, (offset) => (amend({ offset }), load())),
      hint(more && ["Older entries are in ", code("siameseduo model history"), ". "],
        code("siameseduo model undo"), " takes a person's changes back."),
    ];
  }

  fill(root, h("section", { class: "card wide" },
    h("div", { class: "filters", role: "search" },
      textFilter("search", "Search", load), textFilter("by", "Person", load, "A person's whole name"),
      choiceFilter("kind", "Kind", [["", "Any kind"], ...KINDS.map((kind) => [kind, kind])], load),
      choiceFilter("since", "Time", TIMES, load)),
    list));
  repeat(5, signal, load);
}
