// The Rules page: all that a model has been told outright, and where mutes and changes are planned.

import { get } from "../base/api.js";
import { code, fill, h, hint, latest, redraw, repeat } from "../base/dom.js";
import { settle } from "../base/settling.js";
import { changeButton, changeList, ignoredList, muteButton, muteList } from "../parts/mutes.js";
import { badge } from "../parts/summaries.js";
import { outcomeOf } from "../saving/outcome.js";

export function rulesPage(root, model, signal) {
  const [mutes, changes, ignored, rules] = [h("div"), h("div"), h("div"), h("div")];
  const load = latest(() => get("rules", { model: model.name }), show);
  const outcome = outcomeOf(root, model.name, signal, load);

  function show(reply) {
    if (reply.error) return redraw(rules, reply, () => hint(`They cannot be shown: ${reply.error}.`));
    const before = root.textContent;
    const pairs = Object.entries(reply.ignored).flatMap(([source, signals]) => signals.map((each) => [source, each]));
    redraw(mutes, reply.mutes, () => muteList(reply.mutes, outcome) || hint("None is in force or planned."));
    redraw(changes, reply.changes, () => changeList(reply.changes, outcome) || hint("None is under way or planned."));
    redraw(ignored, pairs, () => ignoredList(model.name, pairs, outcome) || hint("None. A source's page has a button for each of its signals."));
    redraw(rules, reply, fromSettings);
    if (root.textContent !== before) settle();
  }

  const card = (title, note, body, control) =>
    h("section", { class: "card" }, h("div", { class: "titled" }, h("h2", {}, title, h("small", {}, note)), control), body);
  fill(root,
    card("Mutes", "raise nothing", mutes, muteButton(model.name, () => undefined, outcome, "Plan a mute")),
    card("Announced changes", "page nobody", changes, changeButton(model.name, undefined, outcome)),
    card("Rules in force", "from the settings", rules),
    card("Ignored signals", "ruled out by people", ignored),
    h("section", { class: "card floating wide" }, outcome.node));
  repeat(3, signal, load);
}

function fromSettings({ rules, derived, conditions, unmatched }) {
  const items = [
    ...rules.map(({ text, severity }) => [code(text), severity && badge(severity)]),
    ...Object.entries(derived).map(([name, formula]) => [code(`${name} = ${formula}`), badge("derived")]),
    ...conditions.map((name) => [code(name), badge("condition")]),
  ];
  return [
    unmatched.map((text) => h("p", { class: "blind off" }, `${text[0].toUpperCase()}${text.slice(1)}.`)),
    items.length ? h("ul", { class: "mutes", "aria-label": "Rules" }, items.map((each) => h("li", {}, each)))
      : hint("None. Limits, and signals to ignore everywhere, go under ", code("[[rules]]"), " in the settings."),
  ];
}
