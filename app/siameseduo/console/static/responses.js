// The buttons that acknowledge, review, name and accept an event, or all of a problem's at once.

import { h, hint, redraw } from "./dom.js";
import { keyed, settle, showDialog } from "./input.js";

/** `about` names it in each message. `show` takes it as it now is, what to call it, its cause, and names to offer. */
export function responsesTo(about, outcome, model) {
  const [buttons, accepting] = [h("div", { class: "verdicts" }), h("div")];
  let [shown, called, cause, names] = [null, "", "", []];

  function review(seen, verdict, label, note) {
    const what = verdict ? `as ${verdict}${label ? `, named ${label}` : ""}` : "as not reviewed";
    outcome.save("reviews", { ...about, verdict, label, note, if_version: seen.version }, `${called} ${what}`);
  }

  function name() {
    const seen = shown;
    const offered = new Set([...names, ...model().classes].filter(Boolean));
    const label = h("input", { maxlength: 256, list: "names", autocomplete: "off", autofocus: true, value: seen.review?.label });
    const note = h("input", { maxlength: 2000, autocomplete: "off", value: seen.review?.note });
    const verdict = seen.review?.what ?? "real";
    function onsubmit(sent) {
      sent.preventDefault();
      close();
      review(seen, verdict, label.value.trim() || null, note.value.trim() || null);
    }
    const close = showDialog(`Name this ${about.problem ? "problem" : "event"}`, hint("Later events that are like it carry its name and note."),
      h("form", { class: "naming", onsubmit },
        h("label", {}, "Name", label), h("datalist", { id: "names" }, [...offered].map((each) => h("option", { value: each }))),
        h("label", {}, "Note", note),
        h("div", { class: "actions" }, h("button", { class: "primary" }, `Save as ${verdict}`), keyed("Escape", "Cancel", () => close()))));
  }

  function accept() {
    const close = showDialog("Accept this as usual?", h("div", { class: "accepting" }, h("p", {}, cause),
      hint("It closes, and what these signals now do raises nothing from here on. Accept a change that was meant, and never a fault.")),
    h("div", { class: "actions" },
      keyed("Y", "Accept", () => (close(), outcome.save("acceptances", about, `${called} as accepted`)), { class: "primary" }),
      keyed("Escape", "Cancel", () => close())));
  }

  function verdicts([given, isAcknowledged, isReviewed]) {
    const verdict = (key, text, what) => keyed(key, text, () =>
      given?.what === what || review(shown, what, null, given?.note), { "aria-pressed": String(given?.what === what) });
    const acknowledge = () => isAcknowledged || outcome.save("acknowledgements", about, `${called} as acknowledged`);
    return [
      keyed("A", isAcknowledged ? "Acknowledged" : "Acknowledge", acknowledge, { class: isAcknowledged ? "ack" : "ack primary", "aria-pressed": String(isAcknowledged) }),
      verdict("R", "Real", "real"), verdict("F", "False", "false"), keyed("N", "Name", name),
      keyed("T", "Take back", () => review(shown, null), { disabled: !isReviewed, title: "Take the review back" }),
    ];
  }

  return {
    node: [buttons, accepting],
    show(fresh, ...words) {
      if (fresh.version !== shown?.version || fresh.can_accept !== shown.can_accept) settle();
      [shown, called, cause, names] = [fresh, ...words];
      redraw(buttons, [shown.review, Boolean(shown.acknowledged) && !shown.needs_attention, shown.version !== "none"], verdicts);
      redraw(accepting, shown.can_accept, (can) => can && h("span", { class: "mute" }, keyed("C", "Accept as usual", accept)));
    },
  };
}
