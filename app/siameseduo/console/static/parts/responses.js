// The buttons that respond to an event, or to all of a problem's at once. Each always has the same place.

import { askFirst } from "../base/dialog.js";
import { h, hint, redraw } from "../base/dom.js";
import { FEED } from "../base/format.js";
import { keyed } from "../base/keys.js";
import { settle } from "../base/settling.js";
import { unsaved } from "../saving/outbox.js";
import { muteButton } from "./mutes.js";
import { reviewing } from "./reviewing.js";

/**
 * `about` names it in each message, and `model` gives the model as it now is. `show` takes the event or the problem, and
 * what it is `called`, its `cause`, its first `source`, its events' `reviews`, and more `names` to offer.
 */
export function responsesTo(about, outcome, model) {
  const node = h("div", { class: "verdicts" });
  let shown = null;
  const reviews = () => reviewing(about, { ...shown, names: [...shown.names, ...model().classes] }, model().normal, outcome);

  const accept = () => askFirst("Accept this as usual?", h("div", { class: "confirming" }, h("p", {}, shown.cause),
    hint("It closes, and what these signals now do raises nothing from here on. Accept a change that was meant, and never a fault.")),
  "Accept", () => outcome.save("acceptances", about, `${shown.called} as accepted`));

  function buttons([given, isAcknowledged, isReviewed, canAccept]) {
    const verdict = (key, text, what) =>
      keyed(key, text, () => (given === what && !unsaved("reviews", about)) || reviews().judge(what), { "aria-pressed": String(given === what) });
    const acknowledge = () => isAcknowledged || outcome.save("acknowledgements", about, `${shown.called} as acknowledged`);
    return [
      keyed("A", isAcknowledged ? "Acknowledged" : "Acknowledge", acknowledge, { class: isAcknowledged ? "ack" : "ack primary", "aria-pressed": String(isAcknowledged) }),
      verdict("R", "Real", "real"), verdict("F", "False", "false"),
      keyed("N", "Name", () => reviews().askName(), { "data-takes-text": true }),
      keyed("T", "Take back", () => reviews().takeBack(), { disabled: !isReviewed, title: "Take the review back" }),
      keyed("C", "Accept", accept, { disabled: !canAccept, title: "Take what its signals now do as usual" }),
      muteButton(about.model, () => (shown.source === FEED ? undefined : shown.source), outcome),
    ];
  }

  return {
    node,
    show(fresh, more) {
      if (fresh.version !== shown?.version || fresh.can_accept !== shown.can_accept) settle();
      shown = { ...fresh, ...more };
      redraw(node, [shown.review?.what, Boolean(shown.acknowledged) && !shown.needs_attention, shown.version !== "none", shown.can_accept], buttons);
    },
  };
}
