// Sends edits. Each is kept in the browser until the model has taken it.
//
// An edit is {path, message, what}, where `what` describes it to people. An undo also has `of`,
// the edit that it undoes. The window hears "saved" or "stale" with the edit as its detail.

import { call, newId } from "./api.js";
import { button, h, redraw, repeat } from "./dom.js";
import { plural } from "./format.js";
import { settle } from "./input.js";
import { person } from "./person.js";

const PREFIX = `siameseduo ${location.pathname} unsaved `;
const SIGNED = { acknowledgements: "acknowledged_by", acceptances: "accepted_by" };
const sending = new Set();

const keyOf = ({ path, message: { model, id, problem, undo, source, from, to, signal } }) =>
  PREFIX + JSON.stringify([model, path, id ?? problem ?? undo ?? [source, from ?? signal, to]]);

// With no answer from the model, it may be in Kafka all the same.
const mayArrive = ({ message, status }) => Boolean(message.edit_id) && !(status >= 400 && status < 500);

function read(key) {
  const edit = JSON.parse(localStorage.getItem(key));
  if (!edit || edit.path) return edit;
  // An earlier release kept only labels, and no version.
  return { ...edit, path: "from" in edit.message ? "ranges" : "labels", message: { ...edit.message, if_version: "none" } };
}

const waiting = () => Object.keys(localStorage)
  .filter((key) => key.startsWith(PREFIX) && !sending.has(key)).sort().map((key) => [key, read(key)]);

function keep(key, edit) {
  if (edit) localStorage.setItem(key, JSON.stringify(edit));
  else localStorage.removeItem(key);
  showUnsaved();
}

/** Gives the edit with its `reply`, or with the `cause` of its failure. */
async function send({ path, message, what, of }, quietly = false) {
  const edit = { path, message, what, of };
  const key = keyOf(edit);
  if (!quietly) {
    sending.add(key);
    keep(key, { ...edit, cause: "the page closed before the answer came" });
  }
  Object.assign(edit, await call("POST", path, message).then(
    (reply) => ({ reply }),
    ({ message: cause, status, version }) => ({ cause, status, version })));
  sending.delete(key);
  if (read(key)?.message.edit_id === message.edit_id) keep(key, edit.cause && edit);
  if (edit.reply || edit.status === 409) dispatchEvent(new CustomEvent(edit.reply ? "saved" : "stale", { detail: edit }));
  return edit;
}

/** It takes the place of any unsaved edit of the same thing. */
export function save(path, fields, what) {
  const signature = SIGNED[path] ?? "labelled_by";
  const name = person() ?? (path in SIGNED ? "console" : undefined);
  const edit = { path, what, message: { ...fields, [signature]: name, edit_id: newId() } };
  const earlier = read(keyOf(edit));
  if (!earlier || !mayArrive(earlier)) return send(edit);
  keep(keyOf(edit), null);
  const undone = undo(earlier);
  sending.add(keyOf(edit));
  keep(keyOf(edit), { ...edit, cause: "the page closed before it was sent" });
  return undone.then(() => send(edit));
}

/** If the edit has yet to reach the model, it will be dropped there. */
export function undo(of) {
  const { model, edit_id: id } = of.message;
  const message = { model, undo: id, edit_id: `undo ${id}`, if_version: of.reply?.version, labelled_by: person() };
  return send({ path: "undos", message, what: `${of.reply ? "undoing" : "discarding"} ${of.what}`, of });
}

function row([key, edit]) {
  const again = (fields) => () => {
    keep(key, null);
    send({ ...edit, message: { ...edit.message, ...fields } });
  };
  const discard = () => (keep(key, null), mayArrive(edit) && !edit.of && undo(edit));
  const cause = h("span", {}, h("strong", {}, edit.what), ` (${edit.cause})`);
  if (edit.of) {
    return h("li", {}, cause, mayArrive(edit) ? h("em", {}, "This page keeps trying.") : button("Dismiss", discard));
  }
  return h("li", {}, cause,
    edit.status === 409 && edit.version
      ? button("Replace it with mine", again({ edit_id: newId(), if_version: edit.version }))
      : button("Try again", again(mayArrive(edit) ? {} : { edit_id: newId() })),
    button("Discard", discard, { class: "quiet" }));
}

function showUnsaved() {
  const tray = document.getElementById("unsaved");
  const before = tray.textContent;
  redraw(tray, waiting(), (edits) => edits.length > 0 && h("div", { class: "banner bad" },
    h("p", {}, `Not saved: ${plural(edits.length, "change")}, kept in this browser.`,
      edits.some(([, edit]) => mayArrive(edit) && !edit.of) && " One that was sent may yet arrive, unless you discard it."),
    h("ul", {}, edits.map(row))));
  if (tray.textContent !== before) settle();
}

export function watchOutbox() {
  showUnsaved();
  addEventListener("storage", showUnsaved);
  repeat(2, new AbortController().signal, async () => {
    for (const [, edit] of waiting()) if (edit.of && mayArrive(edit)) await send(edit, true);
  });
}
