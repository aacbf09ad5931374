// Sends labels. Each is kept in the browser until Kafka has acknowledged it.

import { call } from "./api.js";
import { announce, button, fill, h } from "./dom.js";
import { plural } from "./format.js";

const PREFIX = `siameseduo ${location.pathname} unsaved `;
const sending = new Set();

const keyOf = ({ model, id, source, from, to }) =>
  PREFIX + JSON.stringify([model, id ?? [source, from, to]]);

function keep(key, item) {
  if (item) localStorage.setItem(key, JSON.stringify(item));
  else localStorage.removeItem(key);
  showUnsaved();
}

/** `what` describes it to people. Gives null once it is saved, and otherwise the cause. */
export async function save(message, what) {
  const key = keyOf(message);
  const labelled_by = document.getElementById("person").value.trim() || undefined;
  sending.add(key);
  keep(key, { message, what, cause: "the page closed before Kafka answered" });
  const cause = await call("POST", "from" in message ? "ranges" : "labels", { ...message, labelled_by })
    .then(() => null, (error) => error.message);
  sending.delete(key);
  keep(key, cause && { message, what, cause });
  if (!cause) dispatchEvent(new CustomEvent("saved", { detail: { message, what } }));
  return cause;
}

export function showUnsaved() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX) && !sending.has(key));
  const rows = keys.sort().map((key) => {
    const { message, what, cause } = JSON.parse(localStorage.getItem(key));
    const retry = async () => (await save(message, what)) ?? announce(`Saved: ${what}.`);
    return h("li", {},
      h("span", {}, h("strong", {}, what), ` (${cause})`),
      button("Try again", retry),
      button("Discard", () => keep(key, null), { class: "quiet" }));
  });
  const title = h("p", {}, `Not saved: ${plural(rows.length, "answer")}, kept in this browser.`);
  const tray = rows.length > 0 && h("div", { class: "banner bad" }, title, h("ul", {}, rows));
  fill(document.getElementById("unsaved"), tray);
}
