// Reviews: a verdict, a name and a note. Changing one keeps the others, and nobody's word is replaced unasked.

import { askFirst, field, form, showDialog } from "../base/dialog.js";
import { fill, h, hint } from "../base/dom.js";
import { minute } from "../base/format.js";
import { keyed } from "../base/keys.js";
import { person } from "../frame/person.js";
import { unsaved } from "../saving/outbox.js";

const unique = (items) => [...new Set(items.filter(Boolean))];

/**
 * `about` names the event or the problem in each message. `seen` is it as the person saw it: its `version`, the `reviews`
 * of its events, the `names` to offer, and what it is `called`. `normal` are the model's healthy classes.
 */
export function reviewing(about, seen, normal, outcome) {
  const waiting = unsaved("reviews", about)?.message;
  const own = seen.reviews.filter(({ by }) => by === person());
  const [verdicts, names] = [unique(seen.reviews.map(({ what }) => what)), unique(seen.reviews.map(({ label }) => label))];
  // Another's note stays under their name, in what was done to the event.
  const [name, note] = [waiting?.label ?? names[0] ?? null, waiting?.note ?? own.find((each) => each.note)?.note ?? null];

  function review(verdict, label = null, words = null) {
    const what = verdict ? `as ${verdict}${label ? `, named ${label}` : ""}` : "as not reviewed";
    const send = () => outcome.save("reviews", { ...about, verdict, label, note: words, if_version: seen.version }, `${seen.called} ${what}`);
    const differs = (each) => each.what !== verdict || (each.label && each.label !== label) || each.note;
    const replaced = seen.reviews.filter((each) => (own.includes(each) ? names.length > 1 : differs(each)));
    if (!replaced.length) return send();
    const lines = unique(replaced.map((each) =>
      `${each.by ?? "Someone"} said ${[each.what, each.label, each.note].filter(Boolean).join(" · ")}, at ${minute(each.at)}.`));
    askFirst("Replace this review?", h("div", { class: "confirming" }, lines.map((each) => h("p", { class: "reason" }, h("bdi", {}, each))),
      hint(`Yours would leave it ${what.slice(3)}. The earlier one stays in its history.`)), "Replace it", send);
  }

  function askName() {
    const label = h("input", { maxlength: 256, list: "names", autocomplete: "off", autofocus: true, value: name });
    const words = h("input", { maxlength: 2000, autocomplete: "off", value: note });
    const fault = h("p", { class: "fault", role: "alert" });
    const first = waiting?.verdict ?? (verdicts.length === 1 ? verdicts[0] : "real");
    function submitted({ value: verdict }) {
      const [given, noted] = [label, words].map((each) => each.value.trim() || null);
      if (!given && !noted && !name && !note) return fill(fault, "Give a name or a note, or cancel.");
      close();
      review(verdict, given, noted);
    }
    document.querySelector(".trend")?.scrollIntoView({ block: matchMedia("(max-width: 52rem)").matches ? "start" : "nearest" });
    const close = showDialog(`Name this ${about.problem ? "problem" : "event"}`, hint("Later events that are like it carry its name and note."),
      form(submitted, field("Name", label), h("datalist", { id: "names" }, unique(seen.names).map((each) => h("option", { value: each }))),
        field("Note", words), fault,
        h("div", { class: "actions" }, unique([first, "real", "false"]).map((each, at) => h("button", { value: each, class: at ? null : "primary" }, `Save as ${each}`)),
          keyed("Escape", "Cancel", () => close()))));
  }

  return {
    askName,
    // A healthy class is no name for real trouble.
    judge: (verdict) => review(verdict, verdict === "real" && normal.includes(name) ? null : name, note),
    takeBack: () => review(null),
  };
}
