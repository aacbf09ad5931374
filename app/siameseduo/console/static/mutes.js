// Muting a source, and the mutes that have yet to end.

import { button, h } from "./dom.js";
import { moment, sourceName, span } from "./format.js";
import { keyed } from "./input.js";

const LENGTHS = [["1h", "1 hour"], ["4h", "4 hours"], ["1d", "1 day"], ["7d", "1 week"]];

export function muteControl(model, source, outcome) {
  const length = h("select", { "aria-label": "Mute for" },
    LENGTHS.map(([value, text]) => h("option", { value, selected: value === "4h" }, text)));
  // Each in brackets stands for itself, so that a name with one mutes no other source.
  const exactly = source.replace(/[*?[]/g, "[$&]");
  const mute = () => outcome.save("mutes", { model, source: exactly, muted_until: length.value },
    `muting ${sourceName(source)} for ${length.selectedOptions[0].text}`);
  return h("span", { class: "mute" }, keyed("M", "Mute", mute), length);
}

export const muteList = (mutes, outcome) => mutes.length > 0 && h("ul", { class: "mutes", "aria-label": "Mutes" },
  mutes.map(({ model, source, muted_from: from, muted_until: until, labelled_by: by }) => h("li", {},
    h("span", {}, h("strong", {}, h("bdi", {}, source)), " in ", h("bdi", {}, model), " is muted ",
      Date.parse(from) > Date.now() ? span(from, until) : `until ${moment(until)}`, by && [", by ", h("bdi", {}, by)]),
    button("Unmute", () => outcome.save("mutes", { model, source, muted_until: null }, `unmuting ${source}`)))));
