// Muting a source, announcing a change in it, and ignoring its signals.

import { button, h, hint } from "./dom.js";
import { moment, sourceName, span } from "./format.js";
import { keyed, showDialog } from "./input.js";

const LENGTHS = [["1h", "1 hour"], ["4h", "4 hours"], ["1d", "1 day"], ["7d", "1 week"]];

const lengths = (label, chosen) => h("select", { "aria-label": label },
  LENGTHS.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

// Each in brackets stands for itself, so that a name with one fits no other source.
const exactly = (source) => source.replace(/[*?[]/g, "[$&]");

export function muteControl(model, source, outcome) {
  const length = lengths("Mute for", "4h");
  const mute = () => outcome.save("mutes", { model, source: exactly(source), muted_until: length.value },
    `muting ${sourceName(source)} for ${length.selectedOptions[0].text}`);
  return h("span", { class: "mute" }, keyed("M", "Mute", mute), length);
}

export function changeControl(model, source, outcome) {
  function announce() {
    const [length, note] = [lengths("It takes", "1h"), h("input", { maxlength: 2000, autocomplete: "off", autofocus: true })];
    function onsubmit(sent) {
      sent.preventDefault();
      close();
      outcome.save("changes", { model, source: exactly(source), change_until: length.value, note: note.value.trim() || null },
        `expecting a change in ${sourceName(source)} for ${length.selectedOptions[0].text}`);
    }
    const close = showDialog("Announce a change",
      hint("For a deploy or an overhaul that starts now. The steps that it leaves are accepted as usual, and page nobody. Limits still hold."),
      h("form", { class: "naming", onsubmit }, h("label", {}, "What is changing", note), h("label", {}, "It takes", length),
        h("div", { class: "actions" }, h("button", { class: "primary" }, "Announce"), keyed("Escape", "Cancel", () => close()))));
  }
  return h("span", { class: "mute" }, keyed("C", "Announce a change", announce));
}

export const changeList = (changes, outcome) => changes.length > 0 && h("ul", { class: "mutes", "aria-label": "Announced changes" },
  changes.map(({ model, source, change_from: from, change_until: until, note, labelled_by: by }) => h("li", {},
    h("span", {}, h("strong", {}, h("bdi", {}, source)), " in ", h("bdi", {}, model), ` is changing, ${span(from, until)}`,
      by && [", says ", h("bdi", {}, by)], note && [": ", h("bdi", {}, note)]),
    button("Call off", () => outcome.save("changes", { model, source, change_from: from, change_until: null }, `calling off the change in ${source}`)))));

export function ignoreButton(model, source, signal, isIgnored, outcome) {
  const [text, what] = isIgnored ? ["Watch again", "watching"] : ["Ignore", "ignoring"];
  const save = () => outcome.save("ignores", { model, source, signal, ignored: !isIgnored }, `${what} ${signal} on ${sourceName(source)}`);
  return button(text, save, { "aria-label": `${text}: ${signal}` });
}

export const ignoredList = (model, source, signals, outcome) => signals.length > 0 && h("ul", { class: "mutes", "aria-label": "Ignored signals" },
  signals.map((signal) => h("li", {},
    h("span", {}, h("strong", {}, h("bdi", {}, signal)), " is ignored"), ignoreButton(model, source, signal, true, outcome))));

export const muteList = (mutes, outcome) => mutes.length > 0 && h("ul", { class: "mutes", "aria-label": "Mutes" },
  mutes.map(({ model, source, muted_from: from, muted_until: until, labelled_by: by }) => h("li", {},
    h("span", {}, h("strong", {}, h("bdi", {}, source)), " in ", h("bdi", {}, model), " is muted ",
      Date.parse(from) > Date.now() ? span(from, until) : `until ${moment(until)}`, by && [", by ", h("bdi", {}, by)]),
    button("Unmute", () => outcome.save("mutes", { model, source, muted_from: from, muted_until: null }, `unmuting ${source}`)))));
