// Muting sources, announcing a change in them, and ignoring their signals.

import { sourceLink } from "../base/address.js";
import { field, form, showDialog } from "../base/dialog.js";
import { button, h, hint } from "../base/dom.js";
import { day, minute, sourceName, span, zoneName } from "../base/format.js";
import { keyed } from "../base/keys.js";

const LENGTHS = [["15m", "15 minutes"], ["1h", "1 hour"], ["2h", "2 hours"], ["4h", "4 hours"], ["8h", "8 hours"], ["1d", "1 day"], ["3d", "3 days"], ["7d", "1 week"]];

// Each in brackets stands for itself, so that a name with one fits no other source.
const exactly = (source) => source.replace(/[*?[]/g, "[$&]");
const withWildcards = (typed) => typed.trim().replace(/[?[]/g, "[$&]");

export const patternName = (pattern) => (pattern === "*" ? "every source" : pattern.replace(/\[([*?[])\]/g, "$1") || sourceName(""));

/** Asks for the sources, the start and the length. `done` hears of those, and of them in words. */
function plan({ title, advice, verb, source, length: usual, more }, done) {
  const sources = h("input", { maxlength: 250, autocomplete: "off", value: source, required: source !== "", autofocus: source === undefined });
  const start = h("input", { type: "datetime-local", min: `${day(Date.now())}T00:00` });
  const length = h("select", {}, LENGTHS.map(([each, text]) => h("option", { value: each, selected: each === usual }, text)));
  function submitted() {
    const pattern = sources.value === source ? exactly(source) : withWildcards(sources.value);
    const from = start.value ? new Date(start.value).toISOString() : undefined;
    close();
    done(pattern, from, length.value, `${patternName(pattern)} for ${length.selectedOptions[0].text}${from ? ` from ${minute(from)}` : ""}`);
  }
  const close = showDialog(title, hint(advice), form(submitted, more,
    field("Source, or a pattern with *", sources), field(`Starts, if not now (${zoneName})`, start), field("Lasts", length),
    h("div", { class: "actions" }, h("button", { class: "primary" }, verb), keyed("Escape", "Cancel", () => close()))));
}

/** `source` gives the name to offer, if there is one. */
export function muteButton(model, source, outcome, text = "Mute") {
  const about = { title: "Mute", verb: "Mute it", length: "4h", advice: "While it is muted, a source raises no event and teaches nothing." };
  return keyed("M", text, () => plan({ ...about, source: source() }, (pattern, from, length, words) =>
    outcome.save("mutes", { model, source: pattern, muted_from: from, muted_until: length }, `muting ${words}`)), { class: "writes" });
}

export function changeButton(model, source, outcome) {
  function announceChange() {
    const note = h("input", { maxlength: 2000, autocomplete: "off", autofocus: true });
    const advice = "For a deploy or an overhaul. The steps that it leaves are accepted as usual, and page nobody. Limits still hold.";
    plan({ title: "Announce a change", verb: "Announce", length: "1h", advice, source, more: field("What is changing", note) },
      (pattern, from, length, words) => outcome.save("changes",
        { model, source: pattern, change_from: from, change_until: length, note: note.value.trim() || null }, `expecting a change in ${words}`));
  }
  return keyed("C", "Announce a change", announceChange, { class: "writes" });
}

export function ignoreButton(model, source, signal, isIgnored, outcome) {
  const [text, what] = isIgnored ? ["Watch again", "watching"] : ["Ignore", "ignoring"];
  const change = () => outcome.save("ignores", { model, source, signal, ignored: !isIgnored }, `${what} ${signal} on ${sourceName(source)}`);
  return button(text, change, { class: "writes", "aria-label": `${text}: ${signal}`, "data-key": `${source} ${signal}` });
}

const listOf = (name, items) => items.length > 0 && h("ul", { class: "mutes", "aria-label": name },
  items.map(([words, control]) => h("li", {}, h("span", {}, words), control)));

const named = (pattern) => h("strong", {}, h("bdi", {}, patternName(pattern)));

export const muteList = (mutes, outcome) => listOf("Mutes", mutes.map(({ model, source, muted_from: from, muted_until: until, labelled_by: by }) => {
  const isPlanned = Date.parse(from) > Date.now();
  const end = () => outcome.save("mutes", { model, source, muted_from: from, muted_until: null }, `unmuting ${patternName(source)}`);
  return [
    [named(source), isPlanned ? ` will be muted ${span(from, until, true)}` : ` is muted until ${minute(until)}`, by && [", by ", h("bdi", {}, by)]],
    button(isPlanned ? "Call off" : "Unmute", end, { class: "writes" }),
  ];
}));

export const changeList = (changes, outcome) => listOf("Announced changes",
  changes.map(({ model, source, change_from: from, change_until: until, note, labelled_by: by }) => [
    [named(source), ` ${Date.parse(from) > Date.now() ? "will change" : "is changing"} ${span(from, until, true)}`,
      by && [", says ", h("bdi", {}, by)], note && [": ", h("bdi", {}, note)]],
    button("Call off", () => outcome.save("changes", { model, source, change_from: from, change_until: null },
      `calling off the change in ${patternName(source)}`), { class: "writes" }),
  ]));

/** `ignored` are [source, signal] pairs. */
export const ignoredList = (model, ignored, outcome) => listOf("Ignored signals", ignored.map(([source, signal]) => [
  [h("strong", {}, h("bdi", {}, signal)), " on ", sourceLink(model, source, h("bdi", {}, sourceName(source)))],
  ignoreButton(model, source, signal, true, outcome),
]));
