// How a source stands, in words: its state, what is wrong with it, and when it was last heard.

import { eventLink } from "../base/address.js";
import { h } from "../base/dom.js";
import { ago, duration, minute } from "../base/format.js";
import { badge, titleOf } from "./summaries.js";

const STATES = { unchecked: "no worker checks it", notice: "something small, which pages nobody" };

/** One with no event may still be worse than its peers, and is then not called healthy. */
export function stateBadge({ state, troubles: [worst] }) {
  if (state === "in an event") return badge(worst?.severity ?? state);
  return badge(state === "healthy" && worst ? "unlike its peers" : state);
}

export const stateNote = ({ state, since, until }) =>
  [STATES[state], since && `since ${minute(since)}`, until && `until ${minute(until)}`].filter(Boolean).join(", ");

export const troubleList = ({ model, troubles }) => troubles.length > 0 && h("ul", { class: "troubles" },
  troubles.map((each) => h("li", {},
    each.event ? eventLink({ model, id: each.event }, titleOf(each)) : h("b", {}, "Unlike its peers"),
    each.text && [": ", h("bdi", {}, each.text)],
    each.since && [" ", h("small", {}, `${each.severity}, since ${minute(each.since)}`)])));

/** By the source's own clock, as its time left is. */
export function timeLeft({ troubles, last_reading_at: last }) {
  const [end] = troubles.map((each) => each.reaches_at).filter(Boolean).sort();
  const seconds = (Date.parse(end) - (last ? Date.parse(last) : Date.now())) / 1000;
  return end && [h("b", {}, seconds > 0 ? `about ${duration(seconds)}` : "none"), h("small", {}, minute(end))];
}

/** One that has only just come is not yet listed with its time. */
export const lastHeard = ({ last_reading_at: last }) => (last ? [ago(last), " ", h("small", {}, minute(last))] : "–");
