// Keys and taps count only for what the person has had time to see.

import { button, fill, h } from "./dom.js";

const SETTLE_MS = 600; // longer than a double click
const TYPING_MS = 1500; // a pause that ends a run of text
let [settling, clearing, typedAt] = [null, null, -Infinity];

/** Call when buttons move or come to mean something else. Until then they take nothing. */
export function settle() {
  document.body.classList.add("settling");
  clearTimeout(settling);
  settling = setTimeout(() => document.body.classList.remove("settling"), SETTLE_MS);
}

export const keyed = (key, text, action, attributes = {}) =>
  button([h("kbd", { "aria-hidden": "true" }, key === "Escape" ? "Esc" : key), text], action,
    { "aria-keyshortcuts": key, ...attributes });

export function showDialog(title, ...content) {
  const dialog = h("dialog", { "aria-labelledby": "asking", onclose: () => dialog.remove() },
    h("h2", { id: "asking", tabindex: -1 }, title), content);
  document.getElementById("page").append(dialog);
  dialog.showModal();
  (dialog.querySelector("[autofocus]") ?? dialog.firstChild).focus();
  settle();
  return () => (dialog.close(), settle());
}

function ignore(event, why) {
  event.preventDefault();
  const note = fill(document.getElementById("ignored"), `Key ignored: ${why}.`);
  clearTimeout(clearing);
  clearing = setTimeout(() => fill(note), TYPING_MS);
}

/** Text that has missed its field must not run as shortcuts, so a stray letter stops them all. */
export function pressShortcut(event) {
  const { key = "", target, timeStamp: now } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const isText = key.length === 1;
  if (key === "Escape") {
    typedAt = -Infinity;
  } else if (target.matches?.("input:not([type=range], [type=checkbox])")) {
    typedAt = ["Enter", "Tab"].includes(key) ? -Infinity : now;
    return;
  }
  const isTyping = now - typedAt < TYPING_MS;
  const isUnseen = document.querySelector(".settling, .busy");
  if (key === "Enter" || key === " ") {
    if (isTyping) typedAt = now;
    if (target.matches?.("button") && (isTyping || isUnseen || event.repeat)) ignore(event, "the page had just changed");
    else if (isTyping) event.preventDefault();
    return;
  }
  if (isText && target.id === "model") event.preventDefault(); // it would choose by first letter
  if (key !== "Escape" && !(isText && document.getElementById("keys").checked)) return;
  const scope = document.querySelector("dialog[open]") ?? document;
  const pressed = [...scope.querySelectorAll("[aria-keyshortcuts]")]
    .find((each) => each.ariaKeyShortcuts.toLowerCase() === key.toLowerCase() && !each.closest("[hidden]"));
  const isEarly = isUnseen && !pressed?.matches(".undo, [aria-keyshortcuts=Escape]");
  if (pressed && !isTyping && !isEarly) {
    event.preventDefault();
    if (!event.repeat) pressed.click();
  } else if (isText) {
    if (isTyping || /\D/.test(key)) typedAt = now;
    if (isTyping) ignore(event, "this looks like typing, and no field is open");
    else if (pressed) ignore(event, "the page had just changed");
  }
}

/** A click on the page goes to no field, and so ends any typing. */
export const endTyping = () => (typedAt = -Infinity);
