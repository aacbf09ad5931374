// All of a source's signals, those in trouble first. Each can be drawn, or ignored.

import { amend, asked, filled } from "../base/address.js";
import { get } from "../base/api.js";
import { fill, h, hint, latest, redraw } from "../base/dom.js";
import { count } from "../base/format.js";
import { settle } from "../base/settling.js";
import { filterBar, pager, searchFilter } from "./filters.js";
import { ignoreButton } from "./mutes.js";

const [PAGE, MOST_DRAWN] = [50, 8];

export function signalList(model, source, outcome, chart) {
  const [list, total] = [h("div"), h("small")];
  let [from, last] = [0, null];
  const load = latest(() => get("signal_list", { model, source, ...filled({ search: asked().signal, offset: from }), limit: PAGE }), (reply) => show((last = reply)));

  /** A choice by hand stays in the address. With the chart full, the last lane makes room. */
  async function toggle(name, isDrawn) {
    const others = (asked().signals?.split("\n") ?? chart.drawn()).filter((each) => each !== name);
    amend({ signals: (isDrawn ? [...others.slice(0, MOST_DRAWN - 1), name] : others).join("\n") });
    await chart.read();
  }

  const row = (drawn) => ({ name, severity, trouble, ignored, is_condition: isCondition }) => h("li", { class: severity ?? (trouble && "notice") },
    h("label", {}, h("input", { type: "checkbox", checked: drawn.includes(name), "data-key": name, onchange: ({ target }) => toggle(name, target.checked) }),
      h("span", {}, h("bdi", {}, name),
        h("small", {}, trouble?.slice(name.length).replace(/^ is /, "") || (ignored ? `ignored ${ignored}` : isCondition && "a condition")))),
    ignored !== "by a rule" && ignoreButton(model, source, name, Boolean(ignored), outcome));

  function show({ error, signals, matching }) {
    const buttons = () => `${[...list.querySelectorAll("li button")].map((each) => each.ariaLabel)}`;
    const [drawn, before] = [asked().signals?.split("\n") ?? chart.drawn(), buttons()];
    fill(total, matching && count(matching));
    redraw(list, [error, signals, matching, drawn], () => (error ? hint(`They cannot be listed: ${error}.`) : [
      matching ? h("ul", { class: "signals", "aria-label": "Signals" }, signals.map(row(drawn)))
        : hint(asked().signal ? "None matches." : "They are listed from the source's first checkpoint, in a few seconds."),
      pager(list, from, signals.length, matching, PAGE, (to) => ((from = to), load())),
    ]));
    if (before && buttons() !== before) settle();
  }

  async function search() {
    from = 0;
    amend({ signals: null });
    await Promise.all([chart.read(), load()]);
  }
  return { load, tick: () => last && show(last), node: h("section", { class: "card" }, h("h2", {}, "Signals", total), filterBar(searchFilter(search, "signals", "signal")), list) };
}
