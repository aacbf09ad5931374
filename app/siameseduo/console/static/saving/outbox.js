// Sends edits. Each is kept in the browser until the model has taken it.
//
// An edit is {path, message, what}, where `what` describes it to people. An undo also has `of`,
// the edit that it undoes. The window hears "saved" or "stale" with the edit as its detail.

import { call, get, newId } from "../base/api.js";
import { button, failure, h, redraw, repeat } from "../base/dom.js";
import { plural } from "../base/format.js";
import { settle } from "../base/settling.js";
import { person } from "../frame/person.js";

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

/** The edit of this thing that has yet to be saved, if there is one. */
export const unsaved = (path, message) => read(keyOf({ path, message }));

/** It takes the place of any unsaved edit of the same thing. */
export function save(path, fields, what) {
  const signature = SIGNED[path] ?? "labelled_by";
  const edit = { path, what, message: { ...fields, [signature]: person(), edit_id: newId() } };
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
  redraw(tray, waiting(), (edits) => edits.length > 0 && h("div", { class: "banner bad writes" },
    h("p", {}, `Not saved: ${plural(edits.length, "change")}, kept in this browser.`,
      edits.some(([, edit]) => mayArrive(edit) && !edit.of) && " One that was sent may yet arrive, unless you discard it."),
    h("ul", {}, edits.map(row))));
  if (tray.textContent !== before) settle();
}

/** An undo is always sent again. Any other edit is only once it has arrived after all, to hear what came of it. */
async function followUp([key, edit]) {
  if (!mayArrive(edit)) return;
  const { model, edit_id: id } = edit.message;
  const isDue = edit.of || (await get("edit", { model, edit_id: id }).catch(failure)).taken;
  if (isDue && read(key)?.message.edit_id === id) await send(edit, true);
}

export function watchOutbox(signal) {
  showUnsaved();
  addEventListener("storage", showUnsaved, { signal });
  repeat(2, signal, async () => {
    for (const each of waiting()) await followUp(each);
  });
}
